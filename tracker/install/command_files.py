"""Writes the commands that a user types in an agent, in the form that pattern host reads."""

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
    """Returns the text of a command that the hook answers. `line` is its name, and `words` its arguments."""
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
    """A CommandFile is the part of an install that is one file of a user command. See `parts.InstallPart`.

    `spelling` is what the user types, and `place` is a key of the host's `command_forms`.
    """

    portable = False

    def __init__(self, host: Host, scope: str, command: UserCommand, place: str) -> None:
        folder = os.path.dirname(host.path(scope))
        paths = {
            pattern: os.path.normpath(os.path.join(folder, pattern.format(command.name)))
            for pattern in host.command_forms()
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
        """Returns the file's whole text. It raises UsersOwn if the user has a command of that name."""
        if users_file := self.users_own():
            raise UsersOwn(
                f"{users_file} is your own, so it stays, and Ringfence's {self.spelling} is left out"
            )
        return self.content()

    def removed(self, content: bytes, receipt: Receipt) -> bytes | None:
        """Returns None, which stands for no file, since the whole file is ours."""
        return None

    def users_own(self) -> str | None:
        """Returns the path of a file of this command that the user has written, or None.

        All the command's files count, since half of our skill must not join half of the user's.
        """
        for path in self._all_paths:
            content = read_host_file(path)
            if content is not None and not self.is_in(content):
                return path
        return None

    def content(self) -> bytes:
        """Returns the file as this install writes it, with the comment that marks it as ours."""
        if not self.command.subcommand:
            return self._form(self.command, self.spelling, f"{_MARK}\n").encode()
        program = program_for("ringfence", self.portable)
        line = command_for(program, self.command.subcommand, self._windows_shell)
        return os.fsencode(self._form(self.command, line, f"{_MARK}\n# Runs {json.dumps(program)}\n"))


def command_files(host: Host, scope: str) -> list[CommandFile]:
    """Returns every file of every user command that the host can have, whichever features are on."""
    places = host.command_forms()
    commands = [command for command in COMMANDS if command.subcommand or host.answers_commands]
    return [CommandFile(host, scope, command, place) for command in commands for place in places]


def program_named_in(content: bytes) -> str | None:
    """Returns the program that the `# Runs` comment in a command's file names, or None."""
    found = _PROGRAM.search(content.decode(errors="replace"))
    try:
        return str(json.loads(found[1])) if found else None
    except ValueError:
        return None
