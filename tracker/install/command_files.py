"""The commands that a user types in an agent, in the form that each host reads."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Sequence

from guard.settings import SettingsError
from tracker.hosts import chat
from tracker.hosts.chat.prompts import file_text
from tracker.hosts.setup.commands import command_for, program_for
from tracker.hosts.setup.host import Host, UserCommand
from tracker.hosts.setup.receipts import Receipt
from tracker.install.edits import read_host_file
from tracker.parks import prompts

_MARK = "# Ringfence rewrites and removes this file. To make it your own, delete this line."
_PROGRAM = re.compile(r'^# Runs (".*")\r?$', re.M)


class UsersOwn(SettingsError):
    """The user has a command of that name. The install is sound without ours."""


def _for_hook(line: str, words: str) -> str:
    return file_text(f"{line} {words}")


COMMANDS = (
    UserCommand(
        "park", "parks", "Wrap up this work and save a handoff", "[note]", prompts.park_command, "park"
    ),
    # Every host has a /resume of its own, and some a /diff or an /undo.
    UserCommand("resume-park", "parks", "Take up parked work", "[park]", prompts.resume_command, "park"),
    UserCommand(chat.DIFF, "checkpoints", chat.DIFF_PURPOSE, chat.DIFF_ARGUMENTS, _for_hook),
    UserCommand(chat.UNDO, "checkpoints", chat.UNDO_PURPOSE, chat.UNDO_ARGUMENTS, _for_hook),
)


class CommandFile:
    """One file of a command. `spelling` is what the user types."""

    portable = False

    def __init__(self, host: Host, scope: str, command: UserCommand, place: str) -> None:
        folder = os.path.dirname(host.path(scope))
        paths = {
            each: os.path.normpath(os.path.join(folder, each.format(command.name)))
            for each in host.command_forms()
        }
        self.path = paths[place]
        self.spelling = host.spelling(command.name)
        self._all_paths = list(paths.values())
        self._form = host.command_forms()[place]
        self.command = command
        self._windows_shell = host.windows_shell if os.name == "nt" else None

    def is_wanted(self, features: Sequence[str]) -> bool:
        return self.command.feature in features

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

    def is_absent(self) -> bool:
        """Whether none of the command's files is there."""
        return all(read_host_file(path) is None for path in self._all_paths)

    def content(self) -> bytes:
        if not self.command.subcommand:
            return self._form(self.command, self.spelling, f"{_MARK}\n").encode()
        program = program_for("ringfence", self.portable)
        line = command_for(program, self.command.subcommand, self._windows_shell)
        return os.fsencode(self._form(self.command, line, f"{_MARK}\n# Runs {json.dumps(program)}\n"))


def command_files(host: Host, scope: str) -> list[CommandFile]:
    places = host.command_forms()
    commands = [command for command in COMMANDS if command.subcommand or host.answers_commands]
    return [CommandFile(host, scope, command, place) for command in commands for place in places]


def program_named_in(content: bytes) -> str | None:
    found = _PROGRAM.search(content.decode(errors="replace"))
    try:
        return str(json.loads(found[1])) if found else None
    except ValueError:
        return None
