"""Keeps the index's table of which record refers to which content, so that upkeep reads only what has
changed.

Such a record is called a holder.
"""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from tracker.checkpoints.store.copies import index


class Reference(NamedTuple):
    """A reference says that a record needs one content of the store."""

    # The name of the content.
    copy: str
    # For an intermediate version, when it came about. It is 0 for any other.
    step: int = 0
    # The file's path, if it is large enough to matter.
    path: str = ""


class IndexedHolder(NamedTuple):
    """This is the index's row for one record. `stamp` tells its version, and `facts` are the caller's own."""

    stamp: str
    facts: dict[str, Any]


def holders() -> dict[str, IndexedHolder]:
    """Returns what the index has of each record that refers to contents, by the record's name."""
    rows = index.run(
        lambda connection: connection.execute("SELECT name, stamp, facts FROM holders").fetchall()
    )
    return {name: IndexedHolder(stamp, json.loads(facts)) for name, stamp, facts in rows}


def of(holder: str) -> list[Reference]:
    """Returns the contents that the record named `holder` refers to, as the index has them.

    It raises OSError for a record that is not known, since to say that it needs nothing would lose work.
    """
    statement = (
        "SELECT refs.name, step, path FROM holders LEFT JOIN refs ON holder = id WHERE holders.name = ?"
    )
    rows = index.run(lambda connection: connection.execute(statement, (holder,)).fetchall())
    if not rows:
        raise OSError("the store's index has just been made anew")
    return [Reference(name.hex(), step, os.fsdecode(path or b"")) for name, step, path in rows if name]


def enter(changed: Collection[tuple[str, IndexedHolder, Iterable[Reference]]]) -> None:
    """Enters records in the index, in one transaction. Each one's references replace those that it had."""

    def write(connection: sqlite3.Connection) -> None:
        """Updates each changed record's row, and writes only those of its references that differ."""
        for holder, known, references in changed:
            connection.execute("INSERT OR IGNORE INTO holders (name) VALUES (?)", (holder,))
            [(number,)] = connection.execute("SELECT id FROM holders WHERE name = ?", (holder,)).fetchall()
            values = known.stamp, json.dumps(known.facts), number
            connection.execute("UPDATE holders SET stamp = ?, facts = ? WHERE id = ?", values)
            # A baseline has many references, of which few change.
            old = set(connection.execute("SELECT * FROM refs WHERE holder = ?", (number,)))
            new = {
                (number, bytes.fromhex(copy), step, os.fsencode(path) or None)
                for copy, step, path in references
            }
            outdated = ((number, name) for _, name, _, _ in old - new)
            connection.executemany("DELETE FROM refs WHERE holder = ? AND name = ?", outdated)
            connection.executemany("INSERT INTO refs VALUES (?, ?, ?, ?)", sorted(new - old))

    if changed:
        index.change(write)


def drop(gone: Collection[str]) -> None:
    """Removes the records with those names from the index, with all their references."""

    def write(connection: sqlite3.Connection) -> None:
        for holder in gone:
            connection.execute(
                "DELETE FROM refs WHERE holder = (SELECT id FROM holders WHERE name = ?)", (holder,)
            )
            connection.execute("DELETE FROM holders WHERE name = ?", (holder,))

    if gone:
        index.change(write)
