"""Tells whether two versions of a file are the same, be they on the disk, in the store or in git."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Iterable
from typing import BinaryIO

from tracker.base.database_files import starts_as_database
from tracker.base.files import FILE, LINK, FileState, is_untouched, look
from tracker.checkpoints.store import copies
from tracker.checkpoints.store.reading import chunks_of, database_at, digest_of, is_database, open_file

# A file past this size is not read into memory, nor read at all where its size tells.
_LARGE_BYTES = 100 * 2**20
# How much of two texts is read to tell whether one was made from the other.
_COMPARED_BYTES = 64 * 2**10


def is_same(one: FileState, other: FileState) -> bool:
    """Tells whether two states are known to have the same content and mode.

    Either may be known by its copy in the store, by git's blob, or only by its stamp.
    """
    if one.kind != other.kind:
        return False
    if other.blob and not one.blob:
        one, other = other, one
    if one.blob and not other.blob and not (one.stamp and is_untouched(one, other)):
        if one.kind == LINK:
            target = os.fsencode(other.target)
            return _blob_id([target], len(target), like=one.blob) == one.blob
        # git knows only the owner's right to execute.
        is_same_mode = not (one.mode ^ other.mode) & (0o7777 if one.stamp else 0o100)
        return is_same_mode and bool(other.copy) and is_copy_of_blob(other.copy, one.blob)
    if (one.copy and other.copy) or (one.blob and other.blob):
        return (one.copy, one.blob, one.mode) == (other.copy, other.blob, other.mode)
    return is_untouched(one, other)


def is_still(path: str, state: FileState) -> bool:
    """Tells whether the path is in that state now.

    It reads the file if the stamp does not tell, and saves nothing.
    """
    now = look(path)
    if is_untouched(state, now):
        return True
    if state.kind != FILE or now.kind != FILE:
        return is_same(state, now)
    if state.blob and not state.copy:
        return not (state.mode ^ now.mode) & 0o100 and is_blob(path, state.blob)
    if not state.copy or state.mode != now.mode:
        return False
    try:
        if now.size > _LARGE_BYTES and not now.has_companion and copies.size_of(state.copy) != now.size:
            return False
        if is_database(path):
            from tracker.checkpoints.store.databases.protocol import Version

            return database_at(path).is_still(Version(state.copy))
        return digest_of(path) == copies.digest_of_copy(state.copy)
    except OSError:
        return False


def is_blob(path: str, blob: str, *, or_with_lf: bool = False) -> bool:
    """Tells whether git would give the file that id, with no filter or else with its line ends converted."""
    try:
        return _has_blob_id(lambda: open_file(path), look(path).size, blob, or_with_lf)
    except OSError:
        return False


def is_copy_of_blob(digest: str, blob: str, *, or_with_lf: bool = False) -> bool:
    """Tells whether git would give the store's copy that id, as it is or, if allowed, with CRLF turned into
    LF.
    """
    try:
        return _has_blob_id(lambda: copies.open_copy(digest), copies.size_of(digest), blob, or_with_lf)
    except OSError:
        return False


def is_saved_database(digest: str) -> bool:
    """Tells whether the copy is a database file. An empty digest names no copy."""
    try:
        with copies.open_copy(digest) as copy:
            return starts_as_database(copy)
    except OSError:
        return False


def lines_of(state: FileState) -> frozenset[bytes]:
    """Returns the lines at the start of the copy, without blank ones. A version with no copy has none."""
    try:
        with copies.open_copy(state.copy) as copy:
            return frozenset(filter(None, map(bytes.strip, copy.read(_COMPARED_BYTES).splitlines())))
    except OSError:
        return frozenset()


def shares_most(old: frozenset[bytes], new: frozenset[bytes]) -> bool:
    """Tells whether more than half of the old lines are among the new ones."""
    return 2 * len(old & new) > len(old)


def _has_blob_id(open_content: Callable[[], BinaryIO], size: int, blob: str, or_with_lf: bool) -> bool:
    """Tells whether a content of that size has git's id `blob`, as it is or, if allowed, with CRLF turned
    into LF.
    """
    with open_content() as stream:
        if _blob_id(chunks_of(stream), size, like=blob) == blob:
            return True
    if not or_with_lf or size > _LARGE_BYTES:
        return False
    with open_content() as stream:
        converted = stream.read().replace(b"\r\n", b"\n")
    return _blob_id([converted], len(converted), like=blob) == blob


def _blob_id(chunks: Iterable[bytes], size: int, *, like: str) -> str:
    """Returns the id that git would give to a file with that content and size.

    A repository names its objects by SHA-1 or by SHA-256. The length of the id `like` tells which.
    """
    digest = hashlib.new("sha1" if len(like) == 40 else "sha256", b"blob %d\0" % size, usedforsecurity=False)
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()
