"""Decides when news of jobs is sent to a host that can be woken. The host owns the timer."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import psutil

from tracker.jobs import core
from tracker.jobs.core import Job

LOOK_SECONDS = 0.5
MAX_SKIPPED_TICKS = 4
_TOGETHER_SECONDS = 0.5


class Ticker:
    """A ticker says, on a fixed beat from `now`, when news of jobs is to be sent."""

    def __init__(self, now: float, is_process: Callable[[int], bool] = psutil.pid_exists) -> None:
        self._first = now
        self._next = core.next_tick(now, now)
        self._skipped = 0
        self._is_process = is_process

    def is_due(self, jobs: Sequence[Job], now: float) -> bool:
        """Tells whether news is to be sent now, which is so once for each tick.

        A few ticks in a row may be skipped while jobs are ending, so that those which end together are told
        together.
        """
        # The second bound is for a clock that was set back.
        if now < self._next <= now + core.TICK_SECONDS:
            return False
        self._next = core.next_tick(self._first, now)
        is_skipped = self._skipped < MAX_SKIPPED_TICKS and self._are_ending(jobs, now)
        self._skipped = self._skipped + 1 if is_skipped else 0
        return not is_skipped

    def _are_ending(self, jobs: Sequence[Job], now: float) -> bool:
        """Tells whether another job seems about to end: one has just ended while others run, or one's shell
        is gone.
        """
        live = [job for job in jobs if job.is_live]
        has_just_ended = any(job.ended is not None and now - job.ended < _TOGETHER_SECONDS for job in jobs)
        # A job counts as live until its changes are in a checkpoint.
        return any(has_just_ended or (job.pid and not self._is_process(job.pid)) for job in live)
