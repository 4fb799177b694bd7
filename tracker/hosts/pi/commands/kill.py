"""`/kill [ID]` and alt+k stop background jobs."""

from __future__ import annotations

import re

from grammar.errors import RingfenceError
from tracker.hosts.pi.commands import CommandUse
from tracker.hosts.pi.job_watcher import board_of


def run(invocation: CommandUse) -> None:
    """Runs `/kill`: stops the running job with the given number or, with none given, all of them."""
    board = board_of(invocation.session)
    ref = invocation.text
    jobs = board.live_jobs()
    if ref:
        number = re.fullmatch(r"#?([0-9]{1,9})", ref)
        chosen = [job for job in jobs if number and job.number == int(number[1])]
        if not chosen:
            running = ", ".join(f"#{job.number}" for job in jobs) or "none"
            raise RingfenceError(
                f"/kill takes the short id of a running task, or nothing to stop all. Running: {running}."
            )
        jobs = chosen
    board.kill(jobs)
    numbers = ", ".join(f"#{job.number}" for job in jobs)
    invocation.pi.notify(f"Killed {numbers}." if jobs else "No task is running.")
