"""Keeps a thread's long work from holding up the screen."""

from __future__ import annotations

from collections.abc import Callable
from threading import Event
from time import monotonic

# A busy thread keeps Python's lock for 5 ms each time that the screen's thread lets go of it, which that does
# at every read and write. So the work stops by itself, and more often.
_WORK_SECONDS = 0.002
_REST_SECONDS = 0.0005
_FIRST_REPORT_SECONDS = 0.03
_REPORT_SECONDS = 0.2


class Cancelled(Exception):
    """Nobody wants the result any more."""


class Pace:
    """A pace is called between small pieces of work. Its methods raise Cancelled once `cancelled` is set."""

    def __init__(self, cancelled: Event, report: Callable[[], object] | None = None) -> None:
        self._cancelled = cancelled
        self._report = report
        self._next_rest = 0.0
        self._next_report = monotonic() + _FIRST_REPORT_SECONDS

    def step(self) -> None:
        """Rests for a moment, if the work has gone on for long enough."""
        if monotonic() >= self._next_rest:
            self.rest(_REST_SECONDS)

    def rest(self, seconds: float) -> None:
        """Lets the other threads run, and now and then reports progress."""
        if self._cancelled.wait(seconds):
            raise Cancelled
        now = monotonic()
        self._next_rest = now + _WORK_SECONDS
        if self._report and now >= self._next_report:
            self._next_report = now + _REPORT_SECONDS
            self._report()
