"""The SQLite index says where each record of a pack is, and who refers to which content.

All of it can be had again from the packs and the log, so an index that is damaged is thrown away. It keeps
SQLite's rollback journal, since a write-ahead log needs shared memory, which a network disk does not have.
"""

from __future__ import annotations

import os
import sqlite3
import threading
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from typing import TypeVar

from tracker.base.database_files import result_code_of
from tracker.base.storage import create_private
from tracker.checkpoints.store.copies import layout, packs
from tracker.checkpoints.store.copies.packs import Record

_VERSION = 2
_WAITING_SECONDS = 15
_TABLES = (
    "packs (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE)",
    "records (name BLOB PRIMARY KEY, kind BLOB, size INTEGER, pack INTEGER, start INTEGER, length INTEGER)"
    " WITHOUT ROWID",
    "holders (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, stamp TEXT, facts TEXT)",
    "refs (holder INTEGER, name BLOB, step INTEGER, path BLOB, PRIMARY KEY (holder, name)) WITHOUT ROWID",
)
_RECORDS = "SELECT records.name, kind, size, packs.name, start, length FROM records JOIN packs ON pack = id"
_Result = TypeVar("_Result")


class _Opened(threading.local):
    """This keeps each thread's open connection to the index."""

    connection: sqlite3.Connection | None = None
    # The process and the file that the connection is for.
    identity: tuple[int, int, int] | None = None
    # The time of the folder of packs when the index was last compared with it.
    compared = 0


_opened = _Opened()


def run(action: Callable[[sqlite3.Connection], _Result]) -> _Result:
    """Calls the action with a connection to the store's index, and returns its result.

    If the index is damaged, it is made anew and the action runs once more. Any fault comes as an OSError.
    """
    try:
        try:
            return action(_connection())
        except sqlite3.DatabaseError as error:
            if result_code_of(error) not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise
        discard()
        return action(_connection())
    except sqlite3.Error as error:
        raise OSError(f"the store's index cannot be used: {error}") from error


def change(action: Callable[[sqlite3.Connection], object]) -> None:
    """Runs the action as one transaction."""
    run(lambda connection: _in_transaction(connection, action))


def find(name: bytes) -> Record | None:
    """Returns where the index says that the content of that name is packed, or None if it has no record."""
    return run(lambda connection: _find(connection, name))


def find_anywhere(name: bytes) -> Record | None:
    """Returns where the content is packed, or None.

    Unlike `find`, it also looks in packs that the index has missed.
    """
    if record := find(name):
        return record
    changed = os.stat(layout.made(layout.PACKS)).st_mtime_ns
    if changed == _opened.compared:
        return None
    compare_with_packs()
    _opened.compared = changed
    return find(name)


def each_record(take: Callable[[Record], object]) -> None:
    """Calls `take` with every record of a pack that the index has."""

    def read(connection: sqlite3.Connection) -> None:
        for row in connection.execute(_RECORDS):
            take(Record._make(row))

    run(read)


def add_pack(pack: str, records: Collection[Record]) -> None:
    """Enters a pack in the index. Its records take the place of any that have the same names."""
    change(lambda connection: _add_pack(connection, pack, records))


def drop_records(records: Collection[Record]) -> None:
    """Removes those records from the index. A name that has got a record in another pack meanwhile stays."""
    statement = "DELETE FROM records WHERE name = ? AND pack = (SELECT id FROM packs WHERE name = ?)"
    change(
        lambda connection: connection.executemany(
            statement, ((record.name, record.pack) for record in records)
        )
    )


def compare_with_packs() -> None:
    """Takes in the packs that the index lacks, and forgets those that are gone."""
    run(_compare_with_packs)


def check() -> None:
    """Makes the index anew if SQLite finds a fault in it."""
    if run(lambda connection: connection.execute("PRAGMA quick_check(1)").fetchall()) != [("ok",)]:
        discard()
    compare_with_packs()


def clear_free_pages() -> None:
    """Shrinks the index's file by the pages that it no longer uses."""
    run(lambda connection: connection.executescript("PRAGMA incremental_vacuum"))


def close() -> None:
    if _opened.connection is not None:
        _opened.connection.close()
    _opened.connection, _opened.identity, _opened.compared = None, None, 0


