"""Starts upkeep in the background when it is due. A hook calls this, so it imports little."""

from __future__ import annotations

import os
import time
from contextlib import AbstractContextManager, suppress

from tracker.base import system
from tracker.base.lock_files import Busy
from tracker.base.locks import locked
from tracker.base.storage import state_folder
from tracker.checkpoints.store.copies import room
from tracker.checkpoints.upkeep import overflows

_DAY = 24 * 3600
# A store that is over its limit holds a hook up for this long, so that no agent can outrun upkeep.
_WAITING_SECONDS = 5.0
_LEAST_WAITING_BYTES = 512 * 1024
_ROUNDS = "tracker.checkpoints.upkeep.rounds"


def upkeep_lock(seconds: float) -> AbstractContextManager[None]:
    """Returns the lock that is needed to remove anything from the store. It is taken before any other."""
    return locked(state_folder("checkpoints", "upkeep"), seconds)


def tend() -> list[str]:
    """Starts upkeep in the background if it is due, and returns any notices on the store for the user."""
    if not os.path.isdir(state_folder("checkpoints")):
        return []
    with suppress(OSError, Busy):
        if is_due():
            _start(_WAITING_SECONDS if room.used_bytes() > room.store_limit() else 0)
    return overflows.take_notices()


def is_due() -> bool:
    """Tells whether the store needs upkeep.

    It does if it has the old format, a `forget` is unfinished, it is filling up, much waits to be packed, or
    the last round was a day ago. In a new store, this call starts that clock.
    """
    usage, last, limit = room.usage(), room.figures(), room.store_limit()
    if os.path.exists(first_format_mark()) or os.path.exists(forgetting_mark()):
        return True
    if last is None:
        last = room.Figures(time.time(), 0, limit)
        room.keep_figures(last)
    has_grown = usage.used - last.used > limit / 50 or limit != last.limit
    is_filling_up = usage.used > limit / 2 and has_grown
    # In a small store, a few plain copies are already much of its size.
    has_much_waiting = usage.waiting >= min(room.WORTH_AN_UPKEEP, max(usage.used / 8, _LEAST_WAITING_BYTES))
    return is_filling_up or has_much_waiting or abs(time.time() - last.time) > _DAY


def first_format_mark() -> str:
    """Returns the path of a file that only a store of format 1 has."""
    return state_folder("checkpoints", "pruned")


def forgetting_mark() -> str:
    """Returns the path of the file that says `forget` has dropped references, but not yet the contents."""
    return state_folder("checkpoints", "forgetting")


def _start(seconds: float) -> None:
    """Starts upkeep in the background if it is still due. It waits up to `seconds` for that to end."""
    import subprocess

    deadline = time.monotonic() + seconds
    with upkeep_lock(seconds):
        if not is_due():
            return
    process = system.start_in_background(_ROUNDS)
    with suppress(subprocess.TimeoutExpired):
        process.wait(max(deadline - time.monotonic(), 0))
