"""Tells the store's size, its limit, and how much of it one project may still take.

The size is kept in the ledger, a file to which each saver appends what it has added.
"""

from __future__ import annotations

import errno
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from guard.settings import load_settings
from tracker.base.paths import is_within, nearest_folder
from tracker.base.storage import read_record, write_atomically, write_record
from tracker.checkpoints.store.copies import layout

FORMAT = 2
DEFAULT_LIMIT = 10 * 2**30
# Once this much is waiting, upkeep starts.
WORTH_AN_UPKEEP = 2 * 2**20
_UNTOUCHED_DISK_BYTES = 256 * 2**20
_LEAST_SPARE_BYTES, _MOST_SPARE_BYTES = 192 * 1024, 16 * 2**20
# This part of the store is kept for source, and for what a call is about to destroy.
_RESERVE = 0.1

STORE_IS_FULL = "the store has no room for it"
DISK_IS_FULL = "the disk is nearly full"


class NoRoom(OSError):
    """A content does not fit in the store, or on its disk."""

    def __init__(self, reason: str = STORE_IS_FULL) -> None:
        super().__init__(errno.ENOSPC, reason)


class Usage(NamedTuple):
    """This is the store's size by its ledger, in bytes on the disk."""

    used: int
    # How much work has come up for upkeep, such as plain copies that wait to be packed.
    waiting: int


class Figures(NamedTuple):
    """The figures are what upkeep found when it last ran: the time, the bytes used, and the limit then."""

    time: float = 0
    used: int = 0
    limit: int = 0
    # For each project's folder, its share and the part of that which cannot give way to its own new work.
    shares: dict[str, list[int]] = {}  # noqa: RUF012


def usage() -> Usage:
    """Returns how many bytes the store uses, and how many of those wait for upkeep.

    Each line of the ledger has the two numbers. Their sums are the usage, so adding a line needs no lock.
    """
    used = waiting = 0
    with suppress(FileNotFoundError), open(layout.path_of(layout.LEDGER), "rb") as ledger:
        for numbers in map(bytes.split, ledger):
            if numbers and all(map(bytes.isdigit, numbers)):
                used += int(numbers[0])
                # Format 1 had one number, and all that it counted is still to be packed.
                waiting += int(numbers[-1])
    return Usage(used, waiting)


def used_bytes() -> int:
    return usage().used


def count_usage(added: int, waiting: int) -> None:
    """Adds a line to the ledger: the bytes `added` to the store, and those that are `waiting` for upkeep.

    If this fails, the next upkeep counts again.
    """
    with suppress(OSError), open(layout.path_of(layout.LEDGER), "ab") as ledger:
        ledger.write(b"%d %d\n" % (added, waiting))


def reset_usage(new: Usage) -> None:
    """Replaces the ledger by one line with the store's measured usage."""
    write_atomically(layout.path_of(layout.LEDGER), b"%d %d\n" % new, durable=False)


def figures() -> Figures | None:
    """Returns what upkeep found when it last ran, or None if that is not recorded."""
    record = read_record(layout.path_of(layout.FIGURES), time=float, used=int, limit=int, shares=dict)
    return Figures(*(record[name] for name in Figures._fields)) if record else None


def keep_figures(found: Figures) -> None:
    write_record(layout.path_of(layout.FIGURES), {"format": FORMAT} | found._asdict(), durable=False)


def store_limit() -> int:
    """Returns the bytes that the store may take: as set, or else 10 GiB or a tenth of the disk if that is
    less.

    All projects share the store, so only the user's own settings can size it.
    """
    return load_settings(None).store_size or min(DEFAULT_LIMIT, _disk()[0] // 10)


def mind_spare() -> None:
    """Keeps a file of no use while the disk has room, and deletes it once the disk is full.

    A task that has filled the disk can then still be recorded and undone.
    """
    path = layout.path_of(layout.SPARE)
    _, free = _disk()
    size = min(max(used_bytes() // 50, _LEAST_SPARE_BYTES), _MOST_SPARE_BYTES)
    with suppress(OSError):
        if free < _LEAST_SPARE_BYTES:
            layout.remove(path)
        elif free > 8 * size and not (os.path.exists(path) and os.path.getsize(path) >= size / 2):
            layout.made()
            # Zeros would take no room on a disk that compresses.
            write_atomically(path, os.urandom(size), durable=False)


def fair_level(shares: Iterable[float], total: float) -> float:
    """Returns the size to which the largest shares must shrink, so that all add up to the total.

    It is infinite if they fit as they are.
    """
    ordered = sorted(shares)
    for position, share in enumerate(ordered):
        level = total / (len(ordered) - position)
        if share > level:
            return level
        total -= share
    return float("inf")


class Room:
    """This tells how much may still be saved. It reads the store's size and limit once, when first asked."""

    def in_store(self, path: str, size: int, *, is_urgent: bool) -> float:
        """Returns how many bytes may be added to the store for the file at that path, if it needs up to
        `size`.

        That may be more than is free, up to the project's fair share, since upkeep then has older versions
        give way. Only a file that `is_urgent` may use the reserve.
        """
        reserve = 0 if is_urgent else self._limit * _RESERVE
        free = self._limit - self._used - reserve
        if free >= size or self._figures is None:
            return free
        shares = dict(self._figures.shares)
        project = max((folder for folder in shares if is_within(path, folder)), key=len, default="")
        _, fixed = shares.pop(project, (0, 0))
        level = fair_level([float("inf"), *(share for share, _ in shares.values())], self._limit)
        added_since = max(self._used - self._figures.used, 0)
        # Whatever else the project has pinned, its source must be saved.
        least = self._limit * _RESERVE if is_urgent else 0
        return max(free, max(level - fixed - reserve, least) - added_since)

    def on_disk(self) -> int:
        """Returns how many bytes may be written to the store's disk, which is never filled to its end."""
        total, free = _disk()
        return free - min(_UNTOUCHED_DISK_BYTES, total // 20)

    @cached_property
    def _limit(self) -> int:
        return store_limit()

    @cached_property
    def _used(self) -> int:
        return used_bytes()

    @cached_property
    def _figures(self) -> Figures | None:
        return figures()


def _disk() -> tuple[int, int]:
    """Returns the size of the store's disk, and what is free. A hook is spared the import of shutil."""
    folder = nearest_folder(layout.path_of(layout.PACKS))
    if sys.platform == "win32":
        from shutil import disk_usage

        total, _, free = disk_usage(folder)
        return total, free
    status = os.statvfs(folder)
    if not status.f_blocks:
        # Some network disks do not tell.
        return sys.maxsize, sys.maxsize
    return status.f_blocks * status.f_frsize, status.f_bavail * status.f_frsize
