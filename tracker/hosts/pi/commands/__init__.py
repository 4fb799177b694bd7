"""Holds pi's slash commands. Each is a line in COMMANDS, and a module of its name with `run(invocation)`."""

from __future__ import annotations

from contextlib import AbstractContextManager
from importlib import import_module
from typing import NamedTuple

from grammar.errors import RingfenceError
from guard.display import printable
from tracker.base.events import Session
from tracker.base.tools import Shell
from tracker.hosts import chat
from tracker.hosts.pi.controls import Controls


class Command(NamedTuple):
    """This describes one of our slash commands in pi, which is there while its `feature` is on.

    The shortcut `key` runs it with no text. One that is not `is_typed` has only its key. No job wakes the
    agent during one that `needs_quiet`.
    """

    name: str
    feature: str
    description: str
    key: str = ""
    is_typed: bool = True
    needs_quiet: bool = True


class CommandUse(NamedTuple):
    """A CommandUse is one use of a slash command, with all that the command needs to run.

    `text` is what follows the command's name. `shell` is how pi runs its tool `bash`.

    No event is handled inside `with exclusive`, so a command changes files there, and never waits for the
    user or for a run.
    """

    session: Session
    text: str
    pi: Controls
    shell: Shell
    exclusive: AbstractContextManager[object]


COMMANDS = [
    Command("restate", "restate", "Retract the last prompt and its turn, and get the prompt back to edit"),
    Command("rollback", "checkpoints", "Take the files and the conversation back to a checkpoint: [REF]"),
    Command(chat.DIFF, "checkpoints", f"{chat.DIFF_PURPOSE}: {chat.DIFF_ARGUMENTS}", needs_quiet=False),
    Command(chat.UNDO, "checkpoints", f"{chat.UNDO_PURPOSE}: {chat.UNDO_ARGUMENTS}"),
    Command("park", "parks", "Have the agent wrap up and save a handoff: [NOTE]", needs_quiet=False),
    Command("get-parks", "parks", "Resume parked work, or mark it obsolete"),
    Command("tasks", "jobs", "Show the background tasks", needs_quiet=False),
    Command("kill", "jobs", "Stop a background task, or all of them: [ID]", key="alt+k"),
    Command("silence", "jobs", "Hold or release news of background tasks", key="alt+s", is_typed=False),
]


def commands_for(session: Session) -> list[Command]:
    """Returns the slash commands of the features that are on."""
    return [command for command in COMMANDS if command.feature in session.settings.features]


def needs_quiet(name: str) -> bool:
    """Tells whether no background job may wake the agent while the command of that name runs."""
    return any(command.name == name and command.needs_quiet for command in COMMANDS)


def run_command(name: str, invocation: CommandUse) -> None:
    """Runs the slash command of that name.

    A command refuses by raising a RingfenceError, whose text is shown to the user as an error.
    """
    try:
        if name not in (command.name for command in commands_for(invocation.session)):
            raise RingfenceError(f"/{name} has been switched off.")
        # The module is imported only now, so that a command costs a session nothing until it is used.
        import_module(f"{__name__}.{name.replace('-', '_')}").run(invocation)
    except RingfenceError as error:
        invocation.pi.notify("\n".join(map(printable, str(error).split("\n"))), "error")
