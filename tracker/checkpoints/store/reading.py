"""Reads the files that are to be saved, or to be compared with what was saved."""

from __future__ import annotations

import hashlib
import os
import time
from collections.abc import Callable, Iterator
from io import BufferedReader
from typing import TYPE_CHECKING, BinaryIO
from zlib import crc32

from tracker.base.cloud import check_on_disk
from tracker.base.database_files import starts_as_database
from tracker.base.modes import despite_modes

if TYPE_CHECKING:
    from tracker.checkpoints.store.databases.sqlite import Sqlite

_CHUNK_BYTES = 1024 * 1024
_FIRST_CHUNK_BYTES = 64 * 1024
_END_BYTES = 4096


def open_file(path: str) -> BufferedReader:
    """Opens a file for reading, even if its own mode forbids that.

    It neither follows a link, nor waits on a pipe that has taken the file's place, nor starts a download.
    """
    check_on_disk(path)
    extra = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
    handle = despite_modes(lambda name: os.open(name, os.O_RDONLY | extra), path, 0o400)
    return open(path, "rb", opener=lambda *_: handle)


def chunks_of(stream: BinaryIO, deadline: float = float("inf")) -> Iterator[bytes]:
    """Yields the rest of the stream. It raises TimeoutError if a long stream lasts past the deadline."""
    # Most files are small, and a large buffer for each would cost more than reading it.
    size = _FIRST_CHUNK_BYTES
    while chunk := stream.read(size):
        yield chunk
        if len(chunk) == size:
            if time.monotonic() > deadline:
                raise TimeoutError
            size = _CHUNK_BYTES


def digest_of_stream(stream: BinaryIO, deadline: float = float("inf")) -> str:
    digest = hashlib.sha256()
    for chunk in chunks_of(stream, deadline):
        digest.update(chunk)
    return digest.hexdigest()


def digest_of(path: str) -> str:
    """Returns the file's SHA-256, or empty text if it cannot be read."""
    try:
        with open_file(path) as file:
            return digest_of_stream(file)
    except OSError:
        return ""


def ends_of(path: str, size: int) -> int:
    """Returns a checksum of both ends of the file's first `size` bytes, or 0 if it cannot be read.

    An append leaves it as it is.
    """
    try:
        with open_file(path) as file:
            first = file.read(min(size, _END_BYTES))
            file.seek(max(size - _END_BYTES, 0))
            return crc32(first + file.read(min(size, _END_BYTES)), 1)
    except OSError:
        return 0


def is_database(path: str) -> bool:
    """Tells whether the file can be read, and starts as an SQLite database does."""
    try:
        with open_file(path) as file:
            return starts_as_database(file)
    except OSError:
        return False


def database_at(path: str, keep: Callable[[BinaryIO], str] | None = None) -> Sqlite:
    """Returns the object that saves and restores the SQLite file at `path`.

    `keep` is how it stores a content. Its library loads late, since a hook seldom needs it.
    """
    from tracker.checkpoints.store.databases.sqlite import Sqlite

    return Sqlite(path, keep)
