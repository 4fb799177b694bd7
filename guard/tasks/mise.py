"""Follows `mise run` into the tasks of `mise.toml`, and into those that are files."""

from __future__ import annotations

import re
import tomllib
from fnmatch import fnmatchcase
from typing import Any

from guard.analysis.call import ProgramCall
from guard.analysis.origins import FileText
from guard.analysis.values import COMPUTED, as_typed, without_marks
from guard.programs.options import VALUE, parse_arguments
from guard.tasks.runs import TaskFileSpan, folders_upward, is_file, quoted, task_file

_FILES = """mise.local.toml .mise.local.toml mise.toml .mise.toml mise/config.toml .mise/config.toml
.config/mise.toml .config/mise/config.toml""".split()
_TASK_FOLDERS = ("mise-tasks", ".mise-tasks", "mise/tasks", ".mise/tasks", ".config/mise/tasks")
_KINDS = dict.fromkeys("-C --cd -E --env -j --jobs -s --shell -t --tool -o --output".split(), VALUE)
# These come before a task of the same name.
_OWN_COMMANDS = """activate alias cache config current doctor en env exec fmt generate help implode install
latest link lock ls outdated plugins prune registry reshim search set settings shell sync tasks tool trust
uninstall unset unuse upgrade use version watch where which x""".split()
_TEMPLATE = re.compile(r"\{\{-?\s*(.*?)\s*-?\}\}")
_FILE_DEPENDENCIES = re.compile(r"(?m)^(?:#|//) ?\[?MISE\]? depends\s*=(.*)")


def run(call: ProgramCall) -> None:
    """Follows the tasks that `mise run` or `mise TASK` starts. `:::` stands between one task and the next."""
    arguments = parse_arguments(call.args, _KINDS, "exact", 0)
    words = arguments.operands[1:] if arguments.operands[:2] == ["tasks", "run"] else arguments.operands[:]
    if words[:1] in (["run"], ["r"]):
        more = parse_arguments(words[1:], _KINDS, "exact", 0)
        arguments.options += more.options
        words = more.operands or ["default"]
    elif not words or words[0] in _OWN_COMMANDS:
        return
    if arguments.has("-n", "--dry-run", "-h", "--help"):
        return
    for folder in arguments.values("-C", "--cd"):
        call.enter(folder)
    tasks = _MiseTasks(call)
    while words:
        end = words.index(":::") if ":::" in words else len(words)
        tasks.run([word for word in words[:end] if word != "--"])
        words = words[end + 1 :]


class _MiseTasks:
    """Finds and follows the tasks of one call of mise, each at most once with the same arguments."""

    def __init__(self, call: ProgramCall) -> None:
        self._call = call
        self._done: set[tuple[str, ...]] = set()

    def run(self, words: list[str]) -> None:
        """Follows the task that `words` name and give arguments to, from the nearest folder that has it."""
        if not words or tuple(words) in self._done:
            return
        self._done.add(tuple(words))
        name, *args = words
        for root in folders_upward(self._call.cwd):
            for path in (f"{root}/{each}" for each in _FILES):
                if (file := task_file(self._call, path)) and self._run_listed(
                    file, root, as_typed(name), args
                ):
                    return
            for path in (f"{root}/{each}/{name.replace(':', '/')}" for each in _TASK_FOLDERS):
                if found := next((each for each in (path, f"{path}.sh") if is_file(self._call, each)), None):
                    self._run_file(found, root, args)
                    return

    def _run_listed(self, file: FileText, root: str, pattern: str, args: list[str]) -> bool:
        """Follows each task of a TOML file whose name or alias fits `pattern`.

        Returns whether there is one.
        """
        try:
            settings = tomllib.loads(file)
        except (tomllib.TOMLDecodeError, RecursionError):
            return False
        tasks = {
            name: _as_table(task) or {"run": task} for name, task in _as_table(settings.get("tasks")).items()
        }
        names = [
            name
            for name, task in tasks.items()
            if fnmatchcase(name, pattern) or pattern in _strings_at(task, "alias")
        ]
        for name in names:
            with self._call.analysis.following(file):
                self._call.analysis.descend()
                self._run_task(
                    file, name, tasks[name], _TaskVariables(self._call, root, settings, tasks[name]), args
                )
        return bool(names)

    def _run_task(
        self, file: FileText, name: str, task: dict[str, Any], values: _TaskVariables, args: list[str]
    ) -> None:
        """Follows one task of a TOML file: its dependencies, its commands, and those that come after it.

        Only its last command gets the arguments. A command with a shebang may be for another interpreter.
        """
        for dependency in _strings_at(task, "depends"):
            self.run(dependency.split())
        folder = self._call.analysis.site.paths.absolute(
            values.filled(str(task.get("dir", "."))), values.root
        )
        folder = self._call.analysis.site.paths.normalise(folder)
        header = re.search(rf"""(?m)^(?:\[tasks\.)?["']?{re.escape(name)}["']?\s*[]=]""", file)
        start = header.start() if header else 0
        commands = [
            *_strings_at(task, "run"),
            *(quoted(f"{values.root}/{each}") for each in _strings_at(task, "file")),
        ]
        for code in commands:
            position = max(file.find(code.strip().partition("\n")[0], start), start)
            own_args = args if code is commands[-1] else []
            named = code.lstrip().partition("\n")[0].split() if code.lstrip().startswith("#!") else []
            interpreter = [named[0][2:], *named[1:]] if named and not named[-1].endswith("sh") else []
            text = (
                values.filled(code)
                if named
                else " ".join([values.filled(code).rstrip(), *map(quoted, own_args)])
            )
            place = TaskFileSpan(file, position, position + 1)
            place.run(self._call, text, folder, values.environment, own_args, interpreter=interpreter)
        for dependency in _strings_at(task, "depends_post"):
            self.run(dependency.split())

    def _run_file(self, path: str, root: str, args: list[str]) -> None:
        """Follows a task that is a script file, after the dependencies that its `MISE` comments name."""
        for listed in _FILE_DEPENDENCIES.findall(task_file(self._call, path) or ""):
            for dependency in re.findall(r'"([^"]*)"', listed):
                self.run(dependency.split())
        self._call.export("MISE_PROJECT_ROOT", root)
        self._call.run([path, *args], cwd=root)


class _TaskVariables:
    """Holds the values that a task's templates can use, and the `environment` of its commands."""

    def __init__(self, call: ProgramCall, root: str, settings: dict[str, Any], task: dict[str, Any]) -> None:
        self.root = root
        self.environment = {
            "MISE_PROJECT_ROOT": root,
            "MISE_CONFIG_ROOT": root,
            "MISE_ORIGINAL_CWD": call.cwd,
        }
        self._known = {"config_root": root, "cwd": call.cwd, "env.HOME": call.home()}
        for kind in ("vars", "env"):
            for name, value in (_as_table(settings.get(kind)) | _as_table(task.get(kind))).items():
                self._known[f"{kind}.{name}"] = self.filled(value) if isinstance(value, str) else COMPUTED
                if kind == "env":
                    self.environment[name] = self._known[f"env.{name}"]

    def filled(self, text: str) -> str:
        """Returns the text with each `{{ name }}` filled in. Any other template becomes unknown text."""
        return _TEMPLATE.sub(lambda found: self._known.get(found[1], COMPUTED), without_marks(text))


def _as_table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _strings_at(task: dict[str, Any], key: str) -> list[str]:
    """Returns the strings under a task's key, which may hold one or a list of them."""
    value = task.get(key)
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]
