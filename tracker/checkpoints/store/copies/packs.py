"""A pack is a file with a header line, and then records, each with a head and one zstd frame.

It is never changed once it has its name. Its heads say all that the index knows of it.
"""

from __future__ import annotations

import os
import struct
from collections.abc import Iterator
from typing import NamedTuple
from zlib import crc32

from tracker.base.storage import create_private
from tracker.checkpoints.store.copies import layout

# The frame holds bytes whose SHA-256 is the record's name: a small file, or a chunk of a large one.
DATA = b"D"
# The frame holds the SHA-256 of a large file, and then the name of each of its chunks.
LIST = b"L"

SUFFIX = ".pack"
HEADER = b"ringfence pack 2\n"
# The kind, the name, the content's size, the frame's length, and the frame's CRC-32.
_HEAD = struct.Struct(">c32sQII")
HEAD_BYTES = _HEAD.size


class Record(NamedTuple):
    """This says where in which pack one content or chunk is. `start` and `length` take in its head.

    `size` is that of the unpacked content, and `kind` is DATA or LIST.
    """

    name: bytes
    kind: bytes
    size: int
    pack: str
    start: int
    length: int


def _head_of(name: bytes, kind: bytes, size: int, frame: bytes) -> bytes:
    return _HEAD.pack(kind, name, size, len(frame), crc32(frame))


def frame_of(record: Record) -> bytes:
    """Reads a record's compressed bytes from its pack, and checks them against its head.

    It raises FileNotFoundError if the pack is gone, and DamagedCopy if the record has changed.
    """
    with open(path_of(record.pack), "rb", buffering=0) as file:
        file.seek(record.start)
        found = file.read(record.length)
    frame = found[HEAD_BYTES:]
    if not found.startswith(_head_of(record.name, record.kind, record.size, frame)):
        raise layout.DamagedCopy(f"the pack {record.pack} is damaged")
    return frame


def is_intact(record: Record) -> bool:
    """Tells whether the record is still in its pack, with the right checksum."""
    try:
        frame_of(record)
    except (FileNotFoundError, layout.DamagedCopy):
        return False
    return True


def records_in(pack: str) -> Iterator[Record]:
    """Yields the records of a pack, reading only their heads. It stops at one that makes no sense."""
    with open(path_of(pack), "rb") as file:
        end, start = os.fstat(file.fileno()).st_size, len(HEADER)
        while start + HEAD_BYTES <= end:
            file.seek(start)
            kind, name, size, frame_length, _ = _HEAD.unpack(file.read(HEAD_BYTES))
            length = HEAD_BYTES + frame_length
            if kind not in (DATA, LIST) or start + length > end or size >= 2**63:
                return
            yield Record(name, kind, size, pack, start, length)
            start += length


def pack_names() -> set[str]:
    return {name.removesuffix(SUFFIX) for name in layout.names_in(layout.PACKS) if name.endswith(SUFFIX)}


def path_of(pack: str) -> str:
    return layout.path_of(layout.PACKS, pack + SUFFIX)


class Draft:
    """A draft is a pack that is being written. `records` are those that are whole."""

    def __init__(self) -> None:
        self.name = os.urandom(8).hex()
        self.records: dict[bytes, Record] = {}
        self.size = 0
        self._draft = layout.new_draft()
        self._file = create_private(self._draft.path, buffering=0)
        try:
            self._append(HEADER)
        except OSError:
            self.discard()
            raise

    def add(self, name: bytes, kind: bytes, size: int, frame: bytes) -> Record:
        """Appends a record with that compressed `frame`, and returns where it is."""
        start = self.size
        self._append(_head_of(name, kind, size, frame) + frame)
        self.records[name] = Record(name, kind, size, self.name, start, self.size - start)
        return self.records[name]

    def finish(self, *, durable: bool) -> None:
        """Closes the draft and moves it among the packs. After an error it can be called again."""
        if not self._file.closed:
            if durable:
                os.fsync(self._file.fileno())
            self._file.close()
        if not os.path.exists(path_of(self.name)):
            folder = layout.made(layout.PACKS)
            self._draft.move_to(path_of(self.name))
            if durable:
                _flush_folder(folder)

    @property
    def is_open(self) -> bool:
        return not self._file.closed

    def discard(self) -> None:
        self._file.close()
        self._draft.discard()

    def _append(self, content: bytes) -> None:
        """Writes all the bytes to the end of the file, or none, so that on a full disk the earlier records
        stay good.
        """
        left = memoryview(content)
        try:
            while left:
                left = left[self._file.write(left) :]
        except OSError:
            self._file.truncate(self.size)
            self._file.seek(self.size)
            raise
        self.size += len(content)


def _flush_folder(folder: str) -> None:
    """Writes the folder's list of names to the disk, except on Windows, which cannot open a folder.

    A new pack's name has to outlast a power cut before the plain copies go.
    """
    if os.name != "nt":
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
