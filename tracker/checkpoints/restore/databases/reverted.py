"""Works out from the log which steps' changes to a database an undo has already taken away.

A database goes back whole, so the undo of one step also removes what all later steps wrote. To undo such a
later step as well would load the dump from before it, and so bring back the work that was undone first.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from tracker.checkpoints.history.table_changes import table_changes
from tracker.checkpoints.store import log
from tracker.checkpoints.store.database_changes import DatabaseChange, is_same
from tracker.checkpoints.store.databases.protocol import Version
from tracker.checkpoints.store.log import LogEntry
from tracker.checkpoints.store.project import Project


class _Write(NamedTuple):
    """A write is what one step of a task, or one undo, did to a database."""

    entry: LogEntry
    # The key of the step's call. It is empty for an undo.
    call: str
    # The two times are in nanoseconds since the epoch.
    started: int
    ended: int
    change: DatabaseChange


def is_reverted(project: Project, entry: LogEntry, change: DatabaseChange) -> bool:
    """Tells whether undos have taken away all that the entry's steps did to the database of `change`.

    What a redo has brought back does not count. An undo's own entry is never reverted in this sense, since
    it is the only way to what that undo overwrote.
    """
    calls = {write.call for write in _writes_of(entry, change.identity)}
    if entry.kind != log.TASK or not calls:
        return False
    writes = [write for logged in log.entries(project) for write in _writes_of(logged, change.identity)]
    writes.sort(key=lambda write: write.ended)
    return calls <= _reverted_calls(writes)


def _writes_of(entry: LogEntry, identity: tuple[str, ...]) -> Iterator[_Write]:
    """Yields the entry's writes to the database with that identity."""
    if entry.kind == log.TASK:
        for step in entry.steps:
            for change in step.databases:
                if change.identity == identity:
                    yield _Write(entry, step.call, step.started, step.ended, change)
        return
    for change in entry.databases:
        if change.identity == identity:
            yield _Write(entry, "", int(entry.started * 1e9), int(entry.time * 1e9), change)


def _reverted_calls(writes: list[_Write]) -> frozenset[str]:
    """Replays one database's writes, oldest first, and returns the calls whose work it no longer has."""
    reverted: frozenset[str] = frozenset()
    reverted_before: list[frozenset[str]] = []
    for position, write in enumerate(writes):
        reverted_before.append(reverted)
        if write.entry.kind == log.TASK or write.entry.state != log.DONE or write.change.after is None:
            continue
        index = _index_of_target(writes[:position], write.entry, write.change.after)
        if index is None:
            continue
        target = writes[index]
        removed = [later for later in writes[index + 1 : position] if not _overlaps(later, target)]
        if target.change.before_own is None or is_same(target.change.before, write.change.after):
            removed.append(target)
        reverted = reverted_before[index].union(each.call for each in removed)
    return reverted


def _index_of_target(earlier: list[_Write], undo: LogEntry, restored: Version) -> int | None:
    """Returns the index of the write whose starting version the undo has restored, or None if none fits.

    Of several that fit it takes the last, so that no more counts as reverted than surely is.
    """
    entry_ids = {*undo.reverts, *undo.reverts_in_part}
    candidates = [
        (index, version)
        for index, write in enumerate(earlier)
        for version in (write.change.before, write.change.before_own)
        if version and write.entry.id in entry_ids
    ]
    exact = [index for index, version in candidates if is_same(version, restored)]
    # While a call is open, an undo records a new dump of what it has restored, whose bytes may differ.
    alike = [index for index, version in candidates if not table_changes(version, restored)]
    return max(exact or alike, default=None)


def _overlaps(later: _Write, target: _Write) -> bool:
    """Tells whether a part of the `later` write may precede the `target`, and so outlast its undo."""
    return later.started < target.ended and (later.change.has_rival or later.change.is_open_ended)
