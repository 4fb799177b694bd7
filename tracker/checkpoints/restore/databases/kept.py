"""Names the databases that stay as they are while files go back."""

from __future__ import annotations

from collections.abc import Iterable

from tracker.checkpoints.restore.databases.reverted import is_reverted
from tracker.checkpoints.restore.remainders import Remainder
from tracker.checkpoints.store import log
from tracker.checkpoints.store.authors import AGENT
from tracker.checkpoints.store.database_changes import DatabaseChange, is_same
from tracker.checkpoints.store.databases.protocol import Version
from tracker.checkpoints.store.log import LogEntry
from tracker.checkpoints.store.project import Project


def kept_databases(project: Project, entries: Iterable[LogEntry]) -> list[Remainder]:
    """Returns a line for "Not undone" for each database that those entries changed, but for any that the log
    shows to be back.
    """
    first: dict[tuple[str, ...], tuple[int, DatabaseChange]] = {}
    reverted = set()
    for entry in sorted(entries, key=lambda entry: entry.id):
        for change in entry.databases:
            # The undo that has reverted one of these tasks has only put the database back.
            if change.identity in first or (change.identity in reverted and entry.kind != log.TASK):
                continue
            if is_reverted(project, entry, change):
                reverted.add(change.identity)
            else:
                first[change.identity] = entry.id, change
    if not first:
        return []
    latest: dict[tuple[str, ...], Version | None] = {}
    for entry in log.entries(project):
        for change in entry.databases:
            latest.setdefault(change.identity, change.after)
    return [
        kept_database(change, f"ringfence undo {number}")
        for number, change in first.values()
        if not is_same(change.before, latest.get(change.identity))
    ]


def kept_database(change: DatabaseChange, command: str, *, is_partly_undone: bool = False) -> Remainder:
    """Returns the line for "Not undone" which says that a change stays, and that `command` takes it back.

    With `is_partly_undone`, the agent's own work that followed a change of unknown author does go back.
    """
    name = f"the database {change.address.label}"
    if change.author == AGENT:
        return Remainder(f"{name} stays as it is. `{command}` takes it back")
    if is_partly_undone:
        return Remainder(
            f"{name}: a change of unknown author stays, and only the agent's writes after it go back."
            f" `{command} --all` takes back both"
        )
    return Remainder(f"{name}: a change of unknown author stays. `{command} --all` takes it back")


def as_warnings(remainders: Iterable[Remainder]) -> list[str]:
    """Returns the lines about databases that stay as warnings.

    For a user who has named files, a database is not left over, but it may no longer fit them.
    """
    return [f"Only files go back, and {remainder.text}." for remainder in remainders]
