"""Describes a host as `install`, `uninstall` and `doctor` see it. Each host's `setup.py` has a subclass."""

from __future__ import annotations

import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from guard.settings import Settings, load_settings
from tracker.hosts.setup.commands import EITHER_SHELL
from tracker.hosts.setup.parts import InstallPart
from tracker.hosts.setup.server_file import ServerEntry, Servers


class Approval(NamedTuple):
    """An approval says whether a host lets our hook run, and for what `reason`.

    `state` is yes, no or unknown. `step` says what the user has to do, if anything.
    """

    state: str
    reason: str
    step: str = ""


class GuardInspection(NamedTuple):
    """An inspection is what a host's file says of the guard that is installed in it."""

    # What is wrong with it, in a sentence each.
    flaws: Sequence[str]
    # What the host runs. Empty if the file no longer tells.
    program: str = ""
    # The files without which that cannot work.
    needed: Sequence[str] = ()
    is_this_install: bool = False
    # Tries it, and gives the outcome of an outside write and, if it has one, of a read.
    samples: Callable[[], tuple[str, str | None]] | None = None
    is_portable: bool = False
    # What it could do besides, in a sentence each.
    gaps: Sequence[str] = ()
    # Whether the host has MCP tools, and this guard does not get their calls.
    misses_server_tools: bool = False


class UserCommand(NamedTuple):
    """A user command is one that we add to a host for the user to type, such as /park.

    `prompt` makes its text from a command line and the host's stand-in for what the user adds. That line runs
    the `subcommand` of `ringfence`. With no subcommand, the line is what the user types, and the hook
    answers.
    """

    name: str
    feature: str
    description: str
    hint: str
    prompt: Callable[[str, str], str]
    subcommand: str = ""


# Makes a file's text from a command, its line, and the comment that marks it as ours.
CommandForm = Callable[[UserCommand, str, str], str]


class Host(ABC):
    """A Host knows the files of one coding agent.

    A `scope` is `user` or `project`, and says whose file is meant.
    """

    name: str
    title: str
    # The file that holds the guard. It lies in `folder()` for the user, and here for a project.
    project_folder: str
    file: str
    # None if it needs no MCP server.
    servers: Servers | None = None
    # The shell that runs its commands on Windows.
    windows_shell = EITHER_SHELL
    # Whether task commits are on without `ringfence init`, and whether it has /restate.
    commits_by_default = False
    can_restate = False
    # Whether it reads hooks from a project, and whether our hook can answer a command that its user types.
    has_project_hooks = True
    answers_commands = True
    # What its user should know at an install.
    caveat = ""

    @abstractmethod
    def folder(self) -> str:
        """Returns the folder with the user's settings for this host."""

    @abstractmethod
    def guard_part(self, scope: str) -> InstallPart:
        """Returns the part of an install that makes the host run the guard."""

    @abstractmethod
    def inspect(self, scope: str, content: bytes) -> GuardInspection | None:
        """Returns what the content of `path(scope)` says of the guard, or None if it has nothing of ours.

        It may raise a SettingsError.
        """

    def approval(self, scope: str) -> Approval:
        """Returns whether the host lets the guard run in the current folder.

        Only the user may approve a hook, so this changes nothing.
        """
        if scope == "user":
            return Approval("yes", "it runs the user's hooks without asking")
        return Approval("unknown", "a project's hooks may need its trust", "Trust this folder if it asks.")

    def missing_events(self) -> tuple[list[str], str]:
        """Returns the events that the features need and the install lacks, and the scope to add them in."""
        return [], "user"

    def server_entry(self, scope: str) -> ServerEntry | None:
        """Returns the part of an install that registers our MCP server, or None if none is needed."""
        return ServerEntry(self.name, self.servers, scope) if self.servers else None

    def command_forms(self) -> Mapping[str, CommandForm]:
        """Returns the files that make up one user command, each with the function that writes its text.

        A key is a path from the folder of the guard's file, with `{}` for the command's name.
        """
        return {}

    def spelling(self, command: str) -> str:
        """Returns what the user types in this host for one of our commands."""
        return f"/{command}"

    def settings(self, root: str) -> Settings:
        """Returns Ringfence's settings as they are under this host."""
        return load_settings(root)

    def settings_files(self) -> list[str]:
        """Returns the user's files for this host that can hold Ringfence's settings too."""
        return []

    def note_on_removal(self, left: bytes) -> str:
        """Returns what to tell a user whose file has the content `left` after an uninstall, or ""."""
        return ""

    def path(self, scope: str) -> str:
        """Returns the absolute path of the file that holds the guard, for the user or the project."""
        folder = self.project_folder if scope == "project" else self.folder()
        return os.path.abspath(os.path.join(folder, self.file))

    def scopes(self) -> tuple[str, ...]:
        """Returns the scopes in which the guard can be installed from the current folder.

        In the home folder there is only `user`, since the project's file is the user's there.
        """
        is_same = os.path.realpath(self.path("user")) == os.path.realpath(self.path("project"))
        return ("user",) if is_same or not self.has_project_hooks else ("user", "project")

    def is_present(self) -> bool:
        """Tells whether the host's program is on PATH, or its folder exists."""
        return shutil.which(self.name) is not None or os.path.isdir(self.folder())


def folders_upward() -> list[Path]:
    """Returns the current folder and those above it, any of which a host may have been told to trust."""
    return [Path.cwd(), *Path.cwd().parents]
