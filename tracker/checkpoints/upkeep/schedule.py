"""Starts upkeep in the background when it is due. A hook calls this, so it imports little."""

from __future__ import annotations

import os
import sys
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
    """Only its holder removes anything from the store. It is taken before any other lock."""
    return locked(state_folder("checkpoints", "upkeep"), seconds)


def tend() -> list[str]:
    """Returns what the user has yet to hear of the store."""
    if not os.path.isdir(state_folder("checkpoints")):
        return []
    with suppress(OSError, Busy):
        if is_due():
            _start(_WAITING_SECONDS if room.used_bytes() > room.store_limit() else 0)
    return overflows.take_notices()


def is_due() -> bool:
    usage, last, limit = room.usage(), room.figures(), room.store_limit()
    if os.path.exists(first_format_mark()) or os.path.exists(forgetting_mark()):
        return True
    if last is None:
        room.keep_figures(last := room.Figures(time.time(), 0, limit))
    has_grown = usage.used - last.used > limit / 50 or limit != last.limit
    is_filling_up = usage.used > limit / 2 and has_grown
    # In a small store, a few plain copies are already much of its size.
    has_much_waiting = usage.waiting >= min(room.WORTH_AN_UPKEEP, max(usage.used / 8, _LEAST_WAITING_BYTES))
    return is_filling_up or has_much_waiting or abs(time.time() - last.time) > _DAY


def first_format_mark() -> str:
    """Only a store of format 1 has this file."""
    return state_folder("checkpoints", "pruned")


def forgetting_mark() -> str:
    """While this file is there, `forget` has taken references away, and the contents are yet to go."""
    return state_folder("checkpoints", "forgetting")


def _start(seconds: float) -> None:
    import subprocess

    deadline = time.monotonic() + seconds
    with upkeep_lock(seconds):
        if not is_due():
            return
    process = subprocess.Popen(
        [sys.executable, "-I", "-m", _ROUNDS],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=os.sep,
        **system.apart(),
    )
    with suppress(subprocess.TimeoutExpired):
        process.wait(max(deadline - time.monotonic(), 0))
