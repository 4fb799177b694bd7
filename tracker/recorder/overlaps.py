"""Keeps a path from changing its meaning between the look at it and the call that uses it.

A call goes on some time after its answer. So one that reshapes the tree, such as a rename, waits for the
calls that are under way, and the next ones wait for it.
"""

from __future__ import annotations

import time

from tracker.recorder.callers import Caller

_LONGEST_WAIT_SECONDS = 0.5
# A thread that has computed for this long is past its call.
_BUSY_NS = 10**6
_MAX_THREADS = 256


class Overlaps:
    def __init__(self) -> None:
        # The threads whose last call may not have ended, oldest first.
        self._under_way: dict[int, None] = {}
        self._reshaping = 0

    def note_arrival(self, thread: int) -> None:
        """Any thread may call this at any time."""
        self._under_way.pop(thread, None)

    def note_answer(self, thread: int) -> None:
        self._under_way[thread] = None
        if len(self._under_way) > _MAX_THREADS:
            self.note_arrival(next(iter(self._under_way.copy())))

    def await_reshaping(self) -> None:
        if self._reshaping:
            self._await(self._reshaping)
            self._reshaping = 0

    def begin_reshaping(self, thread: int) -> bool:
        """Returns whether any other call was under way."""
        others, self._reshaping = list(self._under_way), thread
        for other in others:
            self._await(other)
        return bool(others)

    def _await(self, thread: int) -> None:
        caller, deadline, first = Caller(thread), time.monotonic() + _LONGEST_WAIT_SECONDS, None
        while thread in self._under_way and time.monotonic() < deadline:
            if (busy := caller.busy_for()) is None or busy > (
                first := busy if first is None else first
            ) + _BUSY_NS:
                break
            time.sleep(0.00005)
        self.note_arrival(thread)
