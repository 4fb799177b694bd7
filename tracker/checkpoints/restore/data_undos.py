"""Takes a database server's data folder back as one thing, or not at all."""

from __future__ import annotations

from typing import NamedTuple

from tracker.base.files import FILE, look
from tracker.checkpoints.capture.task_entries import record_latest
from tracker.checkpoints.history.all_versions import differences_at
from tracker.checkpoints.restore.servers import DataFolder
from tracker.checkpoints.store.changes import FileChange
from tracker.checkpoints.store.log import LogEntry
from tracker.checkpoints.store.project import Project


class WayBack(NamedTuple):
    """This says how a server's data folder can go back to the time before an entry, or why it cannot."""

    # For each file that has changed since the entry began, the first of those changes.
    changes: dict[str, FileChange]
    # Whether the folder has also changed in a way that is not the entry's.
    has_other_work: bool = False
    # Why the folder cannot go back, if it cannot.
    obstacle: str = ""


def way_back(project: Project, entry: LogEntry, data: DataFolder) -> WayBack:
    """Returns how a database server's data folder goes back to what it was when the entry began.

    The files only make sense together, so whoever has changed one since, all go back to that one time.
    """
    if data.is_running():
        return WayBack({}, obstacle=f"{data.server} is running, and has its data there")
    record_latest(project)
    since = [
        difference
        for difference in differences_at(project, [data.folder])
        if difference.change.seen > entry.started * 1e9 and data.holds(difference.path)
    ]
    first = {difference.path: difference.change for difference in reversed(since)}

    def existed(path: str) -> bool:
        state = first[path].before if path in first else look(path)
        return state.kind == FILE and state.size > 0

    # Copies from a running server may not fit together. They are still better than no folder at all.
    if data.is_there() and data.was_running(existed):
        return WayBack(
            {}, obstacle=f"it was saved while {data.server} ran, so the copies may not fit together"
        )
    has_other_work = any(later.point is None or later.point.entry != entry.id for later in since)
    return WayBack(first, has_other_work)
