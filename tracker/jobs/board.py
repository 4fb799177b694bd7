"""The jobs of one session: reads them from disk, applies the rules in `core`, and stores the result."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from grammar.errors import RingfenceError
from guard.display import printable
from tracker.base.storage import read_record, write_record
from tracker.jobs import core, reports, store, termination
from tracker.jobs.core import Job, Mail
from tracker.jobs.folders import open_ids, session_folder
from tracker.jobs.tails import MAX_BYTES


class Board:
    """It holds no state, so any number of threads and processes may have one. `key` is the session's."""

    def __init__(self, key: str, clock: Callable[[], float] = time.time) -> None:
        self.key = key
        self.clock = clock

    def jobs(self) -> list[Job]:
        return store.jobs_of(self.key)

    def live_jobs(self) -> list[Job]:
        return [job for job in store.open_jobs(self.key) if job.is_live]

    def needs_watching(self) -> bool:
        """False once there is no job that runs, and no news that could be delivered."""
        jobs, mail = store.open_jobs(self.key), self._mail()
        return any(job.is_live for job in jobs) or (
            not mail.silent and bool(core.unheard(mail, jobs, self.clock()))
        )

    def find(self, ref: object) -> Job:
        """`ref` is a short id, as `#3` or 3, or a durable one."""
        text = str(int(ref) if isinstance(ref, float) and ref.is_integer() else ref).strip().lower()
        number = re.fullmatch(r"#?([0-9]{1,9})", text)
        job_id = store.id_of(self.key, int(number[1])) if number else text.removeprefix("#")
        job = store.load(self.key, job_id)
        if job is None:
            known = reports.ids(self.jobs())
            valid = f"Valid ids: {known}." if known else "This session has started none."
            raise RingfenceError(f'There is no task "{printable(text[:40])}". {valid}')
        return job

    def set_patience(self, job: Job, seconds: float) -> Job:
        """A new window, from now."""
        return self._set_window(job.with_patience(seconds, self.clock()))

    def mark_overdue(self, job: Job) -> Job:
        return self._set_window(job._replace(due=min(job.due, self.clock())))

    def kill(self, jobs: Sequence[Job]) -> None:
        """Silently. It takes up to a few seconds."""
        termination.kill(jobs)
        for job in filter(None, (store.load(job.session, job.id) for job in jobs)):
            if job.was_killed and job.ended is not None:
                store.close(job)

    def note_told(self, jobs: Sequence[Job], now: float) -> None:
        """For jobs whose state at `now` the agent gets in some other way."""
        for job in jobs:
            if job.ended is not None:
                store.close(job)
        if overdue := [job for job in jobs if job.state(now) == core.OVERDUE]:
            with self._changing() as box:
                box[0] = core.told_of(box[0], overdue, now)

    def take_news(self, *, can_hear: bool = True, max_bytes: int = MAX_BYTES) -> str:
        """One message with all that the agent has not heard, or none. It then counts as heard."""
        if not can_hear or not core.unheard(self._mail(), store.open_jobs(self.key), self.clock()):
            return ""
        with self._changing() as box:
            jobs, now = store.open_jobs(self.key), self.clock()
            box[0], batch = core.deliver(box[0], jobs, now, can_hear=can_hear)
            return reports.news(batch, now, max_bytes) if batch else ""

    def gate(self, max_bytes: int = MAX_BYTES) -> tuple[str, str]:
        """When the agent wants to end its turn: a message that makes it go on, and a notice for the user."""
        if not open_ids(self.key) and not self._mail().reminders:
            return "", ""
        with self._changing() as box:
            jobs, now = store.open_jobs(self.key), self.clock()
            box[0], gate = core.at_gate(box[0], jobs, now)
            for job in gate.extend:
                store.write(job, "patience", _window(job.with_patience(core.EXTENSION_SECONDS, now)))
            message = reports.reminder(gate.remind, now, box[0].reminders, max_bytes) if gate.remind else ""
            return message, reports.extension(gate.extend) if gate.extend else ""

    @property
    def is_silent(self) -> bool:
        return self._mail().silent

    def set_silent(self, silent: bool) -> None:
        self._change(lambda mail: mail._replace(silent=silent))

    def note_prompt(self) -> None:
        """The user has prompted the agent, which ends the silence."""
        self._change(core.prompted)

    def note_start(self) -> None:
        """Before a job starts. Reminders of jobs that have all been dealt with do not count against it."""
        if not open_ids(self.key):
            self._change(lambda mail: mail._replace(reminders=0))

    def note_interruption(self) -> None:
        self._change(lambda mail: core.interrupted(mail, store.open_jobs(self.key)))

    def _set_window(self, job: Job) -> Job:
        if not job.is_live:
            state = reports.outcome(job, self.clock())
            raise RingfenceError(
                f"Task #{job.number} is {state}. Only a running or overdue one has patience."
            )
        store.write(job, "patience", _window(job))
        return job

    def _mail(self) -> Mail:
        path = session_folder(self.key, "mail.json")
        record = read_record(path, Mail()._asdict(), told=dict, reminders=int, silent=bool)
        return Mail(record["told"], record["reminders"], record["silent"]) if record else Mail()

    def _change(self, change: Callable[[Mail], Mail]) -> None:
        if change(mail := self._mail()) != mail:
            with self._changing() as box:
                box[0] = change(box[0])

    @contextmanager
    def _changing(self) -> Iterator[list[Mail]]:
        from tracker.base.locks import locked

        with locked(session_folder(self.key)):
            box = [before := self._mail()]
            yield box
            mail, jobs, now = box[0], store.open_jobs(self.key), self.clock()
            finished = [job for job in jobs if core.is_finished_with(mail, job, now)]
            kept = set(open_ids(self.key)) - {job.id for job in finished}
            mail = mail._replace(told={job_id: told for job_id, told in mail.told.items() if job_id in kept})
            # First what can fail, so that news which is not returned does not count as heard. The news of
            # an end needs no write, and so gets through on a full disk.
            if mail != before:
                write_record(session_folder(self.key, "mail.json"), mail._asdict(), durable=False)
            for job in finished:
                store.close(job)


def _window(job: Job) -> dict[str, float]:
    return {"patience": job.patience, "due": job.due}
