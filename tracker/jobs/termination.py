"""Ends all of a job's processes."""

from __future__ import annotations

import os
import signal
import time
from collections.abc import Sequence

import psutil

from grammar.errors import RingfenceError
from tracker.jobs import store
from tracker.jobs.core import Job
from tracker.jobs.family import Family, family_of

GRACE_SECONDS = 2.0
_FORCE_SECONDS = 3.0
_RECORDING_SECONDS = 20.0


def kill(jobs: Sequence[Job]) -> None:
    """Marks the jobs as killed, stops their processes, and returns when their ends are on disk.

    A job that has ended by itself stays as it is. It raises an error if a process cannot be stopped.
    """
    running = _unended(jobs)
    for job in running:
        store.mark(job, store.KILLED)
    is_clear = end_processes(jobs)
    deadline = time.monotonic() + _RECORDING_SECONDS
    while (running := _unended(running)) and is_clear and time.monotonic() < deadline:
        time.sleep(0.03)
        # This is repeated for a shell that its supervisor had not yet started.
        is_clear = end_processes(running)
    if not is_clear:
        for job in running:
            store.unmark(job, store.KILLED)
        pids = ", ".join(str(process.pid) for process in family_of(jobs).members)
        raise RingfenceError(f"These processes could not be stopped, and may be another user's: {pids}.")


def end_processes(jobs: Sequence[Job]) -> bool:
    """Stops all processes of the jobs: politely, and after GRACE_SECONDS by force.

    Tells whether all are gone.
    """
    family = family_of(jobs) if jobs else Family({})
    if not family.members:
        return True
    _signal(family, "terminate", "SIGTERM")
    # A process that is suspended would not see that signal until it is resumed.
    _signal(family, "resume", "SIGCONT")
    groups = family.groups
    deadline = time.monotonic() + GRACE_SECONDS
    while any(map(_is_alive, family.members)) and time.monotonic() < deadline:
        time.sleep(0.01)
        # A group's id cannot be reused until it is empty.
        groups = {group for group in groups if _signal_group(group, 0)}
    family = family_of(jobs, family.members)
    _signal(family, "kill", "SIGKILL")
    # No search is fast enough for one that forks and exits over and over.
    for group in groups - family.groups:
        _signal_group(group, signal.SIGKILL)
    deadline = time.monotonic() + _FORCE_SECONDS
    while (family := family_of(jobs, family.members)).members and time.monotonic() < deadline:
        _signal(family, "kill", "SIGKILL")
        time.sleep(0.01)
    return not family.members


def _unended(jobs: Sequence[Job]) -> list[Job]:
    """Reads the jobs from disk again, and returns those that have not ended."""
    current = filter(None, (store.load(job.session, job.id) for job in jobs))
    return [job for job in current if job.ended is None]


def _signal(family: Family, method: str, name: str) -> None:
    """Signals a job's processes: each whole group with the signal `name`, and any other by psutil's `method`.

    Parents come first, or a shell would see its command end and go on to the next.
    """
    done = set()
    for process, group in family.members.items():
        if group is None:
            try:
                # psutil checks first that the id still means the same process.
                getattr(process, method)()
            except psutil.Error:
                pass
        elif group not in done:
            done.add(group)
            _signal_group(group, getattr(signal, name))


def _signal_group(group: int, number: int) -> bool:
    """Sends a signal to a process group, and tells whether that worked.

    Signal 0 only tests that the group exists.
    """
    try:
        os.killpg(group, number)
    except OSError:
        return False
    return True


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
