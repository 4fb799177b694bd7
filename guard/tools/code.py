"""Hands a tool's text to the shell or the interpreter that would run it."""

from __future__ import annotations

import re
import warnings

from guard.analysis import changes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.analysis.call import ProgramCall

_COMMANDS = {
    "bash sh shell dash ksh shellscript bash-or-zsh": "bash -c",
    "zsh": "zsh -c",
    "powershell pwsh ps1": "pwsh -Command",
    "cmd bat batch": "cmd /c",
    "python py ipython": "python3 -c",
    "javascript js node nodejs typescript ts bun deno": "node -e",
    "ruby rb": "ruby -e",
    "perl": "perl -e",
    "php": "php -r",
}
_COMMAND_OF = {name: command.split() for names, command in _COMMANDS.items() for name in names.split()}

_SQL = r"(?is)\s*(?:drop\s+\w+\s|truncate\s+[^-\s]|delete\s+from\s|update\s+\S+\s+set\s|alter\s+table\s)"
_JAVASCRIPT = r"(?m)\brequire\(|^\s*(?:const|let|var)\s+[\w{[]|\bfs\.\w+\(|\bconsole\.log\(|\bfrom\s+['\"]"
_PYTHON = r"(?m)^\s*(?:import\s+\w|from\s+[\w.]+\s+import\s|[\w.]+\((?!\)\s*\{)|\w+ = |(?:for|with|def) .*:$)"
_NOTEBOOK_SHELL_CELL = r"\s*%%(?:bash|sh)\b.*\n"
_NOTEBOOK_MAGIC = r"(?m)^([ \t]*)(?:!|%(?=(?:pip|conda|rm|mv|cp|mkdir|rmdir) )|(%%?[a-z]))(.*)$"


def language_named(name: str) -> str:
    """Returns the language that a word or a shell's path stands for, or nothing if none is followed."""
    language = re.split(r"[/\\]", name.lower())[-1].removesuffix(".exe")
    if language not in _COMMAND_OF:
        language = language.rstrip("0123456789.")
    return language if language in _COMMAND_OF else ""


def role_for(language: str) -> str:
    """Returns the role of an argument that holds code in a language which is followed."""
    program = _COMMAND_OF[language_named(language)][0]
    roles = {"python3": "python", "node": "javascript", "pwsh": "powershell"}
    return roles.get(program, program if program in ("ruby", "perl", "php") else "shell")


def language_of(text: str) -> str:
    """Tells from the text alone whether it is `sql`, `javascript` or `python`, if it is any of them."""
    if re.match(_SQL, text):
        return "sql"
    if re.search(_JAVASCRIPT, text):
        return "javascript"
    return "python" if re.search(_PYTHON, text) else ""


def run_code(call: ProgramCall, language: str, text: str) -> None:
    """Analyses text as a program in the named language.

    In a language that is not followed, the call is opaque.
    """
    command = _COMMAND_OF.get(language_named(language))
    if command is None:
        call.mark_opaque()
    elif command[0] == "python3":
        _run_cell(call, command, text)
    else:
        call.run([*command, text])


def run_if_valid(call: ProgramCall, language: str, text: str) -> None:
    """Analyses text as `run_code` does, but takes a syntax error for no reason to ask, since the text may be
    in another language.
    """
    found = call.analysis.changes
    before = set(found)
    run_code(call, language, text)
    for key in found.keys() - before:
        if found[key].action == changes.UNREADABLE:
            del found[key]
    call.mark_opaque()


def _run_cell(call: ProgramCall, command: list[str], text: str) -> None:
    """Analyses Python that a tool runs with `command`.

    It is often a notebook's cell, whose `!` lines go to a shell.
    """
    if opening := re.match(_NOTEBOOK_SHELL_CELL, text):
        run_code(call, "bash", text[opening.end() :])
        return
    if not re.search(_NOTEBOOK_MAGIC, text) or _is_plain_python(text):
        call.run([*command, text])
        return
    for _, other_magic, line in re.findall(_NOTEBOOK_MAGIC, text):
        if other_magic:
            call.mark_opaque()
        else:
            run_if_valid(call, "bash", line)
    call.run([*command, re.sub(_NOTEBOOK_MAGIC, r"\1pass", text)])


def _is_plain_python(text: str) -> bool:
    """Tells whether the text is valid Python, in which a line that starts with `!` or `%` is part of a string
    or an expression.
    """
    import ast

    with warnings.catch_warnings(action="ignore"):
        try:
            ast.parse(text)
        except (SyntaxError, ValueError, MemoryError):
            return False
    return True
