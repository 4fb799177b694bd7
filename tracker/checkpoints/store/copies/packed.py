"""Writes and reads contents in packs.

A large one is cut where its own bytes say, so versions share most chunks.
"""

from __future__ import annotations

import io
import threading
import time
from collections.abc import Iterable, Iterator
from hashlib import sha256
from itertools import chain
from typing import TYPE_CHECKING, BinaryIO

import zstandard

from tracker.checkpoints.store.copies import index, layout, packs
from tracker.checkpoints.store.copies.packs import DATA, LIST, Record
from tracker.checkpoints.store.copies.room import NoRoom

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

# A change to one row of a database costs a few chunks, so they are far smaller than a backup program's.
_AVERAGE_CHUNK_BYTES = 64 * 1024
_LARGEST_CHUNK_BYTES = 256 * 1024
_LEVEL = 3
# Collection writes a pack anew to free a part of it, so a pack stays small.
PACK_BYTES = 16 * 2**20
_PACK_RECORDS = 20_000
_NAME_BYTES = 32


class Writer:
    """A writer compresses contents into packs. Others can read them once it has been flushed."""

    def __init__(self, *, durable: bool) -> None:
        # The bytes that it has written.
        self.added = 0
        self._durable = durable
        self._draft: packs.Draft | None = None
        self._compressor = zstandard.ZstdCompressor(level=_LEVEL)
        self._most_added = float("inf")

    def put(self, blocks: Iterable[bytes], room: float = float("inf"), *, alias: str = "") -> str:
        """Packs the content that `blocks` make up, and returns its digest.

        It is stored under that or the `alias`. A large content is cut into chunks, of which only the new ones
        are written. It raises NoRoom rather than add more than `room` bytes. The chunks so far then stay
        until upkeep, which an `Estimate` can avoid.
        """
        self._most_added = self.added + room
        blocks, start = iter(blocks), b""
        while len(start) <= _LARGEST_CHUNK_BYTES and (block := next(blocks, b"")):
            start += block
        if len(start) <= _LARGEST_CHUNK_BYTES and not alias:
            return self._put_data(start).hex()

        from pyfastcdc import FastCDC

        source, names = _HashedBlocks(chain([start], blocks)), bytearray()
        for chunk in FastCDC(_AVERAGE_CHUNK_BYTES, max_size=_LARGEST_CHUNK_BYTES).cut_stream(source):
            names += self._put_data(chunk.data)
        digest = source.hash.digest()
        name = bytes.fromhex(alias) if alias else digest
        frame = self._compressor.compress(digest + names)
        if not self._has_frame(name, frame):
            self.add(name, LIST, source.size, frame)
        return digest.hex()

    def add(self, name: bytes, kind: bytes, size: int, frame: bytes) -> None:
        """Appends one record with a compressed `frame` to the pack being written, and begins a new pack if
        that is full.

        It raises NoRoom if the frame does not fit in the room that was granted.
        """
        if self.added + len(frame) > self._most_added:
            raise NoRoom
        draft = self._draft
        if draft and (draft.size >= PACK_BYTES or len(draft.records) >= _PACK_RECORDS or not draft.is_open):
            self.flush()
        if self._draft is None:
            self._draft = packs.Draft()
            self.added += layout.BLOCK_BYTES
        self.added += self._draft.add(name, kind, size, frame).length

    def flush(self) -> None:
        """Finishes the pack being written, and enters it in the index.

        After an error the records are still pending, so that the next flush tries again.
        """
        if self._draft and self._draft.records:
            self._draft.finish(durable=self._durable)
            index.add_pack(self._draft.name, self._draft.records.values())
        self.discard()

    def discard(self) -> None:
        """Drops the pack being written, with any records that were not flushed."""
        if self._draft:
            self._draft.discard()
        self._draft = None

    def _is_pending(self, name: bytes) -> bool:
        return self._draft is not None and name in self._draft.records

    def _put_data(self, content: bytes | memoryview) -> bytes:
        """Packs a small content or a chunk, unless the store has it intact, and returns its SHA-256."""
        name = sha256(content).digest()
        if self._is_pending(name):
            return name
        known = index.find(name)
        if known is None or not packs.is_intact(known):
            self.add(name, DATA, len(content), self._compressor.compress(content))
        return name

    def _has_frame(self, name: bytes, frame: bytes) -> bool:
        """Tells whether a record of that name is about to be written, or is in a pack with exactly this
        frame.
        """
        if self._is_pending(name):
            return True
        known = index.find(name)
        try:
            return known is not None and packs.frame_of(known) == frame
        except (FileNotFoundError, layout.DamagedCopy):
            return False


class Estimate(Writer):
    """An estimate is a writer that only counts what it would add, and writes nothing."""

    def __init__(self) -> None:
        super().__init__(durable=False)
        self._names: set[bytes] = set()

    def add(self, name: bytes, kind: bytes, size: int, frame: bytes) -> None:
        self._names.add(name)
        self.added += packs.HEAD_BYTES + len(frame)
        if self.added > self._most_added:
            raise NoRoom

    def _is_pending(self, name: bytes) -> bool:
        return name in self._names


