"""Compares two versions of a database: the tables and columns that came and went, and the row counts."""

from __future__ import annotations

from typing import NamedTuple

from guard.display import printable
from tracker.checkpoints.store.databases.protocol import Table, Version
from tracker.gate.messages import first_few

_MAX_COLUMNS = 8
_PLANNED = {"created": "recreate", "dropped": "remove", "changed": "restore"}


class TableChange(NamedTuple):
    """A table change says how one table differs between two versions of a database."""

    name: str
    # `created`, `dropped` or `changed`.
    action: str
    columns_added: tuple[str, ...]
    columns_removed: tuple[str, ...]
    # None where there was no such table.
    rows_before: int | None
    rows_after: int | None

    @property
    def details(self) -> str:
        """Returns what happened in the table, such as `columns -email; 3 rows -> 0`."""
        columns = [f"+{name}" for name in self.columns_added] + [f"-{name}" for name in self.columns_removed]
        rows = _rows(self.rows_before if self.rows_before is not None else self.rows_after or 0)
        if self.action == "changed" and self.rows_before != self.rows_after:
            rows += f" -> {self.rows_after:,}"
        return f"columns {first_few(columns, _MAX_COLUMNS)}; {rows}" if columns else rows


def table_changes(before: Version, after: Version) -> list[TableChange]:
    """Returns the tables that differ, by name. A change of values alone is in none of them."""
    old = {table.name: table for table in before.tables}
    new = {table.name: table for table in after.tables}
    found = (_change_of(name, old.get(name), new.get(name)) for name in sorted(old.keys() | new.keys()))
    return [change for change in found if change]


def table_lines(
    before: Version, after: Version, limit: int | None = None, *, as_plan: bool = False
) -> list[str]:
    """Returns a printable line for each table that differs, or one that says that none does."""
    changes = table_changes(before, after)
    lines = []
    for change in changes[:limit]:
        verb = _PLANNED[change.action] if as_plan else change.action
        lines.append(printable(f"{verb:<9}table {change.name}: {change.details}"))
    if len(changes) > len(lines):
        lines.append(f"and {len(changes) - len(lines)} more")
    if not lines and before.copy and after.copy:
        lines.append("the same tables, columns and row counts, with other values or definitions")
    return lines


def _change_of(name: str, old: Table | None, new: Table | None) -> TableChange | None:
    """Returns how a table's columns and row count differ, or None if they do not. A missing table is None."""
    rows = old.rows if old else None, new.rows if new else None
    old_columns, new_columns = old.columns if old else (), new.columns if new else ()
    added = tuple(column for column in new_columns if column not in old_columns)
    removed = tuple(column for column in old_columns if column not in new_columns)
    if old is None or new is None:
        return TableChange(name, "created" if new else "dropped", added, removed, *rows)
    if added or removed or old.rows != new.rows:
        return TableChange(name, "changed", added, removed, *rows)
    return None


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"
