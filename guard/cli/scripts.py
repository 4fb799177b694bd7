"""Reads a script, and tells which shell it is for."""

from __future__ import annotations

import os

from grammar.errors import RingfenceError
from grammar.limits import MAX_BYTES
from grammar.text import text_of
from guard.cli.console import open_input

# This is enough to be past the analysis's limit even if every other byte is the CR of a line end.
_MAX_READ = 2 * MAX_BYTES + 16

_POWERSHELL_EXTENSIONS = (".ps1", ".psm1")
_ZSH_FILES = (".zshenv", ".zprofile", ".zshrc", ".zlogin", ".zlogout")
_SHELL_OF_INTERPRETER = {
    **dict.fromkeys(("sh", "bash", "dash", "ash", "ksh", "mksh"), "bash"),
    "zsh": "zsh",
    **dict.fromkeys(("pwsh", "powershell"), "powershell"),
}


class NotAScript(RingfenceError):
    """The input is not the text of a shell script."""


def read_script(name: str) -> str:
    """Returns the text of a file, or of standard input for `-`, with no byte-order mark and with LF line
    ends.

    Raises NotAScript if it is binary, is not UTF-8, or has lines that end in CR alone.
    """
    with open_input(name) as file:
        data = file.read(_MAX_READ)
    try:
        # Text that was cut short may end in half a character, and is too long to be analysed anyway.
        text = text_of(data, "strict" if len(data) < _MAX_READ else "replace")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise NotAScript(f"line {line} is not UTF-8 text; save the script as UTF-8") from error
    if "\0" in text:
        raise NotAScript("holds NUL bytes, so it is binary or UTF-16; save the script as UTF-8")
    if text.count("\r") > 1 and "\n" not in text:
        # A shell reads this as a single line, and as nothing at all if that starts with a comment.
        raise NotAScript("its lines end in CR alone; save the script with LF or CRLF")
    return text.replace("\r\n", "\n")


def shell_of(name: str, text: str) -> str:
    """Returns the shell that a script is for, by its file's name and its `#!` line. The default is bash.

    Raises NotAScript if that line names another language.
    """
    if name.lower().endswith(_POWERSHELL_EXTENSIONS):
        return "powershell"
    interpreter = _interpreter(text)
    if interpreter is None:
        return "zsh" if name.lower().endswith(".zsh") or os.path.basename(name) in _ZSH_FILES else "bash"
    shell = _SHELL_OF_INTERPRETER.get(interpreter.removesuffix(".exe").rstrip("0123456789.-"))
    if shell is None:
        raise NotAScript(
            f"a script for {interpreter[:60]}, not for bash, zsh or PowerShell; --shell overrides that"
        )
    return shell


def _interpreter(text: str) -> str | None:
    """Returns the name of the program in a script's `#!` line, looking past `env`, or None if there
    is none.
    """
    if not text.startswith("#!"):
        return None
    words = iter(text[2:].partition("\n")[0].split())
    for word in words:
        program = os.path.basename(word)
        if word in ("-u", "-C", "-P"):  # options of env that take a value
            next(words, None)
        elif program not in ("env", "busybox") and not word.startswith("-") and "=" not in word:
            return program
    return None