class _HashedBlocks:
    """This stream reads from blocks, and keeps their hash and size.

    Another thread fetches and hashes the next block, while the reader cuts this one up.
    """

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self.size = 0
        self.hash = sha256()
        self._blocks = blocks
        self._left = memoryview(b"")
        self._next: bytes | Exception = b""
        self._fetching = self._start_fetching()

    def readinto(self, buffer: memoryview) -> int:
        """Fills the buffer from the current block, and returns the number of bytes, which is 0 at the end.

        It raises any error that the other thread met in fetching the block.
        """
        if not self._left:
            self._fetching.join()
            if isinstance(self._next, Exception):
                raise self._next
            self._left = memoryview(self._next)
            if self._left:
                self._fetching = self._start_fetching()
        count = min(len(buffer), len(self._left))
        buffer[:count] = self._left[:count]
        self._left = self._left[count:]
        return count

    def _start_fetching(self) -> threading.Thread:
        thread = threading.Thread(target=self._fetch)
        thread.start()
        return thread

    def _fetch(self) -> None:
        """Gets and hashes the next block. It leaves that, or the error, in `_next` for the reading thread."""
        try:
            self._next = block = next(self._blocks, b"")
        except Exception as error:
            self._next = error
        else:
            self.hash.update(block)
            self.size += len(block)


def find(name: str) -> Record:
    """Returns the record of that packed content. It raises FileNotFoundError if no pack has it."""
    try:
        return _find(bytes.fromhex(name))
    except ValueError:
        raise FileNotFoundError(f"{name} names no copy") from None


def open_packed(name: str) -> BinaryIO:
    """Returns a stream of the packed content of that name. A large one is unpacked chunk by chunk."""
    record = find(name)
    if record.kind == DATA:
        return io.BytesIO(content_of(record))
    return io.BufferedReader(_ChunkReader(record), _LARGEST_CHUNK_BYTES)


def digest_in(record: Record) -> str:
    """Returns the SHA-256 of the content that a record stands for. A list of chunks starts with it."""
    return (record.name if record.kind == DATA else content_of(record)[:_NAME_BYTES]).hex()


def chunks_in(record: Record) -> Iterator[bytes]:
    """Returns the names of the chunks of a large content, in order, given the record that lists them."""
    names = content_of(record)
    return (names[offset : offset + _NAME_BYTES] for offset in range(_NAME_BYTES, len(names), _NAME_BYTES))


def is_intact(name: str, deadline: float) -> bool:
    """Checks the checksums of a packed content until the deadline, without unpacking it.

    It returns True, or raises OSError if a part is missing or damaged.
    """
    record = find(name)
    chunks = chunks_in(record) if record.kind == LIST else (record.name,)
    for chunk in chunks:
        if time.monotonic() > deadline:
            break
        _frame_of(_find(chunk))
    return True


def content_of(record: Record) -> bytes:
    """Returns the unpacked bytes of one record. It raises DamagedCopy if they cannot be unpacked."""
    try:
        return zstandard.decompress(_frame_of(record))
    except zstandard.ZstdError as error:
        raise layout.DamagedCopy(f"the pack {record.pack} is damaged") from error


def _find(name: bytes) -> Record:
    record = index.find_anywhere(name)
    if record is None:
        raise FileNotFoundError(f"the store has no {name.hex()}")
    return record


def _frame_of(record: Record) -> bytes:
    """Returns a record's compressed bytes, even if its pack has been replaced since it was looked up."""
    try:
        return packs.frame_of(record)
    except FileNotFoundError:
        # Upkeep has just moved it to another pack.
        index.compare_with_packs()
        return packs.frame_of(_find(record.name))


class _ChunkReader(io.RawIOBase):
    """This stream reads a large content with one chunk in memory. To seek backwards, it starts again."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self._position = 0
        self._rewind()

    def _rewind(self) -> None:
        self._names = chunks_in(self._record)
        # The chunk at hand, and where in the content it starts.
        self._chunk, self._start = memoryview(b""), 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origins = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._record.size}
        self._position = origins[whence] + offset
        if self._position < self._start:
            self._rewind()
        return self._position

    def readinto(self, buffer: WriteableBuffer) -> int:
        """Fills the buffer from the chunk at the current position, and returns the number of bytes, or 0 at
        the end.
        """
        while self._position >= self._start + len(self._chunk):
            if (name := next(self._names, None)) is None:
                return 0
            next_chunk = memoryview(content_of(_find(name)))
            self._start += len(self._chunk)
            self._chunk = next_chunk
        target = memoryview(buffer)
        piece = self._chunk[self._position - self._start :][: len(target)]
        target[: len(piece)] = piece
        self._position += len(piece)
        return len(piece)
