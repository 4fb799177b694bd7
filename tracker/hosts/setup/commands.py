"""Writes the command line with which a host starts our hook, and recognises it again."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import sysconfig
from collections.abc import Mapping
from importlib import metadata

from grammar.errors import RingfenceError
from guard.display import printable

# The shells in which a host may run its hooks on Windows. With the last, it is PowerShell or cmd.exe.
GIT_BASH = "bash"
POWERSHELL = "powershell"
EITHER_SHELL = "powershell or cmd"

_NAMES = ("ringfence-hook", "ringfence-hook.exe")
# PowerShell ends a string at a typographic quote too.
_POWERSHELL_QUOTES = "['\u2018-\u201b]"
_POWERSHELL_STRING = "'(?:[^']|'')*'"
_IF_INSTALLED = "command -v ringfence-hook >/dev/null && exec ringfence-hook {}; "
NOT_INSTALLED = (
    "This project uses Ringfence, but ringfence-hook is not on your PATH, so the agent runs unguarded."
    " Install Ringfence to have its questions and its undo."
)


def notice_of_absence(program: str, file: str) -> str:
    """Returns the line that an entry in `file` shows once its program has been removed."""
    return printable(
        f"Ringfence is gone from {program}, so the agent runs unguarded."
        f" Install it again, or take it out of {file}."
    )


def program_for(name: str, portable: bool) -> str:
    """Returns how an install names one of our programs: by its full path, or if `portable` by its bare name.

    A portable install leaves it to string teammate's PATH to find the program.
    """
    return name if portable else own_program(name)


def is_own(program: str, name: str) -> bool:
    """Tells whether `program` is this install's program of that `name`, by its path or by the PATH."""
    found = shutil.which(program) if program == name else None
    return program == own_program(name) or bool(found and os.path.samefile(found, own_program(name)))


def portable_command(host: str, answer: Mapping[str, object]) -> str:
    """Returns a command that runs the hook from the PATH, so that it can be committed to a project.

    Where Ringfence is not installed, it prints the `answer`, if any, and lets the host go on. It uses `sh`,
    which any shell can start.
    """
    otherwise = f"echo {json.dumps(json.dumps(answer))}" if answer else "exit 0"
    return shlex.join(["sh", "-c", _IF_INSTALLED.format(host) + otherwise])


def is_portable(command: object, host: str) -> bool:
    """Tells whether the command is one that `portable_command` has written for that host.

    Only its start is compared, so that another release may give another answer.
    """
    return isinstance(command, str) and command.startswith(f"sh -c '{_IF_INSTALLED.format(host)}")


def own_program(name: str) -> str:
    """Returns the full path of this install's program of that name, or raises a RingfenceError.

    The one on PATH may be another install's, and a host's PATH may have none.
    """
    names = name, f"{name}.exe"
    try:
        recorded = [str(file.locate()) for file in metadata.files("ringfence") or () if file.name in names]
    except metadata.PackageNotFoundError:
        recorded = []
    scripts = sysconfig.get_path("scripts")
    for path in (*recorded, *(os.path.join(scripts, file) for file in names)):
        if os.path.isfile(path):
            return os.path.abspath(path)
    raise RingfenceError(f"{name} is missing from {scripts}; install the ringfence package again")


def hook_command(host: str, windows_shell: str, answer: Mapping[str, object]) -> str:
    """Returns the command that runs this install's hook, or gives the `answer` if the hook is gone."""
    shell = windows_shell if os.name == "nt" else None
    printed = json.dumps(answer) if answer else ""
    return command_with_fallback(own_program("ringfence-hook"), host, shell, printed)


