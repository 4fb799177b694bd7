"""Where the conversation goes when the files are rolled back."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from guard.display import printable, shortened
from tracker.base.events import Session
from tracker.hosts.pi.channel import Message

if TYPE_CHECKING:
    from tracker.checkpoints import LogEntry

# As `Controls.branch`.
Branch = Callable[[str], list[Message]]
_QUOTED_LENGTH = 60


class Rewind(NamedTuple):
    """`place` is for the user."""

    entry_id: str
    place: str


def rewind_for(
    target: LogEntry | None, taken_back: Sequence[LogEntry], session: Session, branch: Branch
) -> Rewind | None:
    """The end of the task that made the target, or else the start of the first one whose work goes."""

    def is_ours(entry: LogEntry) -> bool:
        return (entry.kind, entry.host, entry.session) == ("task", session.host, session.id)

    if target is not None and is_ours(target) and target.end_mark and branch(target.end_mark):
        return Rewind(target.end_mark, f"the end of {_named(target)}")
    first = next(filter(is_ours, taken_back), None)
    if first is not None and (entry_id := _opening(first, branch)):
        return Rewind(entry_id, f"just before {_named(first)}")
    return None


def _opening(task: LogEntry, branch: Branch) -> str | None:
    """The message that started the task, since pi goes to just before such an entry.

    The start mark would not always do: a session's first task may have none.
    """
    entries = branch(task.end_mark)
    ids = ["", *(entry["id"] for entry in entries)]
    if task.start_mark in ids:
        for entry in entries[ids.index(task.start_mark) :]:
            if entry.get("type") == "custom_message" or entry.get("message", {}).get("role") == "user":
                return str(entry["id"])
    return task.start_mark if task.start_mark and branch(task.start_mark) else None


def _named(task: LogEntry) -> str:
    text = shortened(" ".join(task.prompt.split()), _QUOTED_LENGTH, head=_QUOTED_LENGTH)
    return f'the turn "{printable(text)}"' if text else "a turn with no prompt"
