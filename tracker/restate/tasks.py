"""Finds the tasks of the checkpoint log that hold the work of the last turn."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from tracker.restate.records import ConversationRecord, RecordKind
from tracker.restate.retractions import last_prompt

if TYPE_CHECKING:
    from tracker.base.events import Session
    from tracker.checkpoints import LogEntry


class TurnTask(NamedTuple):
    """A turn task is a task of the log with work of the last turn.

    It `began_earlier` if the turn's prompt joined it, so that it holds work for other prompts too.
    """

    entry: LogEntry
    began_earlier: bool


def tasks_of_last_turn(
    log: Iterable[LogEntry], session: Session, records: Sequence[ConversationRecord]
) -> Iterator[TurnTask]:
    """Yields the session's tasks that hold changes made since the last prompt, newest first, as `log` is."""
    start = last_prompt(records)
    places = {record.id: index for index, record in enumerate(records)} | {"": -1}
    previous = max((index for index in range(start) if records[index].kind is RecordKind.PROMPT), default=-1)
    for entry in log:
        # Some logs and hosts keep whole seconds.
        if entry.time < records[start].time - 1:
            return
        if (entry.kind, entry.host, entry.session) != ("task", session.host, session.id):
            continue
        if not entry.has_changes:
            continue
        began, ended = places.get(entry.start_mark), places.get(entry.end_mark)
        # A mark that is not among the records lies on another branch.
        if began is None or ended is None:
            continue
        # A task that never settled has no end mark.
        if ended >= start or (not entry.end_mark and began >= previous):
            yield TurnTask(entry, began_earlier=began < previous)
