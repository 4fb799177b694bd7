"""Tells what changed in a file that is a database, in the words that a server's database gets."""

from __future__ import annotations

from tracker.base.files import ABSENT
from tracker.checkpoints.history.contents import file_changes
from tracker.checkpoints.history.table_changes import table_lines
from tracker.checkpoints.store.changes import FileChange
from tracker.checkpoints.store.databases.protocol import Unreachable, Version
from tracker.checkpoints.store.likeness import is_saved_database


def file_table_lines(path: str, change: FileChange, limit: int | None = None) -> list[str]:
    """Returns a line for each table that differs between the two versions of an SQLite file.

    It returns no lines unless each version is absent, or is a database that was saved and can be read.
    """
    for _, whole in file_changes({path: change}):
        states = whole.before, whole.after
        are_databases = all(state == ABSENT or is_saved_database(state.copy) for state in states)
        if are_databases and whole.before.copy != whole.after.copy:
            try:
                return table_lines(_version_of(whole.before.copy), _version_of(whole.after.copy), limit)
            except Unreachable:
                break
    return []


def _version_of(copy: str) -> Version:
    """Returns the SQLite file with that copy in the store as a version with tables. "" gives an empty one."""
    from tracker.checkpoints.store.databases.sqlite import tables_in

    return Version(copy, tables=tables_in(copy) if copy else ())
