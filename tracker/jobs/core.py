"""The states of a job, and when the agent hears of them. Pure: the time is an argument.

News is level-triggered. What counts is not that something happened, but that a job is in another state than
the agent was last told.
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
    """`number` is the short id, which counts within a `session`. Times are in seconds since the epoch.

    A job that has `ended` has no `exit_code` if its supervisor died. One that `is_awaited` by a call of
    `it_spawn` is reported by that call.
    """

    id: str
    number: int
    session: str
    started: float
    patience: float
    due: float
    name: str = ""
    command: str = ""
    shell: str = "bash"
    root: str = ""
    log: str = ""
    pid: int | None = None
    timeout: float | None = None
    may_write: bool = True
    ended: float | None = None
    exit_code: int | None = None
    timed_out: bool = False
    was_killed: bool = False
    is_awaited: bool = False
    lost_output: bool = False

    @property
    def is_live(self) -> bool:
        return self.ended is None and not self.was_killed

    def state(self, now: float) -> str:
        if self.was_killed:
            return KILLED
        if self.ended is None:
            return OVERDUE if now >= self.due else RUNNING
        return COMPLETED if self.exit_code == 0 and not self.timed_out else FAILED

    def elapsed(self, now: float) -> float:
        return max((now if self.ended is None else self.ended) - self.started, 0)

    def with_patience(self, seconds: float, now: float) -> Job:
        return self._replace(patience=seconds, due=now + seconds)


class Mail(NamedTuple):
    """`told` has what the agent last heard of each job. `reminders` counts those since a turn last ended."""

    told: Mapping[str, str] = {}
    reminders: int = 0
    silent: bool = False


class Gate(NamedTuple):
    """The turn goes on if there is anything to `remind` of. Those to `extend` get EXTENSION_SECONDS."""

    remind: Sequence[Job] = ()
    extend: Sequence[Job] = ()


def unheard(mail: Mail, jobs: Sequence[Job], now: float) -> list[Job]:
    return [
        job for job in jobs if not job.is_awaited and _news_of(job, now) not in ("", mail.told.get(job.id))
    ]


def told_of(mail: Mail, jobs: Sequence[Job], now: float) -> Mail:
    return mail._replace(told={**mail.told, **{job.id: _news_of(job, now) for job in jobs}})


def deliver(mail: Mail, jobs: Sequence[Job], now: float, *, can_hear: bool) -> tuple[Mail, list[Job]]:
    """One batch with all that is unheard, or none while the agent is busy or silence is on."""
    batch = unheard(mail, jobs, now) if can_hear and not mail.silent else []
    return told_of(mail, batch, now), batch


def next_tick(first: float, now: float) -> float:
    """Ticks keep a fixed beat from the `first`, so a stream of events cannot put a batch off."""
    return first + ((now - first) // TICK_SECONDS + 1) * TICK_SECONDS


def prompted(mail: Mail) -> Mail:
    return mail._replace(silent=False, reminders=0)


def interrupted(mail: Mail, jobs: Sequence[Job]) -> Mail:
    """The user has stopped the agent, and does not want a job to start it again."""
    return mail._replace(silent=mail.silent or any(job.is_live for job in jobs), reminders=0)


def at_gate(mail: Mail, jobs: Sequence[Job], now: float) -> tuple[Mail, Gate]:
    """The agent wants to end its turn. At most MAX_REMINDERS calls in a row hold it, whatever it does."""
    overdue = [job for job in jobs if job.state(now) == OVERDUE and not job.is_awaited]
    if not overdue or mail.silent:
        return mail._replace(reminders=0), Gate()
    if mail.reminders >= MAX_REMINDERS:
        return mail._replace(reminders=0), Gate(extend=overdue)
    batch = [job for job in jobs if job in overdue or job in unheard(mail, [job], now)]
    return told_of(mail, batch, now)._replace(reminders=mail.reminders + 1), Gate(remind=batch)


def is_finished_with(mail: Mail, job: Job, now: float) -> bool:
    """Whether nothing more will ever be said of the job."""
    return job.ended is not None and not job.is_awaited and not unheard(mail, [job], now)


def _news_of(job: Job, now: float) -> str:
    """Empty for what is no news. Each window of patience that runs out is news again."""
    state = job.state(now)
    return f"{state} {job.due!r}" if state == OVERDUE else "" if state in (RUNNING, KILLED) else state
