"""Saves, compares and restores an SQLite database, while other programs may have it open.

What a scan has to know of its files is in `tracker.base.database_files`.
"""

from __future__ import annotations

import os
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from tracker.base.database_files import logs_of, result_code_of
from tracker.base.files import look
from tracker.checkpoints.store import copies
from tracker.checkpoints.store.copies.room import DISK_IS_FULL
from tracker.checkpoints.store.databases.protocol import Database, Table, Unreachable, Version
from tracker.checkpoints.store.reading import chunks_of, open_file

_READ_SECONDS = 0.2
_WRITE_SECONDS = 5
_NO_DEADLINE = float("inf")
_PAGES_AT_ONCE = 4096
_DAMAGED = sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB
_HEADER_BYTES = 100
# The header counts changes of the file and of the schema, and has the version of SQLite that last wrote it.
_COUNTERS = slice(24, 28), slice(40, 44), slice(92, 100)
_OWN_TABLES = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*' ORDER BY name"


class Sqlite(Database):
    """A database file and its companions are one thing. `keep` puts a stream in the store, and names it.

    It is saved and restored among other files, so faults of the disk and the deadline come as theirs do, as
    an OSError. A version has no tables, since counting rows would hold up the call: `tables_in` reads them.
    """

    def __init__(self, path: str, keep: Callable[[BinaryIO], str] | None = None) -> None:
        self._path = path
        self._keep = keep or copies.put

    def save(self, deadline: float, last: Version | None = None) -> Version:
        """Returns `last` if the database still has its content, or else stores a snapshot and returns its
        version.
        """
        if last and self.is_still(last):
            return last
        with _snapshot(self._path, deadline) as whole, open_file(whole) as file:
            return Version(self._keep(file))

    def is_still(self, version: Version) -> bool:
        """Tells whether the database has the content of that version.

        SQLite's backup counts itself in the header, so the counters there are taken from the saved version.
        """
        with _snapshot(self._path, _NO_DEADLINE) as whole, open_file(whole) as file:
            digest = sha256(_with_counters_of(version.copy, file.read(_HEADER_BYTES)))
            for chunk in chunks_of(file):
                digest.update(chunk)
        return digest.hexdigest() == copies.digest_of_copy(version.copy)

    def restore(self, version: Version) -> None:
        """Writes the version in one transaction, which the programs that have the database open then see."""
        with _opened_copy(version.copy) as saved:
            try:
                _back_up(saved, self._path, _NO_DEADLINE)
            except sqlite3.Error as error:
                if result_code_of(error) in (*_DAMAGED, sqlite3.SQLITE_READONLY):
                    raise Unreachable("it is damaged or read-only, or has another page size") from error
                raise OSError(f"SQLite cannot write to {self._path}: {error}") from error

    def is_locked(self, seconds: float) -> bool:
        """Tells whether a program's transaction keeps others from writing to the database for that long."""
        try:
            with closing(_open(self._path, "mode=rw", seconds)) as database:
                database.execute("BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            return result_code_of(error) == sqlite3.SQLITE_BUSY
        return False


def tables_in(copy: str) -> tuple[Table, ...]:
    """Returns the tables of a saved database. It raises Unreachable if they cannot be read."""
    try:
        with _opened_copy(copy) as database:
            names = [name for (name,) in database.execute(_OWN_TABLES)]
            return tuple(filter(None, (_table(database, name) for name in names)))
    except (sqlite3.Error, OSError) as error:
        raise Unreachable(f"its copy cannot be read: {error}") from error


def _table(database: sqlite3.Connection, name: str) -> Table | None:
    """Returns a table with its columns and its number of rows, or None for a virtual one whose extension only
    its own program has.
    """
    quoted = '"' + name.replace('"', '""') + '"'
    try:
        columns = database.execute("SELECT name FROM pragma_table_xinfo(?) WHERE hidden != 1", [name])
        (rows,) = database.execute(f"SELECT count(*) FROM {quoted}").fetchone()
    except sqlite3.OperationalError:
        return None
    return Table(name, tuple(column for (column,) in columns), rows)


def _with_counters_of(copy: str, header: bytes) -> bytes:
    """Returns an SQLite header with the change counters of a stored copy.

    If the copy is lost, it returns the header as it is, since the copy's name may still be its digest.
    """
    mixed = bytearray(header)
    with suppress(OSError), copies.open_copy(copy) as saved:
        saved_header = saved.read(_HEADER_BYTES)
        if len(saved_header) == len(header):
            for counter in _COUNTERS:
                mixed[counter] = saved_header[counter]
    return bytes(mixed)


@contextmanager
def _opened_copy(copy: str) -> Iterator[sqlite3.Connection]:
    """Yields a read-only connection to a stored database, which is written out to a temporary file
    for that.
    """
    with TemporaryDirectory(dir=copies.scratch_folder()) as folder:
        path = os.path.join(folder, "saved")
        copies.write_out(copy, path)
        with closing(_open(path, "immutable=1", 0)) as database:
            yield database


@contextmanager
def _snapshot(path: str, deadline: float) -> Iterator[str]:
    """Yields a file with the database as it is at one moment, its write-ahead log or journal applied.

    For a database that has neither, or is damaged, that is the file itself.
    """
    if not look(path).has_companion:
        yield path
        return
    with TemporaryDirectory(dir=copies.scratch_folder()) as folder:
        whole, spare = os.path.join(folder, "whole"), os.path.join(folder, "spare")
        try:
            try:
                _back_up(_open(path, "mode=ro", _READ_SECONDS), whole, deadline)
            except sqlite3.OperationalError as error:
                if result_code_of(error) == sqlite3.SQLITE_FULL:
                    raise
                # Some programs keep the lock for as long as they run, and no reader rolls a journal back.
                for part, target in zip((path, *logs_of(path)), (spare, *logs_of(spare)), strict=True):
                    with suppress(FileNotFoundError):
                        shutil.copyfile(part, target)
                _back_up(_open(spare, "mode=rw", _READ_SECONDS), whole, deadline)
        except sqlite3.Error as error:
            if result_code_of(error) == sqlite3.SQLITE_FULL:
                raise copies.NoRoom(DISK_IS_FULL) from error
            if result_code_of(error) not in _DAMAGED:
                raise OSError(f"SQLite cannot read it: {error}") from error
            whole = path
        yield whole


def _open(path: str, option: str, seconds: float) -> sqlite3.Connection:
    """Connects to an SQLite file with a URI's `option`, such as `mode=ro`.

    It waits that many seconds for a lock.
    """
    return sqlite3.connect(f"{Path(path).as_uri()}?{option}", uri=True, timeout=seconds)


def _back_up(source: sqlite3.Connection, target: str, deadline: float) -> None:
    """Copies one moment of the `source` into the file `target`, by SQLite's backup, and closes the source.

    It raises TimeoutError at the deadline, and an error of SQLite's if either is locked.
    """

    def check(status: int, _left: int, _total: int) -> None:
        # Python would try again for ever.
        if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            raise sqlite3.OperationalError("another program has locked it")
        if time.monotonic() > deadline:
            raise TimeoutError

    with closing(source), closing(_open(target, "mode=rwc", _WRITE_SECONDS)) as written:
        # Within a transaction, the writes of others do not make the backup start again.
        source.execute("BEGIN")
        source.execute("SELECT count(*) FROM sqlite_master").fetchall()
        source.backup(written, pages=_PAGES_AT_ONCE, progress=check)
