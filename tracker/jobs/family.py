"""Finds a job's processes. None is picked by a recorded id alone, which may have been reused."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from typing import NamedTuple

import psutil

from tracker.base import processes
from tracker.base.storage import read_record
from tracker.jobs.core import Job
from tracker.jobs.folders import session_folder

# The system gives the time of its boot, and so of a process's start, in whole seconds.
_START_SLACK_SECONDS = 2


class Family(NamedTuple):
    """A family is all the processes of some jobs.

    `members` has the oldest first. Each maps to its process group if all in that group are the jobs', or to
    None.
    """

    members: dict[psutil.Process, int | None]

    @property
    def groups(self) -> set[int]:
        """Returns the process groups in which every process belongs to the jobs."""
        return set(filter(None, self.members.values()))


class _Kinship(NamedTuple):
    """A kinship has the ids of a process's parent, POSIX session and process group.

    Windows has only the first.
    """

    parent: int
    session: int | None
    group: int | None


def mark_of(job: Job) -> str:
    """Returns the value of the environment variable by which a job's processes are recognised."""
    return f"{job.session}/{job.id}"


def family_of(jobs: Sequence[Job], known: Collection[psutil.Process] = ()) -> Family:
    """Returns all processes of the jobs, without their supervisors and this process.

    The `known` processes count wherever they are by now.
    """
    members, kinships = _direct_members(jobs, known)
    # The members' children belong to the jobs too, and so does all that is in a member's POSIX session.
    while True:
        pids = {process.pid for process in members}
        # A session that a stranger leads is not the job's, whoever is in it.
        strangers = ({process.pid for process in kinships} - pids) | {None, 0, os.getpid()}
        sessions = {kinships[process].session for process in members} - strangers
        related = {
            process for process, kin in kinships.items() if kin.parent in pids or kin.session in sessions
        }
        if related <= members:
            break
        members |= related
    groups = {kinships[process].group for process in members if kinships[process].session in sessions}
    groups.discard(_kinship_of(psutil.Process()).group)
    family = Family({})
    for process in sorted(members, key=lambda member: (member.create_time(), member.pid)):
        group = kinships[process].group
        family.members[process] = group if group in groups else None
    return family


def _direct_members(
    jobs: Sequence[Job], known: Collection[psutil.Process]
) -> tuple[set[psutil.Process], dict[psutil.Process, _Kinship]]:
    """Returns the processes that are plainly the jobs', and the parent, session and group of every process.

    Such a process is `known`, is a child of a job's supervisor, is a job's shell, or has a job's mark in its
    environment.
    """
    marks = set(map(mark_of, jobs))
    supervisors = set(filter(None, map(_supervisor_of, jobs)))
    shell_starts = dict(filter(None, map(_shell_of, jobs)))
    members, kinships = set(), {}
    for pid in psutil.pids():
        try:
            process = psutil.Process(pid)
            with process.oneshot():
                if pid == os.getpid() or process.status() == psutil.STATUS_ZOMBIE:
                    continue
                kin = kinships[process] = _kinship_of(process)
                # A supervisor's other children are its duties, which stay in its session.
                is_supervised = kin.parent in supervisors and kin.session not in (None, kin.parent)
                if (
                    process in known
                    or is_supervised
                    or (
                        pid in shell_starts
                        and abs(process.create_time() - shell_starts[pid]) < _START_SLACK_SECONDS
                    )
                    or process.environ().get(processes.JOB_VARIABLE) in marks
                ):
                    members.add(process)
        except (psutil.Error, OSError):
            continue
    return members, kinships


def _supervisor_of(job: Job) -> int | None:
    """Returns the process id of a job's supervisor, or None if that no longer runs."""
    record = read_record(session_folder(job.session, job.id, "job.json"), supervisor=list)
    process = processes.living(record["supervisor"]) if record else None
    return process.pid if process else None


def _shell_of(job: Job) -> tuple[int, float] | None:
    """Returns the process id and the start time that were recorded for a job's shell, or None."""
    record = read_record(session_folder(job.session, job.id, "process.json"), pid=int, started=float)
    return (record["pid"], record["started"]) if record else None


def _kinship_of(process: psutil.Process) -> _Kinship:
    if not hasattr(os, "getsid"):
        return _Kinship(process.ppid(), None, None)
    return _Kinship(process.ppid(), os.getsid(process.pid), os.getpgid(process.pid))