def command_with_fallback(program: str, host: str, windows_shell: str | None, printed: str) -> str:
    """Returns a command that runs the program if it is there, and otherwise prints a text and succeeds.

    Several hosts stop every tool while a hook fails, and once the package is removed, no program is left to
    take the entries out. A hook that is there and fails still passes its status on.
    """
    if windows_shell == EITHER_SHELL:
        return command_for(program, host, windows_shell)
    if windows_shell == POWERSHELL:
        path, text = _powershell_quoted(program), _powershell_quoted(printed)
        # A program that cannot be started sets no status of its own.
        run = f"$global:LASTEXITCODE = 1; & {path} {host}; exit $LASTEXITCODE"
        return f"if (Test-Path -LiteralPath {path}) {{ {run} }}; {text}; exit 0"
    path = shlex.quote(program.replace("\\", "/") if windows_shell else program)
    otherwise = f"printf %s {shlex.quote(printed)}" if printed else "exit 0"
    script = f"test -e {path} && exec {path} {host}; {otherwise}"
    # Outside Windows a host may use the user's own shell, which can be any.
    return script if windows_shell == GIT_BASH else shlex.join(["/bin/sh", "-c", script])


def command_for(program: str, argument: str, windows_shell: str | None) -> str:
    """Returns the command line that runs `program` with one argument, quoted for the host's shell.

    `windows_shell` is the shell that runs the host's commands on Windows, and None on any other system.
    """
    if windows_shell in (POWERSHELL, EITHER_SHELL):
        # A path that PowerShell and cmd.exe read alike is left bare.
        if re.fullmatch(r"[\w:\\/.~-]+", program):
            return f"{program} {argument}"
        return f"& {_powershell_quoted(program)} {argument}"
    return shlex.join([program.replace("\\", "/") if windows_shell else program, argument])


def program_in(command: object, host: str) -> str | None:
    """Returns our hook's path, if the command runs nothing else. A user's wrapper around it is theirs."""
    if is_portable(command, host):
        return _NAMES[0]
    if not isinstance(command, str):
        return None
    program = _program_with_fallback(command, host) or _program_alone(command, host)
    return program if program and re.split(r"[\\/]", program)[-1] in _NAMES else None


def has_fallback(command: str, host: str) -> bool:
    """Tells whether the command is ours, and of the form that still succeeds once the package is removed."""
    return _program_with_fallback(command, host) is not None


def _program_with_fallback(command: str, host: str) -> str | None:
    """Returns the program in a command that `command_with_fallback` has written, or None for any other.

    It reads the program and the printed text out of the command, and checks that those give the same command.
    """
    shell: str | None
    if command.startswith("if ("):
        shell = POWERSHELL
        strings = [_powershell_unquoted(string) for string in re.findall(_POWERSHELL_STRING, command)]
        if len(strings) != 3:
            return None
        program, _, printed = strings
    else:
        shell = GIT_BASH
        words = _shell_words(command)
        if words[:2] == ["/bin/sh", "-c"]:
            shell = None
            words = _shell_words(words[-1])
        if len(words) < 3:
            return None
        # The script starts with `test -e PROGRAM`, and may end with `printf %s TEXT`.
        program = words[2]
        printed = words[-1] if words[-2] == "%s" else ""
    return program if command == command_with_fallback(program, host, shell, printed) else None


def _program_alone(command: str, host: str) -> str | None:
    """Returns the unquoted program in a command of the form `PROGRAM HOST`, or None for any other."""
    if not command.endswith(f" {host}"):
        return None
    word = command.removesuffix(f" {host}")
    if called := re.fullmatch(f"& ({_POWERSHELL_STRING})", word):
        return _powershell_unquoted(called[1])
    # A bare Windows path would lose its backslashes if it were split as for a POSIX shell.
    if re.fullmatch(r"(\w:|\\)\\\S+", word):
        return word
    words = _shell_words(word)
    return words[0] if len(words) == 1 else None


def _shell_words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        return []


def _powershell_quoted(text: str) -> str:
    doubled = re.sub(_POWERSHELL_QUOTES, r"\g<0>\g<0>", text)
    return f"'{doubled}'"


def _powershell_unquoted(string: str) -> str:
    return re.sub(rf"({_POWERSHELL_QUOTES})\1", r"\1", string[1:-1])
