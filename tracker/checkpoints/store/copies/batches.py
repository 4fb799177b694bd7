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
    """Puts many contents. Each can be read at once, or if it is `in_bulk`, once the batch has been closed."""

    def __init__(self, *, in_bulk: bool = False, durable: bool = False) -> None:
        self._in_bulk = in_bulk
        self._durable = durable
        self._writer: Writer | None = None
        self._plain_files = self._plain_bytes = self._cloned_bytes = 0
        # While it holds a slot of its own, these are the names that will need a lease.
        self._slot: ExitStack | None = None
        self._names: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def added(self) -> int:
        """The bytes that the ledger does not have yet. A clone takes none while its original is there."""
        return self._plain_bytes + (self._writer.added if self._writer else 0)

    def close(self) -> None:
        """Enters all in the index and in the ledger. It can be used again afterwards."""
        try:
            self._let_go()
        finally:
            if self.added or self._cloned_bytes:
                count_usage(self.added, self._plain_bytes + self._cloned_bytes)
            self._writer = None
            self._plain_files = self._plain_bytes = self._cloned_bytes = 0

    def put_clone(self, source: BinaryIO, deadline: float = _UNLIMITED) -> str | None:
        """Returns None if the file is small, or if its file system cannot clone it into the store."""
        size = os.fstat(source.fileno()).st_size
        if size <= SMALL_BYTES:
            return None
        self._hold()
        name = None
        try:
            name = loose.put_clone(source, deadline, durable=self._durable)
        finally:
            self._note(name)
        if name:
            self._cloned_bytes += size
        return name

    def put_file(self, source: BinaryIO, deadline: float = _UNLIMITED, room: float = _UNLIMITED) -> str:
        """Past the deadline it raises TimeoutError, and past the room NoRoom."""
        size = os.fstat(source.fileno()).st_size
        if time.monotonic() + size / _BYTES_A_SECOND > deadline:
            raise TimeoutError
        if size > max(room, SMALL_BYTES):
            from tracker.checkpoints.store.copies.packed import Estimate

            # Half a file would fill the store for nothing.
            Estimate().put(chunks_of(source, deadline), room)
            source.seek(0)
        return self.put_chunks(chunks_of(source, deadline), room)

    def put_chunks(self, chunks: Iterable[bytes], room: float = _UNLIMITED) -> str:
        """Stores a content that can be read only once. If the chunks end in an error, it gets no name."""
        chunks, start = iter(chunks), b""
        while len(start) <= SMALL_BYTES and (chunk := next(chunks, b"")):
            start += chunk
        self._hold()
        name = None
        try:
            is_one_of_many = self._plain_files >= _FEW_FILES or self._plain_bytes >= _FEW_BYTES
            if len(start) > SMALL_BYTES or (self._in_bulk and is_one_of_many):
                name = self._packs().put(chain([start], chunks), room)
            else:
                name = self._put_plain(start, room)
        finally:
            self._note(name)
        return name

    def put_in_haste(self, chunks: Iterable[bytes], room: float) -> str:
        """Do as `put_chunks`, but leave the packing to upkeep if the content takes little of the room."""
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
            self._hold()
            name = digest.hexdigest()
            try:
                is_new = not loose.has(name)
                loose.put_draft(name, draft)
                if is_new:
                    self._plain_bytes += layout.in_blocks(size)
            finally:
                self._note(name)
        return name

    def _put_plain(self, content: bytes, room: float) -> str:
        """A pack may have the content already. To ask would cost more than the copy, which upkeep drops."""
        name, blocks = sha256(content).hexdigest(), layout.in_blocks(len(content))
        if not loose.has_bytes(name, content):
            if blocks > room:
                raise NoRoom
            loose.put_bytes(name, content, durable=self._durable)
            self._plain_files += 1
            self._plain_bytes += blocks
        return name

    def _packs(self) -> Writer:
        if self._writer is None:
            from tracker.checkpoints.store.copies.packed import Writer

            self._writer = Writer(durable=self._durable)
        return self._writer

    def _hold(self) -> None:
        if self._slot is None and not leases.is_in_use():
            self._slot = leases.holding_a_slot()

    def _note(self, name: str | None) -> None:
        if name and self._slot is not None:
            self._names.append(name)
        if not self._in_bulk:
            self._let_go()

    def _let_go(self) -> None:
        slot, names, self._slot, self._names = self._slot, self._names, None, []
        with slot or ExitStack():
            if self._writer:
                try:
                    self._writer.flush()
                finally:
                    self._writer.discard()
            if names:
                leases.lease(names)


def put(source: BinaryIO) -> str:
    """Stores one stream, whatever its size, and returns its digest. A `Saver` minds the limits."""
    with Batch() as batch:
        return batch.put_chunks(chunks_of(source))


def _start_writing_out(descriptor: int, offset: int, length: int) -> None:
    """On this advice Linux begins to write those bytes to the disk, so the fsync has little to wait for."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.posix_fadvise(descriptor, offset, length, os.POSIX_FADV_DONTNEED)
