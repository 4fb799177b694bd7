"""Expands tildes, as in `~/x`, `~user` and `~+`."""

from __future__ import annotations

from guard.analysis import tables
from guard.analysis.paths import child
from guard.analysis.state import ZSH, ShellState
from guard.analysis.values import UNKNOWN, Values
from guard.analysis.variables import UNSET

# A variable with this before its name holds a folder that zsh's `hash -d` has named.
NAMED_FOLDER = "named folder "


def expand_tilde(state: ShellState, text: str, ends_word: bool) -> tuple[Values, str] | None:
    """Expands the tilde prefix in a word's first literal. Returns None if it has no such prefix.

    Otherwise returns the possible values of the text up to the end of the prefix, and the rest.
    """
    before, _, after = text.partition("~")
    # A word that looks like an assignment counts as one, as in `dd of=~/x`.
    is_name = before[:-1].isidentifier() or "magicequalsubst" in state.options
    if before and not (before.endswith("=") and is_name):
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
        named = _named_folders(state, user)
        folders = tuple(filter(None, named))
        if len(folders) < len(named):
            folders += tuple(_home_of(user, home) for home in homes)
    else:
        return None
    return tuple(before + folder for folder in folders), slash + rest


def _named_folders(state: ShellState, name: str) -> Values:
    """Returns what `~name` may stand for in zsh, where a variable that holds an absolute path names a folder.

    An empty value stands for a path on which the name is a user's.
    """
    if ZSH not in state.options:
        return ("",)
    if hashed := tables.get(state.variables, NAMED_FOLDER + name):
        return hashed.at(0)
    values = (tables.get(state.variables, name) or UNSET).at(0)
    return tuple(value if value.startswith("/") else "" for value in values)


def _home_of(user: str, own_home: str) -> str:
    """Guesses a user's home folder, which is taken to be beside the current user's."""
    parent, _, own_name = own_home.rpartition("/")
    if user == own_name:
        return own_home
    return "/root" if user == "root" else child(parent or "/home", user)
