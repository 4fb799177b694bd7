"""Reports what the log says of databases: over a range, as lines for a person, and as JSON."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from guard.display import printable
from tracker.checkpoints.history.points import Point
from tracker.checkpoints.history.table_changes import table_changes, table_lines
from tracker.checkpoints.store import authors, log
from tracker.checkpoints.store.database_changes import DatabaseChange, claimed, net_of
from tracker.checkpoints.store.log import LogEntry
from tracker.checkpoints.store.project import Project


def databases_between(project: Project, start: Point, end: Point) -> tuple[DatabaseChange, ...]:
    """Returns the change of each database from just after `start` to just after `end`."""
    first, last = sorted((start.order, end.order))
    entries = [entry for entry in log.entries(project) if entry.concerns(project.root)]
    moments = (moment for entry in reversed(entries) for moment in _moments_of(entry))
    net = net_of(change for point, changes in moments if first < point.order <= last for change in changes)
    if start.order <= end.order:
        return net
    return tuple(each._replace(before=each.after, after=each.before) for each in net if each.after)


def database_lines(changes: Iterable[DatabaseChange], limit: int | None = None) -> list[str]:
    """Returns printable lines that describe the changes, for `log`, `show` and `diff`.

    `limit` is the most tables that are listed for one change. `git apply` passes over the lines.
    """
    lines = []
    for change in claimed(changes):
        if change.author != authors.AGENT and change.before_own and change.own_part:
            # In the sum of the two, another's delete could hide the agent's insert.
            lines += _lines_of(change._replace(after=change.before_own), limit)
            lines += _lines_of(change.own_part, limit, note="  (after that, by the agent)")
        else:
            lines += _lines_of(change, limit)
    return lines


def _lines_of(change: DatabaseChange, limit: int | None, note: str = "") -> list[str]:
    """Returns a heading for one change, which ends with the `note`, and a line for each changed table."""
    heading = f"Database {change.address.label}"
    if change.author != authors.AGENT:
        note = "  (author unknown)"
    if change.after is None:
        return [printable(f"{heading} was written to, and could not be saved again afterwards{note}")]
    tables = [f"  {line}" for line in table_lines(change.before, change.after, limit)]
    return [printable(f"{heading} was {_action_of(change)}{note}"), *tables]


def database_documents(changes: Iterable[DatabaseChange]) -> list[dict[str, Any]]:
    """Returns the changes as `--json` prints them, without those that are someone else's."""
    return [
        {
            "database": change.address.name,
            "engine": change.address.engine,
            "label": change.address.label,
            "action": _action_of(change),
            "author": change.author,
            "tables": _table_documents(change),
        }
        for change in claimed(changes)
    ]


def _table_documents(change: DatabaseChange) -> list[dict[str, Any]] | None:
    """Returns each table that the change altered, for JSON, or None if the database could not be saved
    afterwards.
    """
    if change.after is None:
        return None
    return [table._asdict() for table in table_changes(change.before, change.after)]


def _action_of(change: DatabaseChange) -> str:
    """Returns `created`, `dropped` or `changed`, for what the change did to the database as a whole."""
    if not change.before.copy:
        return "created"
    return "dropped" if change.after and not change.after.copy else "changed"


def _moments_of(entry: LogEntry) -> Iterator[tuple[Point, tuple[DatabaseChange, ...]]]:
    """Yields each step of an entry with its changes to databases, or the entry itself if it has no steps."""
    if not entry.steps:
        yield Point(entry.id), entry.databases
    for number, step in enumerate(entry.steps, 1):
        yield Point(entry.id, number), tuple(claimed(step.databases))
