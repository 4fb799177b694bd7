"""Counts what the store has, finds what of it is needed, and removes the rest."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Container, Iterable
from contextlib import suppress
from hashlib import sha256

from tracker.checkpoints.store.copies import index, layout, loose, packed, packs
from tracker.checkpoints.store.copies.contents import is_sound
from tracker.checkpoints.store.copies.packs import LIST, Record


class Census:
    """A census lists the store's contents with their sizes.

    Callers claim those that are needed, and the rest can go. It knows only what was there when it was made,
    so what has come since is never removed. The clones that are `shared` take no room, since the user's own
    files have the same blocks.
    """

    def __init__(self, shared: Container[str] = ()) -> None:
        self._loose = list(loose.listing())
        self._sizes: Counter[bytes] = Counter()
        self._lists: set[bytes] = set()
        self._claimed: set[bytes] = set()
        for file in self._loose:
            is_free = file.is_clone and file.name in shared
            self._sizes[bytes.fromhex(file.name)] += 0 if is_free else file.blocks
        index.each_record(self._count)

    def _count(self, record: Record) -> None:
        self._sizes[record.name] += record.length
        if record.kind == LIST:
            self._lists.add(record.name)

    def claim(self, names: Iterable[str]) -> int:
        """Marks those contents as needed. Returns the bytes of them that nothing has claimed before."""
        size = 0
        for name in map(bytes.fromhex, names):
            if name not in self._claimed:
                new = {name, *self._chunks_of(name)} - self._claimed
                self._claimed |= new
                size += sum(self._sizes[content] for content in new)
        return size

    def claim_anew(self, names: Iterable[str]) -> None:
        """Marks those contents and their chunks as needed, even if they were written or mended after the
        census.
        """
        for name in map(bytes.fromhex, names):
            if name in self._lists or name not in self._sizes:
                self._lists.add(name)
                self._claimed.update(self._chunks_of(name))
            self._claimed.add(name)

    def shares_claimed(self, name: str) -> bool:
        """Tells whether the content is claimed, or has a chunk that is."""
        key = bytes.fromhex(name)
        return key in self._claimed or not self._claimed.isdisjoint(self._chunks_of(key))

    def start_again(self) -> None:
        """Forgets all claims."""
        self._claimed = set()

    @property
    def has_unclaimed(self) -> bool:
        return not self._sizes.keys() <= self._claimed

    def remove_unclaimed(self) -> None:
        """Removes the contents that nothing has claimed.

        The caller keeps all savers out, with `leases.alone`. Whole files go first, since on a full disk the
        index cannot be written. A pack that still has a needed record stays, and its other records only leave
        the index.
        """
        dead = self._sizes.keys() - self._claimed
        for file in self._loose:
            if bytes.fromhex(file.name) in dead:
                with suppress(OSError):
                    os.unlink(file.path)
        dead_records: list[Record] = []
        needed_packs: set[str] = set()

        def sort_out(record: Record) -> None:
            if record.name in dead:
                dead_records.append(record)
            else:
                needed_packs.add(record.pack)

        index.each_record(sort_out)
        for pack in {record.pack for record in dead_records} - needed_packs:
            with suppress(OSError):
                os.unlink(packs.path_of(pack))
        index.drop_records(dead_records)

    def _chunks_of(self, name: bytes) -> Iterable[bytes]:
        """Returns the names of a large content's chunks, or none if there is no readable list."""
        record = index.find(name) if name in self._lists else None
        try:
            return packed.chunks_in(record) if record and record.kind == LIST else ()
        except (FileNotFoundError, layout.DamagedCopy):
            return ()


class Inspection:
    """An inspection checks the whole store, and reads each chunk once. `total` is the bytes to read."""

    def __init__(self) -> None:
        self._loose = list(loose.listing())
        self._records: list[Record] = []
        index.each_record(self._records.append)
        self.total = sum(file.blocks for file in self._loose) + sum(record.length for record in self._records)
        # The contents that can be had, and those that are there but wrong.
        self.sound: set[str] = set()
        self.damaged: set[str] = set()

    def read_all(self, advance: Callable[[int], object]) -> None:
        """Reads every content, and sorts its name into `sound` or `damaged`.

        `advance` is told of the bytes read. What is damaged is taken out of the store, so that a file which
        still has the content is saved anew.
        """
        bad, lists = [], []
        for record in sorted(self._records, key=lambda record: (record.pack, record.start)):
            if not _is_right(record):
                bad.append(record)
            elif record.kind == LIST:
                lists.append(record)
            else:
                self.sound.add(record.name.hex())
            advance(record.length)
        for record in lists:
            if all(chunk.hex() in self.sound for chunk in packed.chunks_in(record)):
                self.sound.add(record.name.hex())
            else:
                bad.append(record)
        index.drop_records(bad)
        self.damaged.update(record.name.hex() for record in bad)
        for file in self._loose:
            if is_sound(file.name):
                self.sound.add(file.name)
            elif os.access(file.path, os.R_OK):
                self.damaged.add(file.name)
                layout.remove(file.path)
            advance(file.blocks)
        self.damaged -= self.sound


def _is_right(record: Record) -> bool:
    """Tells whether a pack's record can be unpacked and, if it holds data, has the digest that names it."""
    try:
        content = packed.content_of(record)
    except (FileNotFoundError, layout.DamagedCopy):
        return False
    return record.kind == LIST or sha256(content).digest() == record.name


def measure(shared: Container[str] = ()) -> int:
    """Returns the bytes that the whole store takes on disk, records and folders included.

    Hard links and the clones that are `shared` with the user's files count as nothing.
    """
    total, clones = 0, layout.path_of(layout.CLONES)
    for folder, _, names in os.walk(layout.path_of()):
        for name in (os.curdir, *names):
            with suppress(FileNotFoundError):
                status = os.lstat(os.path.join(folder, name))
                is_link = name != os.curdir and status.st_nlink > 1
                if not (is_link or (folder == clones and name in shared)):
                    total += layout.blocks_of(status)
    return total
