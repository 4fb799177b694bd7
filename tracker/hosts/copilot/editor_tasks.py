"""Spells VS Code's tasks as shell text, for its tools `create_and_run_task` and `run_task`."""

from __future__ import annotations

import ntpath
import os
import re
import shlex
import sys
from typing import TYPE_CHECKING

from guard.analysis.paths import is_windows_path
from guard.settings import SettingsError
from tracker.hosts.configuration import read_settings
from tracker.hosts.dialects.tools import joined
from tracker.hosts.payloads import PayloadError, optional
from tracker.hosts.transcript_fields import rows_at, text_at, value_at

if TYPE_CHECKING:
    from tracker.base.events import ToolCall
    from tracker.hosts.payloads import Payload

_TASKS_FILE = ".vscode/tasks.json"
_VARIABLE = re.compile(r"\$\{([^{}]+)\}")
# The variables that stand for the open file, a setting or the user's answer. Any other name is the shell's.
_EDITORS_OWN = re.compile(
    r"(config|command|input|workspaceFolder|extensionInstallFolder):.*|(file|relativeFile)([A-Z]\w*)?"
    r"|selectedText|lineNumber|columnNumber|execPath|defaultBuildTask"
)
# No command sets this variable, so the guard takes it for any text.
_ANY_TEXT = "${env:VALUE_FROM_THE_EDITOR}"
_QUOTED_PART = re.compile(r"""'[^']*'?|"[^"]*"?""")


def describe_new_task(call: ToolCall, arguments: Payload) -> None:
    """Fills in a call of `create_and_run_task`, which adds a task to VS Code's tasks file and runs it."""
    task = arguments.get("task")
    if not isinstance(task, dict) or not optional(task, "command"):
        raise PayloadError("the event's tool_input has no task with a command")
    call.cwd = joined(call.cwd, optional(arguments, "workspaceFolder"))
    call.writes = (joined(call.cwd, _TASKS_FILE),)
    # The tool passes on no other part of the task.
    kept = {key: task.get(key) for key in ("type", "command", "args", "isBackground")}
    _describe(call, _TasksFile(call.cwd), kept)


def describe_listed_task(call: ToolCall, arguments: Payload) -> None:
    """Fills in a call of `run_task`. A task that is not in the folder's tasks file is opaque."""
    call.cwd = joined(call.cwd, optional(arguments, "workspaceFolder"))
    file = _TasksFile(call.cwd)
    _describe(call, file, file.find(optional(arguments, "id")))
    if file.fault:
        # VS Code's parser goes on after an error, so the task may run all the same.
        call.unread = f"the task's command is not known, because of {_TASKS_FILE}: {file.fault}"


def _describe(call: ToolCall, file: _TasksFile, task: Payload | None) -> None:
    """Sets the call's command to the shell text of a VS Code task and of the tasks that it depends on.

    The call is opaque if any of them was not found, which None stands for, or cannot be spelled out.
    """
    tasks = file.with_dependencies(task)
    scripts = [file.script_of(started) if started else None for started in tasks]
    call.command = "\n".join(filter(None, scripts)) or None
    call.opaque = None in scripts
    call.background = any(started and started.get("isBackground") is True for started in tasks)


