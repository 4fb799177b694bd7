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
_POLL_SECONDS = 0.00005
_MAX_THREADS = 256


class Overlaps:
    """Knows which threads may still be inside a system call that we have let go on, and waits for them."""

    def __init__(self) -> None:
        # The threads whose last call may not have ended, oldest first.
        self._under_way: dict[int, None] = {}
        # The thread whose call is reshaping the tree, or 0.
        self._reshaping = 0

    def note_arrival(self, thread: int) -> None:
        """Notes that the thread's last system call is over, as when its next arrives. This needs no lock."""
        self._under_way.pop(thread, None)

    def note_answer(self, thread: int) -> None:
        """Notes that the thread's system call is let go on, and so is under way.

        Of too many, the oldest is dropped.
        """
        self._under_way[thread] = None
        if len(self._under_way) > _MAX_THREADS:
            self.note_arrival(next(iter(self._under_way.copy())))

    def await_reshaping(self) -> None:
        """Waits for the end of the last system call that changes where paths lead, if it may still be under
        way.
        """
        if self._reshaping:
            self._await(self._reshaping)
            self._reshaping = 0

    def begin_reshaping(self, thread: int) -> bool:
        """Waits for the calls under way before this thread changes where paths lead.

        Tells whether there were any.
        """
        others = list(self._under_way)
        self._reshaping = thread
        for other in others:
            self._await(other)
        return bool(others)

    def _await(self, thread: int) -> None:
        """Waits, for half a second at most, until the thread seems to be past its last system call.

        It is past it once it makes another, sleeps, has gone, or has computed for a while.
        """
        caller = Caller(thread)
        deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
        busy_at_first = None
        while thread in self._under_way and time.monotonic() < deadline:
            busy = caller.busy_for()
            if busy is None:
                break
            if busy_at_first is None:
                busy_at_first = busy
            if busy > busy_at_first + _BUSY_NS:
                break
            time.sleep(_POLL_SECONDS)
        self.note_arrival(thread)
