"""Manages the jobs of one session: reads them from disk, applies the rules in `core`, and stores
the result.
"""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from grammar.errors import RingfenceError
from guard.display import printable
from tracker.base.locks import locked
from tracker.base.storage import read_record, write_record
from tracker.jobs import core, reports, store, termination
from tracker.jobs.core import Job, Mail
from tracker.jobs.folders import open_ids, session_folder
from tracker.jobs.tails import MAX_BYTES


class _Mailbox:
    """A mailbox holds a session's mail while the session is locked, so that a block can replace it."""

    def __init__(self, mail: Mail) -> None:
        self.mail = mail


class Board:
    """A board gives access to the jobs of the session `key`, and to what its agent has been told of them.

    It holds no state, so any number of threads and processes may have one.
    """

    def __init__(self, key: str, clock: Callable[[], float] = time.time) -> None:
        self.key = key
        self.clock = clock

    def jobs(self) -> list[Job]:
        return store.jobs_of(self.key)

    def live_jobs(self) -> list[Job]:
        return [job for job in store.open_jobs(self.key) if job.is_live]

    def needs_watching(self) -> bool:
        """Tells whether a job is still running, or there is news of one that the agent could be given."""
        jobs = store.open_jobs(self.key)
        mail = self._stored_mail()
        if any(job.is_live for job in jobs):
            return True
        return not mail.silent and bool(core.unheard(mail, jobs, self.clock()))

    def find(self, ref: object) -> Job:
        """Returns the job with a short id, as `#3` or 3, or a durable one. An unknown id raises an error."""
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
        """Makes a running job due that many seconds from now, and returns it as it then is."""
        return self._store_patience(job.with_patience(seconds, self.clock()))

    def mark_overdue(self, job: Job) -> Job:
        """Makes a running job overdue at once, and returns it as it then is."""
        return self._store_patience(job._replace(due=min(job.due, self.clock())))

    def kill(self, jobs: Sequence[Job]) -> None:
        """Kills the jobs, and closes them so that the agent gets no news of that.

        It takes up to a few seconds.
        """
        termination.kill(jobs)
        for job in filter(None, (store.load(job.session, job.id) for job in jobs)):
            if job.was_killed and job.ended is not None:
                store.close(job)

    def note_told(self, jobs: Sequence[Job], now: float) -> None:
        """Records that the agent knows the state of these jobs at `now`, which it has got in some other way
        than news.
        """
        for job in jobs:
            if job.ended is not None:
                store.close(job)
        if overdue := [job for job in jobs if job.state(now) == core.OVERDUE]:
            with self._changing_mail() as mailbox:
                mailbox.mail = core.told_of(mailbox.mail, overdue, now)

    def take_news(self, *, can_hear: bool = True, max_bytes: int = MAX_BYTES) -> str:
        """Returns one message with all that the agent has not heard of its jobs, or "".

        That then counts as heard.
        """
        if not can_hear or not core.unheard(self._stored_mail(), store.open_jobs(self.key), self.clock()):
            return ""
        with self._changing_mail() as mailbox:
            jobs, now = store.open_jobs(self.key), self.clock()
            mailbox.mail, batch = core.deliver(mailbox.mail, jobs, now, can_hear=can_hear)
            return reports.news(batch, now, max_bytes) if batch else ""

    def gate(self, max_bytes: int = MAX_BYTES) -> tuple[str, str]:
        """Decides whether the agent may end its turn, which it may not while a job is overdue.

        It returns a reminder that makes the agent go on, and a notice for the user. Either may be "". After
        too many reminders the overdue jobs get more time instead, which is what the notice says.
        """
        if not open_ids(self.key) and not self._stored_mail().reminders:
            return "", ""
        with self._changing_mail() as mailbox:
            jobs, now = store.open_jobs(self.key), self.clock()
            mailbox.mail, gate = core.at_gate(mailbox.mail, jobs, now)
            for job in gate.extend:
                store.write(job, "patience", _patience_record(job.with_patience(core.EXTENSION_SECONDS, now)))
            reminder = (
                reports.reminder(gate.remind, now, mailbox.mail.reminders, max_bytes) if gate.remind else ""
            )
            notice = reports.extension(gate.extend) if gate.extend else ""
            return reminder, notice

    @property
    def is_silent(self) -> bool:
        """Tells whether news of jobs is being held back, so that none wakes the agent."""
        return self._stored_mail().silent

    def set_silent(self, silent: bool) -> None:
        self._change_mail(lambda mail: mail._replace(silent=silent))

    def note_prompt(self) -> None:
        """Records that the user has prompted the agent, which lets news through again and resets the
        reminders.
        """
        self._change_mail(core.prompted)

    def note_start(self) -> None:
        """Resets the count of reminders before a job starts, if no other job is open.

        Reminders of jobs that have all been dealt with must not count against the new one.
        """
        if not open_ids(self.key):
            self._change_mail(lambda mail: mail._replace(reminders=0))

    def note_interruption(self) -> None:
        """Records that the user has stopped the agent. News of jobs that still run is then held back."""
        self._change_mail(lambda mail: core.interrupted(mail, store.open_jobs(self.key)))

    def _store_patience(self, job: Job) -> Job:
        """Stores the job's patience and due time, and returns the job.

        It raises an error if the job has ended.
        """
        if not job.is_live:
            state = reports.outcome(job, self.clock())
            raise RingfenceError(
                f"Task #{job.number} is {state}. Only a running or overdue one has patience."
            )
        store.write(job, "patience", _patience_record(job))
        return job

    def _stored_mail(self) -> Mail:
        """Reads what the agent has been told of its jobs. With no record, it has been told nothing."""
        path = session_folder(self.key, "mail.json")
        record = read_record(path, Mail()._asdict(), told=dict, reminders=int, silent=bool)
        return Mail(record["told"], record["reminders"], record["silent"]) if record else Mail()

    def _change_mail(self, change: Callable[[Mail], Mail]) -> None:
        """Applies `change` to the stored record of what the agent was told.

        It locks only if that has an effect.
        """
        mail = self._stored_mail()
        if change(mail) != mail:
            with self._changing_mail() as mailbox:
                mailbox.mail = change(mailbox.mail)

    @contextmanager
    def _changing_mail(self) -> Iterator[_Mailbox]:
        """Locks the session, and yields what the agent has been told of its jobs for the block to replace.

        Afterwards it stores the result, and closes the jobs of which there is nothing more to tell.
        """
        with locked(session_folder(self.key)):
            before = self._stored_mail()
            mailbox = _Mailbox(before)
            yield mailbox
            mail = mailbox.mail
            jobs, now = store.open_jobs(self.key), self.clock()
            finished = [job for job in jobs if core.is_finished_with(mail, job, now)]
            kept = set(open_ids(self.key)) - {job.id for job in finished}
            mail = mail._replace(told={job_id: told for job_id, told in mail.told.items() if job_id in kept})
            # The write can fail, so it comes first: news that is not returned must not count as heard. The
            # news of an end needs no write, and so gets through on a full disk.
            if mail != before:
                write_record(session_folder(self.key, "mail.json"), mail._asdict(), durable=False)
            for job in finished:
                store.close(job)


def _patience_record(job: Job) -> dict[str, float]:
    return {"patience": job.patience, "due": job.due}