class _TasksFile:
    """A _TasksFile has the VS Code tasks of one folder. There are none if the file has a `fault`."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._is_powershell = is_windows_path(folder)
        if self._is_powershell:
            self._system = "windows"
        else:
            self._system = "osx" if sys.platform == "darwin" else "linux"
        try:
            content, self.fault = read_settings(joined(folder, _TASKS_FILE)), ""
        except SettingsError as error:
            content, self.fault = {}, str(error)
        self._content = self._for_this_system(content)
        self._tasks = rows_at(self._content, "tasks")

    def find(self, wanted: str) -> Payload | None:
        """Returns the task with that label, or with an id like `type: name` or `type: position`, or None."""
        visible = [task for task in self._tasks if not task.get("hide")]
        for position, task in enumerate(visible):
            name = optional(task, "label") or optional(task, "script") or optional(task, "command")
            ids = [name, f"{task.get('type')}: {name}"]
            if not task.get("label"):
                ids.append(f"{task.get('type')}: {position}")
            if wanted in ids:
                return task
        return next((task for task in self._tasks if task.get("label") == wanted), None)

    def with_dependencies(
        self, task: Payload | None, needed_by: tuple[Payload, ...] = ()
    ) -> list[Payload | None]:
        """Returns the tasks that a task depends on and then itself, in the order in which they start.

        None stands for one that was not found. `needed_by` has the tasks that led here, and breaks a cycle.
        """
        if task is None:
            return [None]
        if task in needed_by:
            return []
        ordered: list[Payload | None] = []
        for wanted in _as_list(task.get("dependsOn")):
            name = (
                wanted
                if isinstance(wanted, str)
                else f"{text_at(wanted, 'type')}: {text_at(wanted, 'script')}"
            )
            earlier = self.with_dependencies(self.find(name), (*needed_by, task))
            ordered += [dependency for dependency in earlier if dependency not in ordered]
        return [*ordered, task]

    def script_of(self, task: Payload) -> str | None:
        """Returns shell text that does what the task does, with its folder and its variables.

        It is "" for a task with no command, and None if an extension decides what runs.
        """
        task = self._for_this_system(task)
        line = self._command_line(task)
        if not line:
            return line
        options = _object_at(self._content, "options") | _object_at(task, "options")
        variables = _object_at(self._content, "options", "env") | _object_at(task, "options", "env")
        folder = optional(task, "path") if task.get("type") == "npm" else optional(options, "cwd")
        steps = [
            self._assignment(name, value)
            for name, value in variables.items()
            if name.isidentifier() and isinstance(value, str)
        ]
        if self._is_powershell:
            start = [f"Set-Location {self._quoted(path)}" for path in (self._folder, folder) if path]
            return "\n".join([*start, *steps, line])
        if folder:
            steps.insert(0, f"cd {self._quoted(folder)} || exit")
        # Each task has a shell of its own. Only a task that stands alone can do without the parentheses.
        stands_alone = not task.get("dependsOn") and not any(other.get("dependsOn") for other in self._tasks)
        return "\n".join([*steps, line] if stands_alone else ["(", *steps, line, ")"])

    def _command_line(self, task: Payload) -> str | None:
        """Returns the command line of a task, "" if it has none, or None if an extension runs it."""
        kind = task.get("type") or self._content.get("type") or "process"
        if kind == "npm":
            return f"npm run {self._quoted(optional(task, 'script'))}"
        if kind not in ("shell", "process"):
            return None
        command = task.get("command") or (None if task.get("dependsOn") else self._content.get("command"))
        arguments = _as_list(task.get("args"))
        if not command:
            return ""
        if isinstance(command, list):
            command = _text_of(command)
        if kind == "shell" and isinstance(command, str) and not arguments:
            return self._expanded(command)
        if kind == "process" and self._is_powershell and not ntpath.splitext(_text_of(command))[1]:
            # No shell starts it, so `rm` is a program and not PowerShell's alias.
            command = f"{_text_of(command)}.exe"
        words = [self._word(word, is_for_shell=kind == "shell") for word in (command, *arguments)]
        line = " ".join(words)
        return f"& {line}" if self._is_powershell and line.startswith(("'", '"')) else line

    def _word(self, given: object, *, is_for_shell: bool) -> str:
        """Returns a task's command or argument as shell text, quoted as VS Code would quote it.

        For a shell, VS Code quotes a word only if it has a bare space. A glob or `&&` stays bare.
        """
        text = _text_of(given)
        quoting = text_at(given, "quoting")
        if not is_for_shell or quoting == "strong":
            return self._quoted(text)
        expanded = self._expanded(text)
        if quoting == "weak":
            return f'"{expanded}"'
        if quoting == "escape":
            return expanded.replace(" ", "` " if self._is_powershell else "\\ ")
        has_bare_space = " " in _QUOTED_PART.sub("", expanded.replace("\\ ", ""))
        return self._quoted(text) if has_bare_space else expanded

    def _assignment(self, name: str, value: str) -> str:
        """Returns the shell statement that sets an environment variable."""
        quoted = self._quoted(value)
        return f"$env:{name} = {quoted}" if self._is_powershell else f"export {name}={quoted}"

    def _quoted(self, text: str) -> str:
        """Returns one word for the shell, in which only what VS Code would fill in is left to expand."""
        resolved = _VARIABLE.sub(self._value_of, text)
        if "${env:" in resolved:
            return f'"{self._expanded(text)}"'
        if self._is_powershell:
            return "'" + resolved.replace("'", "''") + "'"
        return shlex.quote(resolved)

    def _expanded(self, text: str) -> str:
        """Returns the text with VS Code's variables filled in, and `${env:NAME}` as the shell spells it."""
        resolved = _VARIABLE.sub(self._value_of, text)
        return resolved if self._is_powershell else resolved.replace("${env:", "${")

    def _value_of(self, variable: re.Match[str]) -> str:
        """Returns what VS Code puts in place of one `${name}` in a task.

        A value that only the editor knows becomes an unknown variable. A name that is not VS Code's stays.
        """
        name = variable[1]
        if name in ("workspaceFolder", "workspaceRoot", "cwd"):
            return self._folder
        if name == "workspaceFolderBasename":
            return os.path.basename(self._folder.replace("\\", "/").rstrip("/"))
        if name == "userHome":
            return os.path.expanduser("~")
        if name in ("pathSeparator", "/"):
            return "\\" if self._is_powershell else "/"
        return _ANY_TEXT if _EDITORS_OWN.fullmatch(name) else variable[0]

    def _for_this_system(self, given: Payload) -> Payload:
        """Returns a task, or the whole file, with its section for this operating system laid over it."""
        overrides = _object_at(given, self._system)
        options = _object_at(given, "options") | _object_at(overrides, "options")
        return given | overrides | {"options": options}


def _text_of(given: object) -> str:
    """Returns a task's command or argument as text.

    It may be given as text, as a list of words, or as an object with one of those as its `value`.
    """
    value = given.get("value") if isinstance(given, dict) else given
    return " ".join(map(str, _as_list(value)))


def _as_list(value: object) -> list[object]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def _object_at(row: object, *keys: str) -> Payload:
    value = value_at(row, *keys)
    return value if isinstance(value, dict) else {}
