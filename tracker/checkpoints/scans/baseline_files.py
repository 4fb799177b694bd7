"""Keeps a baseline on disk as a small index, and a large file of states that is only appended to.

A call changes a few folders among thousands, so it writes the index and the states of those few.
"""

from __future__ import annotations

import mmap
import os
from contextlib import suppress
from typing import Any, NamedTuple
from zlib import adler32

from tracker.base.removals import remove_file
from tracker.base.storage import write_atomically
from tracker.checkpoints.scans.packed_files import read_packed, write_packed
from tracker.checkpoints.scans.scan import NO_OUTLINE, Outline

_HEADER = b"ringfence baseline 2\n"
_FIRST_HEADER = b"ringfence baseline 1\n"


class Folder(NamedTuple):
    """This is a baseline's record of one folder."""

    outline: Outline
    # The size of its files that have a copy.
    saved_bytes: int
    has_links: bool
    # The state of each of its entries, as marshal writes them.
    packed: bytes | memoryview
    # Where those are in the file of states, or None if they are not in it yet.
    start: int | None = None


class StatesFile(NamedTuple):
    """Describes the file of states that an index relies on.

    `turn` says which of its two names is in use, and `checksum` is that of its first `length` bytes.
    """

    turn: int = 0
    length: int = 0
    checksum: int = adler32(b"")


def read(path: str) -> tuple[dict[str, Any], dict[str, Folder], StatesFile] | None:
    """Returns the baseline's own fields, its folders and its file of states, or None if it is damaged."""
    if (index := read_packed(path, _HEADER)) is None:
        return _read_first_version(path)
    fields, rows, description = index[:3]
    states_file = StatesFile(*description)
    try:
        states = _content_of(_states_path(path, states_file))[: states_file.length]
    except (OSError, ValueError):
        return None
    if adler32(states) != states_file.checksum:
        return None
    folders = {
        folder: Folder._make((Outline._make(outline), saved_bytes, has_links, states[start:end], start))
        for folder, outline, saved_bytes, has_links, start, end in rows
    }
    return fields, folders, states_file


def _content_of(path: str) -> memoryview:
    """Returns a file's bytes. To map it is quicker than to read it, but Windows could then not remove it."""
    with open(path, "rb") as file:
        if os.name == "nt" or not os.fstat(file.fileno()).st_size:
            return memoryview(file.read())
        return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def _read_first_version(path: str) -> tuple[dict[str, Any], dict[str, Folder], StatesFile] | None:
    """Reads a baseline of version 1, and returns what `read` does.

    That version has no outlines, so the next scan reads each folder closely. The copies are kept.
    """
    if (parts := read_packed(path, _FIRST_HEADER)) is None:
        return None
    fields = dict(zip(("scope", "tops", "left_out", "unsaved", "patterns"), parts, strict=False))
    folders = {
        folder: Folder(NO_OUTLINE, size, True, packed) for folder, (_, size, packed) in parts[-1].items()
    }
    return fields, folders, StatesFile()


def write(path: str, fields: dict[str, Any], folders: dict[str, Folder], earlier: StatesFile) -> None:
    """Writes a baseline: it appends the states of changed folders, and then replaces the index at `path`.

    The `earlier` file of states is replaced if it is missing or more than half waste. The index goes last, so
    a write that is cut short leaves the baseline as it was.
    """
    in_use = sum(len(folder.packed) for folder in folders.values())
    can_append = 0 < earlier.length <= 2 * in_use and os.path.exists(_states_path(path, earlier))
    starts_anew = not can_append
    states_file = StatesFile(1 - earlier.turn) if starts_anew else earlier
    rows, added, length = [], [], states_file.length
    for name, folder in folders.items():
        start = folder.start
        if starts_anew or start is None:
            start = length
            length += len(folder.packed)
            added.append(folder.packed)
        end = start + len(folder.packed)
        rows.append((name, tuple(folder.outline), folder.saved_bytes, folder.has_links, start, end))
    content = b"".join(added)
    if starts_anew:
        write_atomically(_states_path(path, states_file), content, durable=False)
    else:
        with open(_states_path(path, states_file), "r+b") as file:
            file.seek(states_file.length)
            file.write(content)
    checksum = adler32(content, states_file.checksum)
    write_packed(path, _HEADER, (fields, rows, (states_file.turn, length, checksum)))
    if starts_anew:
        with suppress(FileNotFoundError):
            remove_file(_states_path(path, earlier))


def renew(path: str, states_file: StatesFile) -> bool:
    """Sets the time of a baseline's two files to now, and returns False if either is missing.

    A baseline's age says whether its project is still in use.
    """
    try:
        os.utime(path)
        os.utime(_states_path(path, states_file))
    except FileNotFoundError:
        return False
    return True


def _states_path(index_path: str, states_file: StatesFile) -> str:
    return f"{index_path}.states-{states_file.turn}"
