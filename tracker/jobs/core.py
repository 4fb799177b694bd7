"""Defines the states of a job, and when the agent hears of them. It reads nothing: the time is an argument.

What counts as news is not that something happened, but that a job is in another state than the agent was last
told.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

RUNNING = "running"
OVERDUE = "overdue"
COMPLETED = "completed"
FAILED = "failed"
KILLED = "killed"
STATES = (RUNNING, OVERDUE, FAILED, COMPLETED, KILLED)

TICK_SECONDS = 2.0
MAX_PATIENCE = 86_400
MAX_REMINDERS = 5
EXTENSION_SECONDS = 30 * 60


class Job(NamedTuple):
    """A job is a background command with a supervisor of its own. Times are in seconds since the epoch."""

    # The durable id.
    id: str
    # The short id, which counts within the session.
    number: int
    # The key of the session that has started it.
    session: str
    started: float
    # The seconds for which the agent has last agreed to wait, and the time at which those are over.
    patience: float
    due: float
    # The label and the command, with their secrets masked.
    name: str = ""
    command: str = ""
    # This is "bash" or "powershell".
    shell: str = "bash"
    # The folder in which it runs.
    root: str = ""
    # The path of the file with its output.
    log: str = ""
    # The process id of its shell, once that has started.
    pid: int | None = None
    # The seconds after which it is killed, if any.
    timeout: float | None = None
    # It is false if the guard has found the command to be read-only.
    may_write: bool = True
    # When it ended, or None while it runs.
    ended: float | None = None
    # A job that has ended has none if its supervisor died.
    exit_code: int | None = None
    timed_out: bool = False
    was_killed: bool = False
    # Whether a call of `it_spawn` is still waiting for it, and will report it.
    is_awaited: bool = False
    # Whether the disk has refused some of its output.
    lost_output: bool = False

    @property
    def is_live(self) -> bool:
        """Tells whether the job has neither ended nor been killed."""
        return self.ended is None and not self.was_killed

    def state(self, now: float) -> str:
        """Returns the job's state at the time `now`. One that runs past its due time is OVERDUE."""
        if self.was_killed:
            return KILLED
        if self.ended is None:
            return OVERDUE if now >= self.due else RUNNING
        return COMPLETED if self.exit_code == 0 and not self.timed_out else FAILED

    def elapsed(self, now: float) -> float:
        """Returns the seconds for which the job ran, or has been running at the time `now`."""
        until = now if self.ended is None else self.ended
        return max(until - self.started, 0)

    def with_patience(self, seconds: float, now: float) -> Job:
        """Returns the job with a new time to wait for it, so that it is due `seconds` after `now`."""
        return self._replace(patience=seconds, due=now + seconds)


class Mail(NamedTuple):
    """The mail is the stored record of what a session's agent has been told of its jobs."""

    # What the agent last heard of each job, by the job's id.
    told: Mapping[str, str] = {}
    # How often the agent has been reminded of overdue jobs since a turn last ended.
    reminders: int = 0
    # Whether news is held back, so that none wakes the agent.
    silent: bool = False


class Gate(NamedTuple):
    """A gate is the decision on an agent that wants to end its turn.

    The turn goes on if there is any job to `remind` it of. The jobs to `extend` get EXTENSION_SECONDS more.
    """

    remind: Sequence[Job] = ()
    extend: Sequence[Job] = ()


def unheard(mail: Mail, jobs: Sequence[Job], now: float) -> list[Job]:
    """Returns the jobs that are in a state of which the agent has not been told, by `mail`.

    A job that a call is still waiting for is left to that call.
    """
    return [
        job for job in jobs if not job.is_awaited and _news_of(job, now) not in ("", mail.told.get(job.id))
    ]


def told_of(mail: Mail, jobs: Sequence[Job], now: float) -> Mail:
    """Returns the mail with a note that the agent has heard the state of these jobs at the time `now`."""
    return mail._replace(told={**mail.told, **{job.id: _news_of(job, now) for job in jobs}})


def deliver(mail: Mail, jobs: Sequence[Job], now: float, *, can_hear: bool) -> tuple[Mail, list[Job]]:
    """Returns the updated mail, and the jobs of which the agent is to be told now.

    Those are all that it has not heard of, or none while it cannot hear or news is held back.
    """
    batch = unheard(mail, jobs, now) if can_hear and not mail.silent else []
    return told_of(mail, batch, now), batch


def next_tick(first: float, now: float) -> float:
    """Returns the time of the next tick after `now`, at which news may be sent.

    Ticks keep a fixed beat from the `first`, so a stream of events cannot put a batch off.
    """
    return first + ((now - first) // TICK_SECONDS + 1) * TICK_SECONDS


def prompted(mail: Mail) -> Mail:
    """Returns the mail after a prompt of the user's: news is let through again, and no reminder counts."""
    return mail._replace(silent=False, reminders=0)


def interrupted(mail: Mail, jobs: Sequence[Job]) -> Mail:
    """Returns the mail after the user has stopped the agent.

    News is held back if a job still runs, since the user does not want a job to start the agent again.
    """
    return mail._replace(silent=mail.silent or any(job.is_live for job in jobs), reminders=0)


def at_gate(mail: Mail, jobs: Sequence[Job], now: float) -> tuple[Mail, Gate]:
    """Returns the updated mail, and the decision on an agent that wants to end its turn.

    While a job is overdue, the agent is reminded of it and has to go on. After MAX_REMINDERS reminders in a
    row the turn may end, and the overdue jobs get more time.
    """
    overdue = [job for job in jobs if job.state(now) == OVERDUE and not job.is_awaited]
    if not overdue or mail.silent:
        return mail._replace(reminders=0), Gate()
    if mail.reminders >= MAX_REMINDERS:
        return mail._replace(reminders=0), Gate(extend=overdue)
    batch = [job for job in jobs if job in overdue or job in unheard(mail, [job], now)]
    return told_of(mail, batch, now)._replace(reminders=mail.reminders + 1), Gate(remind=batch)


def is_finished_with(mail: Mail, job: Job, now: float) -> bool:
    """Tells whether a job has ended and the agent needs to hear nothing more of it."""
    return job.ended is not None and not job.is_awaited and not unheard(mail, [job], now)


def _news_of(job: Job, now: float) -> str:
    """Returns a text for the job's state, to compare with what the agent was told, or "" if that is no news.

    The text for an overdue job has its due time, so each patience that runs out is news again.
    """
    state = job.state(now)
    if state == OVERDUE:
        return f"{state} {job.due!r}"
    return "" if state in (RUNNING, KILLED) else state
