"""Names the shells under which a command can be judged, as the guard knows them."""

from __future__ import annotations

from guard.analysis.paths import is_windows_path

BASH = "bash"
ZSH = "zsh"
# For a command whose shell cannot be known. The stricter of the two readings counts.
BASH_OR_ZSH = "bash-or-zsh"
POWERSHELL = "powershell"


def shell_named(program: str) -> str | None:
    """Returns BASH or ZSH by the name of a program, such as `/bin/zsh` or `zsh-5.9`, or None for
    any other.
    """
    name = program.replace("\\", "/").rpartition("/")[2].lower()
    return next((shell for shell in (ZSH, BASH) if shell in name), None)


def unnamed_shell(folder: str) -> str:
    """Returns the shell to assume for a command in that folder, when nothing tells which one will run it."""
    return POWERSHELL if is_windows_path(folder) else BASH_OR_ZSH


def one_of(shells: set[str]) -> str:
    """Returns the shell to judge a command under, if any of `shells` may run it: the only one, or
    BASH_OR_ZSH.
    """
    return next(iter(shells)) if len(shells) == 1 else BASH_OR_ZSH
