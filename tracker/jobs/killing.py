"""Ends all of a job's processes. None is picked by a recorded id alone, which may have been reused."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence

import psutil

from tracker import owners
from tracker.jobs import store
from tracker.jobs.core import Job

# In each job's environment. It finds those that have left the job's session and lost their parent.
MARK_VARIABLE = "RINGFENCE_JOB"
GRACE_SECONDS = 2.0
_RECORDING_SECONDS = 20.0


def mark_of(job: Job) -> str:
    return f"{job.session}/{job.id}"


def kill(jobs: Sequence[Job]) -> None:
    """Returns when their ends are on disk."""
    for job in jobs:
        if job.ended is None:
            store.write(job, "killed", {})
    deadline = time.monotonic() + GRACE_SECONDS + _RECORDING_SECONDS
    while jobs and time.monotonic() < deadline:
        # Again, for a shell that its supervisor had not yet started.
        end_processes(jobs)
        jobs = [
            job
            for job in filter(None, (store.load(job.session, job.id) for job in jobs))
            if job.ended is None
        ]
        time.sleep(0.03 * bool(jobs))


def end_processes(jobs: Sequence[Job]) -> None:
    """Politely, and after GRACE_SECONDS by force."""
    found = _processes_of(jobs, set())
    for process in found:
        _signal(process, "terminate")
        # One that is stopped would not see that.
        _signal(process, "resume")
    deadline = time.monotonic() + GRACE_SECONDS
    while any(map(_is_alive, found)) and time.monotonic() < deadline:
        time.sleep(0.01)
    # Each round also finds what was forked meanwhile.
    for _ in range(100):
        found = _processes_of(jobs, set(filter(_is_alive, found)))
        if not found:
            return
        for process in found:
            _signal(process, "kill")
        time.sleep(0.01)


def _processes_of(jobs: Sequence[Job], known: set[psutil.Process]) -> set[psutil.Process]:
    marks, earliest = {mark_of(job) for job in jobs}, min(job.started for job in jobs) - 3600
    supervisors = {
        each.pid for job in jobs if (each := owners.living(store.read(job, "job").get("supervisor", [])))
    }
    parents, sessions, found = {}, {}, set(known)
    for process in psutil.process_iter():
        try:
            with process.oneshot():
                if process.pid == os.getpid() or process.create_time() < earliest or not _is_alive(process):
                    continue
                parents[process], sessions[process] = process.ppid(), _session_of(process)
                # A supervisor's other children are its duties, which stay in its session.
                is_shell = parents[process] in supervisors and sessions[process] != parents[process]
                if is_shell or process.environ().get(MARK_VARIABLE) in marks:
                    found.add(process)
        except (psutil.Error, OSError):
            continue
    while True:
        pids, own = (
            {each.pid for each in found},
            {sessions.get(each) for each in found} - {None, *supervisors},
        )
        more = {each for each in parents if parents[each] in pids or sessions[each] in own} - found
        if not more:
            return found
        found |= more


def _session_of(process: psutil.Process) -> int | None:
    return os.getsid(process.pid) if hasattr(os, "getsid") else None


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _signal(process: psutil.Process, method: str) -> None:
    """psutil checks first that the id still means the same process."""
    try:
        getattr(process, method)()
    except psutil.Error:
        pass
