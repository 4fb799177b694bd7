"""Puts contents in the store: a few small ones as plain files, a large one as a clone, the rest in packs."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from hashlib import sha256
from itertools import chain
from typing import TYPE_CHECKING, BinaryIO, Self

from tracker.base.storage import create_private
from tracker.checkpoints.store.copies import layout, leases, loose
from tracker.checkpoints.store.copies.room import NoRoom, count_usage
from tracker.checkpoints.store.reading import chunks_of

if TYPE_CHECKING:
    from tracker.checkpoints.store.copies.packed import Writer

SMALL_BYTES = 2**20
# Past this many small files, a pack is quicker than a file for each, even with its imports.
_FEW_FILES = 50
_FEW_BYTES = 4 * 2**20
# No disk gets a file read and packed faster. What could not be done in time at this speed is not begun.
_BYTES_A_SECOND = 400 * 2**20
# Several contents may wait for one upkeep, so each may take only this part of the room unpacked.
_UNPACKED_SHARE = 0.1
_UNLIMITED = float("inf")


class Batch:
    """A batch puts contents in the store, and counts the room that they take.

    Each can be read at once, or if the batch is `in_bulk`, once it has been closed.
    """

    def __init__(self, *, in_bulk: bool = False, durable: bool = False) -> None:
        self._in_bulk = in_bulk
        self._durable = durable
        self._writer: Writer | None = None
        self._plain_files = self._plain_bytes = self._cloned_bytes = 0
        # This lock keeps upkeep away. Once it is released, only a lease protects the names that were put.
        self._slot: ExitStack | None = None
        self._names: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def added(self) -> int:
        """Returns the bytes written that the ledger does not have yet.

        A clone takes none while its original is there.
        """
        return self._plain_bytes + (self._writer.added if self._writer else 0)

    def close(self) -> None:
        """Enters all that was put in the index, and its size in the ledger.

        The batch can be used again afterwards.
        """
        try:
            self._flush_and_release()
        finally:
            if self.added or self._cloned_bytes:
                count_usage(self.added, self._plain_bytes + self._cloned_bytes)
            self._writer = None
            self._plain_files = self._plain_bytes = self._cloned_bytes = 0

    def put_clone(self, source: BinaryIO, deadline: float = _UNLIMITED) -> str | None:
        """Saves a file as a clone that shares its blocks, and returns the copy's name.

        It returns None if the file is small, or if its file system cannot clone it into the store.
        """
        size = os.fstat(source.fileno()).st_size
        if size <= SMALL_BYTES:
            return None
        self._keep_upkeep_away()
        name = None
        try:
            name = loose.put_clone(source, deadline, durable=self._durable)
        finally:
            self._note_put(name)
        if name:
            self._cloned_bytes += size
        return name

    def put_file(self, source: BinaryIO, deadline: float = _UNLIMITED, room: float = _UNLIMITED) -> str:
        """Copies an open file into the store, and returns the copy's name.

        It raises TimeoutError if that would last past the deadline, and NoRoom if it would add over `room`
        bytes.
        """
        size = os.fstat(source.fileno()).st_size
        if time.monotonic() + size / _BYTES_A_SECOND > deadline:
            raise TimeoutError
        if size > max(room, SMALL_BYTES):
            from tracker.checkpoints.store.copies.packed import Estimate

            # A dry run comes first, since half a file would fill the store for nothing.
            Estimate().put(chunks_of(source, deadline), room)
            source.seek(0)
        return self.put_chunks(chunks_of(source, deadline), room)

    def put_chunks(self, chunks: Iterable[bytes], room: float = _UNLIMITED) -> str:
        """Stores a content that can be read only once, and returns its name.

        A small one becomes a plain file, and a large one or one of many goes into a pack. If the chunks end
        in an error, it gets no name.
        """
        chunks, start = iter(chunks), b""
        while len(start) <= SMALL_BYTES and (chunk := next(chunks, b"")):
            start += chunk
        self._keep_upkeep_away()
        name = None
        try:
            is_one_of_many = self._plain_files >= _FEW_FILES or self._plain_bytes >= _FEW_BYTES
            if len(start) > SMALL_BYTES or (self._in_bulk and is_one_of_many):
                name = self._pack_writer().put(chain([start], chunks), room)
            else:
                name = self._put_plain(start, room)
        finally:
            self._note_put(name)
        return name

    def put_in_haste(self, chunks: Iterable[bytes], room: float) -> str:
        """Stores a content as a plain file, which upkeep packs later, and returns its name.

        One that turns out to take much of the `room` is packed at once, as `put_chunks` does it.
        """
        chunks, digest, size = iter(chunks), sha256(), 0
        with layout.new_draft() as draft:
            with create_private(draft.path) as file:
                for chunk in chunks:
                    file.write(chunk)
                    if self._durable:
                        _start_writing_out(file.fileno(), size, len(chunk))
                    digest.update(chunk)
                    size += len(chunk)
                    if size > room * _UNPACKED_SHARE:
                        break
                if self._durable:
                    file.flush()
                    os.fsync(file.fileno())
            if size > room * _UNPACKED_SHARE:
                with open(draft.path, "rb") as start:
                    packed_name = self.put_chunks(chain(chunks_of(start), chunks), room)
                draft.discard()
                return packed_name
            self._keep_upkeep_away()
            name = digest.hexdigest()
            try:
                is_new = not loose.has(name)
                loose.put_draft(name, draft)
                if is_new:
                    self._plain_bytes += layout.in_blocks(size)
            finally:
                self._note_put(name)
        return name

    def _put_plain(self, content: bytes, room: float) -> str:
        """Stores the bytes as a plain file, unless there is a sound one already, and returns their name.

        A pack may have the content too. To ask would cost more than the copy, which upkeep then drops.
        """
        name, blocks = sha256(content).hexdigest(), layout.in_blocks(len(content))
        if not loose.has_bytes(name, content):
            if blocks > room:
                raise NoRoom
            loose.put_bytes(name, content, durable=self._durable)
            self._plain_files += 1
            self._plain_bytes += blocks
        return name

    def _pack_writer(self) -> Writer:
        if self._writer is None:
            from tracker.checkpoints.store.copies.packed import Writer

            self._writer = Writer(durable=self._durable)
        return self._writer

    def _keep_upkeep_away(self) -> None:
        """Takes a lock that keeps upkeep from removing contents, unless this batch or thread has one."""
        if self._slot is None and not leases.is_in_use():
            self._slot = leases.holding_a_slot()

    def _note_put(self, name: str | None) -> None:
        """Notes that `name` was put, or None if that failed. A batch that is not in bulk is then flushed."""
        if name and self._slot is not None:
            self._names.append(name)
        if not self._in_bulk:
            self._flush_and_release()

    def _flush_and_release(self) -> None:
        """Finishes the pack being written, and releases the lock that keeps upkeep away.

        The names that were put get a lease, which protects them until a record refers to them.
        """
        slot, self._slot = self._slot, None
        names, self._names = self._names, []
        with slot or ExitStack():
            if self._writer:
                try:
                    self._writer.flush()
                finally:
                    self._writer.discard()
            if names:
                leases.lease(names)


def put(source: BinaryIO) -> str:
    """Stores one stream, whatever its size, and returns its digest.

    To mind the store's limits, use a `Saver`.
    """
    with Batch() as batch:
        return batch.put_chunks(chunks_of(source))


def _start_writing_out(descriptor: int, offset: int, length: int) -> None:
    """Has Linux begin to write those bytes of a file to the disk, so that a later fsync has little to wait
    for.
    """
    if sys.platform == "linux":
        with suppress(OSError):
            os.posix_fadvise(descriptor, offset, length, os.POSIX_FADV_DONTNEED)