def discard() -> None:
    """Closes and deletes the index. Its next use makes it anew from the packs."""
    close()
    layout.remove(layout.path_of(f"{layout.INDEX}-journal"))
    layout.remove(layout.path_of(layout.INDEX))


def _connection() -> sqlite3.Connection:
    """Returns this thread's connection to the index, which it opens or creates if need be.

    One serves for as long as the file is the same, since an undo may look up 250,000 names.
    """
    path = layout.path_of(layout.INDEX)
    if _opened.connection is not None and _opened.identity == _identity_of(path):
        return _opened.connection
    close()
    layout.made()
    with suppress(FileExistsError):
        create_private(path).close()
    identity = _identity_of(path)
    connection = sqlite3.connect(path, timeout=_WAITING_SECONDS, isolation_level=None)
    try:
        _prepare(connection)
    except BaseException:
        connection.close()
        raise
    _opened.connection, _opened.identity = connection, identity
    return connection


def _identity_of(path: str) -> tuple[int, int, int] | None:
    """Returns this process's id with the file's device and inode, or None if there is no such file."""
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return None
    return os.getpid(), status.st_dev, status.st_ino


def _prepare(connection: sqlite3.Connection) -> None:
    """Sets up a new connection, and fills a new index from the packs. It refuses a later release's index."""

    def create(connection: sqlite3.Connection) -> None:
        for table in _TABLES:
            connection.execute(f"CREATE TABLE IF NOT EXISTS {table}")
        connection.execute(f"PRAGMA user_version = {_VERSION}")

    connection.execute("PRAGMA synchronous = NORMAL")
    # The index has the paths of large files, and `forget` must leave no trace of them.
    connection.execute("PRAGMA secure_delete = ON")
    [(version,)] = connection.execute("PRAGMA user_version").fetchall()
    if version > _VERSION:
        raise OSError("the store is from a later release of Ringfence")
    if version < _VERSION:
        connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
        _in_transaction(connection, create)
        _compare_with_packs(connection)


def _in_transaction(connection: sqlite3.Connection, action: Callable[[sqlite3.Connection], object]) -> None:
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        action(connection)


def _find(connection: sqlite3.Connection, name: bytes) -> Record | None:
    rows = connection.execute(f"{_RECORDS} WHERE records.name = ?", (name,)).fetchall()
    return Record._make(rows[0]) if rows else None


def _add_pack(connection: sqlite3.Connection, pack: str, records: Iterable[Record]) -> None:
    connection.execute("INSERT OR IGNORE INTO packs (name) VALUES (?)", (pack,))
    [(number,)] = connection.execute("SELECT id FROM packs WHERE name = ?", (pack,)).fetchall()
    rows = (
        (record.name, record.kind, record.size, number, record.start, record.length)
        for record in sorted(records)
    )
    connection.executemany("INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?, ?, ?)", rows)


def _compare_with_packs(connection: sqlite3.Connection) -> None:
    """Makes the index agree with the packs on disk: it forgets those that are gone, and enters new ones."""
    # A pack is named before it is entered, so in this order a new one never seems to be gone.
    known = {name for (name,) in connection.execute("SELECT name FROM packs").fetchall()}
    present = packs.pack_names()
    if gone := known - present:
        _in_transaction(connection, lambda connection: _forget_packs(connection, gone))
    for pack in sorted(present - known):
        with suppress(FileNotFoundError):
            _take_in(connection, pack)


def _forget_packs(connection: sqlite3.Connection, gone: set[str]) -> None:
    connection.executemany("DELETE FROM packs WHERE name = ?", ((pack,) for pack in gone))
    connection.execute("DELETE FROM records WHERE pack NOT IN (SELECT id FROM packs)")


def _take_in(connection: sqlite3.Connection, pack: str) -> None:
    """Enters the records of a pack that the index has missed, but for those of which it has an intact one.

    Of two records with one name, the later may have been written because the earlier was damaged.
    """

    def is_needed(record: Record) -> bool:
        known = _find(connection, record.name)
        return known is None or not packs.is_intact(known)

    records = list(packs.records_in(pack))
    _in_transaction(connection, lambda connection: _add_pack(connection, pack, filter(is_needed, records)))
