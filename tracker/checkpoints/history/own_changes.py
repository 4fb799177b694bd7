"""Leaves other people's lines out of a task's changes, for its diff and its line counts."""

from __future__ import annotations

from tracker.checkpoints.history.reversals import without_task
from tracker.checkpoints.store.changes import FileChange
from tracker.checkpoints.store.log import LogEntry
from tracker.checkpoints.store.net_changes import histories_of, pieces_in


def own_changes(entry: LogEntry) -> dict[str, FileChange]:
    """Returns the entry's changes. Each starts from what the file would be had the task not touched it.

    That is not the file's first version if a person or a pull also changed it between two of the steps.
    """
    seen, repeated = set[str](), set[str]()
    for step in entry.steps:
        repeated |= seen & step.changes.keys()
        repeated.update(path for path, change in step.changes.items() if change.pieces or change.brought)
        seen.update(step.changes)
    repeated &= entry.changes.keys()
    if not repeated:
        return entry.changes

    changes = dict(entry.changes)
    histories = histories_of((path, piece) for path, piece in pieces_in(entry.steps) if path in repeated)
    for path, history in histories.items():
        if before := without_task(path, history, changes[path].after):
            changes[path] = changes[path]._replace(before=before)
    return changes
