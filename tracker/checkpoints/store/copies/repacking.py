"""Moves contents into packs, and out of packs that have much waste.

The new pack is on the disk and in the index before the old file goes. So a kill at any point loses nothing.
"""

from __future__ import annotations

import os
import time
from collections.abc import Container, Iterator
from contextlib import suppress

from tracker.base.removals import remove_file, remove_tree
from tracker.checkpoints.store.copies import index, layout, loose, packs
from tracker.checkpoints.store.copies.packed import PACK_BYTES, Writer
from tracker.checkpoints.store.copies.packs import Record
from tracker.checkpoints.store.copies.room import NoRoom, Room
from tracker.checkpoints.store.reading import chunks_of, open_file

_MOST_WASTE = 0.1
_SMALL_PACK_BYTES = 2**20
_MANY_SMALL_PACKS = 16
_FILES_AT_ONCE = 20_000


def pack_loose(shared: Container[str], largest: float) -> None:
    """Moves the store's plain copies into packs.

    It leaves the clones that are `shared` with the user's files, since they take no room, and those of over
    `largest` bytes.
    """
    writer = Writer(durable=True)
    packed_paths: list[str] = []
    packed_bytes = 0

    def flush_and_remove_originals() -> None:
        writer.flush()
        while packed_paths:
            with suppress(OSError):
                os.unlink(packed_paths.pop())

    try:
        for file in loose.listing():
            if file.is_clone and (file.name in shared or file.blocks > largest):
                continue
            alias = "" if loose.is_digest(file.name) else file.name
            # Each plain copy that goes makes room for the next, so only a large one has to ask the disk.
            room = Room().on_disk() if file.blocks > PACK_BYTES else float("inf")
            with suppress(FileNotFoundError, PermissionError, NoRoom), open_file(file.path) as source:
                # A damaged copy stays where it is, for `doctor --verify` to report.
                if writer.put(chunks_of(source), room, alias=alias) == file.name or alias:
                    packed_paths.append(file.path)
                    packed_bytes += file.blocks
            if packed_bytes >= PACK_BYTES or len(packed_paths) >= _FILES_AT_ONCE:
                flush_and_remove_originals()
                packed_bytes = 0
        flush_and_remove_originals()
    finally:
        writer.discard()
    loose.remove_empty_folders()


def compact(*, leaves_no_waste: bool) -> None:
    """Writes anew the packs that have much that is no longer in the index, and joins small ones."""
    index.compare_with_packs()
    sizes = {}
    for (pack,) in index.run(lambda connection: connection.execute("SELECT name FROM packs").fetchall()):
        with suppress(FileNotFoundError):
            sizes[pack] = os.path.getsize(packs.path_of(pack))
    living: dict[str, list[Record]] = {pack: [] for pack in sizes}
    index.each_record(lambda record: living.get(record.pack, []).append(record))

    most_waste = 0 if leaves_no_waste else _MOST_WASTE
    waste = {pack: sizes[pack] - len(packs.HEADER) - _length_of(living[pack]) for pack in sizes}
    due = {pack for pack, size in sizes.items() if waste[pack] > most_waste * size}
    small = {pack for pack, size in sizes.items() if size < _SMALL_PACK_BYTES}
    if len(small) >= _MANY_SMALL_PACKS:
        due |= small
    # The emptiest go first, since they free the most room for the rest.
    for group in _groups(sorted(due, key=lambda pack: _length_of(living[pack])), living):
        _rewrite(group, living)
    index.compare_with_packs()
    index.clear_free_pages()


def clear_scratch(older_than: float) -> None:
    """Removes the drafts that have not been written to for that many seconds."""
    for name in layout.names_in(*layout.SCRATCH):
        path = layout.path_of(*layout.SCRATCH, name)
        with suppress(OSError):
            if abs(time.time() - os.lstat(path).st_mtime) >= older_than:
                if os.path.isdir(path):
                    remove_tree(path)
                else:
                    remove_file(path)


def _groups(ordered: list[str], living: dict[str, list[Record]]) -> Iterator[list[str]]:
    """Splits the `ordered` packs into groups whose `living` records fill about one new pack.

    Packs with no living record are a group of their own, so that they go before anything has to be written.
    """
    group: list[str] = []
    size = 0
    for pack in ordered:
        if group and (size + _length_of(living[pack]) > PACK_BYTES or (living[pack] and not size)):
            yield group
            group, size = [], 0
        group.append(pack)
        size += _length_of(living[pack])
    if group:
        yield group


def _rewrite(group: list[str], living: dict[str, list[Record]]) -> None:
    """Copies the `living` records of a group of packs into a new pack, and deletes the old packs.

    A damaged record is left behind.
    """
    writer = Writer(durable=True)
    try:
        for pack in group:
            for record in sorted(living[pack], key=lambda record: record.start):
                with suppress(layout.DamagedCopy):
                    writer.add(record.name, record.kind, record.size, packs.frame_of(record))
        writer.flush()
    finally:
        writer.discard()
    for pack in group:
        # On Windows a reader keeps it from being removed. The next upkeep then finds it all waste.
        with suppress(OSError):
            os.unlink(packs.path_of(pack))


def _length_of(records: list[Record]) -> int:
    return sum(record.length for record in records)
