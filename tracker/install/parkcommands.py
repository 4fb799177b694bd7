"""The commands with which a user parks and resumes work, in the form that each host reads."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import tomlkit

from guard.settings import SettingsError
from tracker.install.commands import command_for, own_program
from tracker.install.edits import read_host_file
from tracker.install.hosts import Host
from tracker.install.receipts import Receipt
from tracker.parks import prompts

_MARK = "# Ringfence rewrites and removes this file. To make it your own, delete this line."
_PROGRAM = re.compile(r'^# Runs (".*")\r?$', re.M)


class UsersOwn(SettingsError):
    """The user has a command of that name. The install is sound without ours."""


class _Command(NamedTuple):
    """`prompt` takes the command line of `ringfence park`, and the host's stand-in for what the user adds."""

    name: str
    description: str
    hint: str
    prompt: Callable[[str, str], str]


_COMMANDS = (
    _Command("park", "Wrap up this work and save a handoff", "[note]", prompts.park_command),
    # Every host has a /resume of its own.
    _Command("resume-park", "Take up parked work", "[park]", prompts.resume_command),
)


def _claude_command(command: _Command, line: str, mark: str) -> str:
    return (
        f'---\n{mark}description: {command.description}\nargument-hint: "{command.hint}"\n'
        f"disable-model-invocation: true\n---\n\n{command.prompt(line, '$ARGUMENTS')}\n"
    )


def _codex_skill(command: _Command, line: str, mark: str) -> str:
    prompt = command.prompt(line, "whatever the user wrote beside this skill's name")
    return f"---\n{mark}name: {command.name}\ndescription: {command.description}\n---\n\n{prompt}\n"


def _codex_policy(command: _Command, line: str, mark: str) -> str:
    """Without it, Codex lists the skill in every request."""
    return f"{mark}policy:\n  allow_implicit_invocation: false\n"


def _gemini_command(command: _Command, line: str, mark: str) -> str:
    prompt = tomlkit.string(command.prompt(line, "{{args}}"), multiline=True)
    return mark + tomlkit.dumps({"description": command.description, "prompt": prompt})


# Codex also reads .agents/skills, but so do pi and Gemini CLI, which would show the skill to their models.
_FORMS: dict[str, dict[str, Callable[[_Command, str, str], str]]] = {
    "claude": {"commands/{}.md": _claude_command},
    "codex": {"skills/{}/agents/openai.yaml": _codex_policy, "skills/{}/SKILL.md": _codex_skill},
    "gemini": {"commands/{}.toml": _gemini_command},
}


class CommandFile:
    """One file of a command. `spelling` is what the user types."""

    def __init__(self, host: Host, scope: str, command: _Command, place: str) -> None:
        folder = os.path.dirname(host.path(scope))
        paths = {
            each: os.path.join(folder, *each.format(command.name).split("/")) for each in _FORMS[host.name]
        }
        self.path = paths[place]
        self.spelling = f"{'$' if host.name == 'codex' else '/'}{command.name}"
        self._all_paths = list(paths.values())
        self._form = _FORMS[host.name][place]
        self._command = command
        self._windows_shell = host.hooks.windows_shell if host.hooks and os.name == "nt" else None

    def is_wanted(self, features: Sequence[str]) -> bool:
        return "parks" in features

    def is_in(self, content: bytes) -> bool:
        return _MARK.encode() in content

    def added(self, content: bytes | None, features: Sequence[str], receipt: Receipt) -> bytes:
        if own := self.users_own():
            raise UsersOwn(f"{own} is your own, so it stays, and Ringfence's {self.spelling} is left out")
        return self.content()

    def removed(self, content: bytes, receipt: Receipt) -> None:
        return None

    def users_own(self) -> str | None:
        """A file of the command that is not ours. Half of our skill must not join half of the user's."""
        contents = ((path, read_host_file(path)) for path in self._all_paths)
        return next((path for path, found in contents if found is not None and not self.is_in(found)), None)

    def content(self) -> bytes:
        program = own_program("ringfence")
        line = command_for(program, "park", self._windows_shell)
        return os.fsencode(self._form(self._command, line, f"{_MARK}\n# Runs {json.dumps(program)}\n"))


def command_files(host: Host, scope: str) -> list[CommandFile]:
    places = _FORMS.get(host.name, ())
    return [CommandFile(host, scope, command, place) for command in _COMMANDS for place in places]


def program_named_in(content: bytes) -> str | None:
    found = _PROGRAM.search(content.decode(errors="replace"))
    try:
        return str(json.loads(found[1])) if found else None
    except ValueError:
        return None
