"""Tilde expansion."""

from __future__ import annotations

from guard.analysis.paths import child
from guard.analysis.state import ShellState
from guard.analysis.values import UNKNOWN, Values


def expand_tilde(state: ShellState, text: str, ends_word: bool) -> tuple[Values, str] | None:
    """For a word's first literal: the values of its start, up to and with a tilde, and the rest."""
    before, _, after = text.partition("~")
    # A word that looks like an assignment counts as one, as in `dd of=~/x`.
    if before and not (before.endswith("=") and before[:-1].isidentifier()):
        return None
    user, slash, rest = after.partition("/")
    if not slash and not ends_word:
        return None
    homes = state.variable("HOME").at(0)
    if not user:
        folders = homes
    elif user in ("+", "-"):
        folders = state.cwds if user == "+" else state.variable("OLDPWD").at(0)
    elif user.lstrip("+-").isdigit():
        folders = (UNKNOWN,)
    elif user.replace("-", "_").replace(".", "_").isidentifier():
        folders = tuple(_home_of(user, home) for home in homes)
    else:
        return None
    return tuple(before + folder for folder in folders), slash + rest


def _home_of(user: str, own_home: str) -> str:
    parent, _, own_name = own_home.rpartition("/")
    if user == own_name:
        return own_home
    return "/root" if user == "root" else child(parent or "/home", user)
