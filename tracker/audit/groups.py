"""Counts an audit's calls by a name, such as a folder or a program, and keeps an example of each."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from guard.display import shortened
from tracker.base.events import ToolCall
from tracker.secrets.known import Secrets

MAX_GROUPS = 2000
_MAX_TEXT = 300
# How many characters an excerpt shows before the place of a finding.
_LEAD = 30
_MAX_MASKED = 4000


class Example(NamedTuple):
    """An example is one call from a transcript, shown for its group.

    `call` is the part of a command that matters, or a file tool's name and path.
    """

    call: str
    host: str
    project: str
    transcript: str


@dataclass(slots=True)
class CallGroup:
    """A group counts the calls under one name, and keeps the first as its example."""

    name: str
    example: Example
    calls: int = 0


class Groups:
    """Groups counts calls by name. Once it is full, calls under a new name only add to `unlisted`."""

    def __init__(self) -> None:
        self.unlisted = 0
        self._groups: dict[str, CallGroup] = {}

    def add(self, name: str, example: Example) -> None:
        """Counts one call under the name. The example is kept only if the name is new."""
        name = shortened(name, _MAX_TEXT)
        if name in self._groups or len(self._groups) < MAX_GROUPS:
            self._groups.setdefault(name, CallGroup(name, example)).calls += 1
        else:
            self.unlisted += 1

    def largest_first(self) -> list[CallGroup]:
        return sorted(self._groups.values(), key=lambda group: (-group.calls, group.name))


def excerpt(call: ToolCall, path: str | None, line: int, column: int, secrets: Secrets) -> str:
    """Returns a short text that shows a call: an MCP tool's title, a file tool and its path, or a command.

    A command has its secrets masked. It starts at the `line` where something was found or, if the `column` is
    far to the right, shortly before that.
    """
    if call.served:
        return shortened(call.title(), _MAX_TEXT)
    if call.command is None:
        return shortened(f"{call.name} {path}", _MAX_TEXT)
    text = call.command.split("\n", line - 1)[-1]
    # It is masked first, since a password is known by the name or the option before it.
    text = text[: column + _MAX_MASKED]
    column = len(secrets.masked(text[: column - 1])) + 1
    text = secrets.masked(text)
    start = column - 1 - _LEAD
    if start > _LEAD:
        space = text.find(" ", start, column)
        word_start = start if space == -1 else space + 1
        text = "..." + text[word_start:]
    return shortened(text.strip(), _MAX_TEXT)
