"""Puts a dump in the store, within the room that the store has and the time that a call may wait."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from tracker.checkpoints.store import copies
from tracker.checkpoints.store.databases.protocol import TooLarge, Unreachable

# No server gives its rows faster than this. What could not be done in time at that speed is not begun.
_BYTES_A_SECOND = 500 * 10**6
# After this long, the pace of a dump says how long the rest will take.
_TRIAL_SECONDS = 1.0


class Extent(NamedTuple):
    """An extent is a server's own estimate of a database's bytes and rows."""

    size: int
    rows: int


def store_dump(
    blocks: Iterable[bytes], extent: Extent, rows_so_far: Callable[[], int], folder: str, deadline: float
) -> str:
    """Puts a dump in the store and returns the name of its copy.

    It raises TooLarge if the time or the room will not do.

    `extent` is the database's estimated size, and `rows_so_far` tells how many rows have been dumped. The
    room is that of the project in `folder`.
    """
    if time.monotonic() + extent.size / _BYTES_A_SECOND > deadline:
        raise _too_large(extent)
    try:
        room = copies.Room()
        most = min(room.in_store(folder, extent.size, is_urgent=True), room.on_disk())
        with copies.Batch(durable=True) as batch:
            return batch.put_in_haste(_at_pace(blocks, extent, rows_so_far, deadline), most)
    except copies.NoRoom as error:
        raise TooLarge(error.strerror) from None
    except OSError as error:
        raise Unreachable(error.strerror or str(error)) from None


def _at_pace(
    blocks: Iterable[bytes], extent: Extent, rows_so_far: Callable[[], int], deadline: float
) -> Iterator[bytes]:
    """Yields a dump's blocks, and raises TooLarge once their pace shows that it would need twice the time
    there is.
    """
    began, size = 0.0, 0
    for block in blocks:
        began = began or time.monotonic()
        size += len(block)
        spent = time.monotonic() - began
        if spent > _TRIAL_SECONDS and extent.rows and rows_so_far():
            # Either measure may be far too low, for a table with dead rows or with old statistics.
            done = max(size / max(extent.size, 1), rows_so_far() / extent.rows)
            if spent / done > 2 * (deadline - began):
                raise _too_large(extent)
        yield block


def _too_large(extent: Extent) -> TooLarge:
    return TooLarge(f"its {extent.size / 10**6:,.0f} MB are too much for the time that a call can wait")
