"""Finds where pi's conversation goes when the files are rolled back."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from guard.display import printable, shortened
from tracker.base.events import Session
from tracker.hosts.pi.channel import Message

if TYPE_CHECKING:
    from tracker.checkpoints import LogEntry

# This is the type of `Controls.branch`.
Branch = Callable[[str], list[Message]]
_QUOTED_LENGTH = 60


class Rewind(NamedTuple):
    """A rewind is the entry that the conversation goes back to. `place` describes it for the user."""

    entry_id: str
    place: str


def rewind_for(
    target: LogEntry | None, taken_back: Sequence[LogEntry], session: Session, branch: Branch
) -> Rewind | None:
    """Returns where the conversation goes in a rollback, or None if no turn of this session fits.

    That is the end of the task that made the `target`, or else the start of the session's first task among
    those `taken_back`.
    """

    def is_ours(entry: LogEntry) -> bool:
        return (entry.kind, entry.host, entry.session) == ("task", session.host, session.id)

    if target is not None and is_ours(target) and target.end_mark and branch(target.end_mark):
        return Rewind(target.end_mark, f"the end of {_turn_in_words(target)}")
    first = next(filter(is_ours, taken_back), None)
    if first is not None and (entry_id := _opening(first, branch)):
        return Rewind(entry_id, f"just before {_turn_in_words(first)}")
    return None


def _opening(task: LogEntry, branch: Branch) -> str | None:
    """Returns the id of the message that started a task, since pi goes to just before such an entry.

    Failing that, it returns the task's start mark if pi knows it, or else None. That mark would not always
    do: a session's first task may have none.
    """
    entries = branch(task.end_mark)
    # With "" in front, a mark's index is that of the entry after it, and no mark stands for the start.
    ids = ["", *(entry["id"] for entry in entries)]
    if task.start_mark in ids:
        for entry in entries[ids.index(task.start_mark) :]:
            if entry.get("type") == "custom_message" or entry.get("message", {}).get("role") == "user":
                return str(entry["id"])
    return task.start_mark if task.start_mark and branch(task.start_mark) else None


def _turn_in_words(task: LogEntry) -> str:
    """Returns words that name a task's turn for the user, by the start of its prompt."""
    text = shortened(" ".join(task.prompt.split()), _QUOTED_LENGTH, head=_QUOTED_LENGTH)
    return f'the turn "{printable(text)}"' if text else "a turn with no prompt"
