"""Tells what can be known of an SQLite database without loading SQLite, as a scan has to.

A database is one file, with companions beside it that have its name and an ending. The write-ahead log has
its latest changes, the shared memory an index of those, and the journal the pages that a transaction has
replaced. `tracker.checkpoints.store.databases.sqlite` reads and writes them as one thing.
"""

from __future__ import annotations

from typing import BinaryIO

_WAL = "-wal"
_JOURNAL = "-journal"
COMPANION_ENDINGS = _WAL, "-shm", _JOURNAL
_SMALLEST_PAGE = 512
_FIRST_BYTES = b"SQLite format 3\0"


def is_size_of_database(size: int) -> bool:
    """Tells whether a file of this size could be an SQLite database, which consists of whole pages."""
    return size > 0 and size % _SMALLEST_PAGE == 0


def starts_as_database(stream: BinaryIO) -> bool:
    """Tells whether the next bytes of the stream are the header of an SQLite database."""
    return stream.read(len(_FIRST_BYTES)) == _FIRST_BYTES


def companions_of(path: str) -> list[str]:
    """Returns the paths that an SQLite database's write-ahead log, shared memory and journal would have."""
    return [path + ending for ending in COMPANION_ENDINGS]


def logs_of(path: str) -> tuple[str, str]:
    """Returns the paths of an SQLite database's write-ahead log and journal, which hold part of its
    content.
    """
    return path + _WAL, path + _JOURNAL


def database_of(path: str) -> str:
    """Returns the SQLite database that a `-wal`, `-shm` or `-journal` file belongs to, or "" for
    other files.
    """
    return path.rpartition("-")[0] if path.endswith(COMPANION_ENDINGS) else ""


def holds_commits(companion: str) -> bool:
    """Tells whether a file beside an SQLite database is its write-ahead log, which has finished
    transactions.
    """
    return companion.endswith(_WAL)


def result_code_of(error: Exception) -> int:
    """Returns SQLite's primary result code, which is the lowest byte of the extended one."""
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF
