"""Stores a task that is not finished, as a folder with a small record for each open call and each result.

A task is *over* once its turn has ended. Its folder stays until its last call has ended too.
"""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from typing import Any, NamedTuple

from tracker.base.events import Session
from tracker.base.removals import remove_file
from tracker.base.storage import key_of, make_state_folder, read_record, write_record
from tracker.checkpoints.capture.task_files import (
    last_prompt,
    owner_of,
    session_key_in,
    task_folder,
    task_keys,
    task_keys_of,
)
from tracker.checkpoints.capture.watches import CallWatch
from tracker.checkpoints.store.project import Project
from tracker.checkpoints.store.results import RETURNED, Result

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tracker.checkpoints.capture.journal import Journal
    from tracker.checkpoints.store.questions import Question

# This stands in the place of a host's name, for what `ringfence run` records outside any task of a host's.
RUN = "run"
# The name of each record by which a task follows a database starts so.
DATABASE_NOTE = "database-"


class Task:
    """A task is all that one prompt has led to. While it is unfinished, it is a folder of JSON records.

    `key` is the folder's name, and `record` is its `task.json`. The other records are called its notes.
    """

    def __init__(self, key: str, record: dict[str, Any]) -> None:
        self.key = key
        self.record = record
        self.project = Project(record["project"], record["root"])
        self._folder = task_folder(key)

    @classmethod
    def find(cls, key: str) -> Task | None:
        """Returns the stored task with that key, or None if there is none or it is being removed."""
        path = os.path.join(task_folder(key), "task.json")
        record = read_record(path, project=str, root=str, host=str, session=str, started=float)
        # Release 0.2.0 marked a task so while it removed its files.
        if record is None or os.path.exists(os.path.join(task_folder(key), "closed.json")):
            return None
        return cls(key, record)

    @classmethod
    def all_of(cls, session: Session) -> list[Task]:
        """Returns the session's tasks, oldest first."""
        return _oldest_first(task_keys_of(session))

    @classmethod
    def of(cls, session: Session) -> Task:
        """Returns the session's task that is not over, or else a new one, which is stored at its first
        `keep`.
        """
        for task in cls.all_of(session):
            if not task.is_over:
                return task
        project = Project.for_root(session.root)
        record = {
            "project": project.folder,
            "root": project.root,
            "host": session.host,
            "session": session.id,
            "host_files": session.host_files,
            "tracking": session.tracking,
            "started": time.time(),
        }
        first = key_of(session.host, session.id)
        keys = (f"{first}.{number}" if number else first for number in count())
        return cls(next(key for key in keys if not os.path.exists(task_folder(key))), record)

    @property
    def session(self) -> Session:
        """Returns the session that the task belongs to, rebuilt from the task's record."""
        record = self.record
        files, tracking = record.get("host_files", ()), record.get("tracking", False)
        return Session(record["host"], record["session"], record["root"], host_files=files, tracking=tracking)

    @property
    def prompt(self) -> tuple[str, str]:
        """Returns the task's prompt, and the host's mark for where it stands in the conversation.

        A task of `ringfence run` has its command line for a prompt, and no mark.
        """
        if "prompt" in self.record:
            return self.record["prompt"], ""
        return last_prompt(session_key_in(self.key))

    @property
    def is_over(self) -> bool:
        """Tells whether the task's turn has ended. Some of its calls may still be open."""
        return "ending" in self.note("entry")

    @property
    def follows_databases(self) -> bool:
        """Tells whether the task has a record of any database.

        Most have none, and then that code is not loaded.
        """
        return any(file.startswith(DATABASE_NOTE) for file in self._files())

    def note(self, name: str) -> dict[str, Any]:
        """Returns the task's record of that name, or an empty one if it is missing or unreadable."""
        return read_record(self.path_of(f"{name}.json")) or {}

    def has_note(self, name: str) -> bool:
        return os.path.exists(self.path_of(f"{name}.json"))

    def notes(self, prefix: str) -> Iterator[tuple[str, dict[str, Any]]]:
        """Yields the name and content of each readable record whose name starts with the prefix, sorted by
        name.
        """
        for file in sorted(self._files()):
            name = file.removesuffix(".json")
            if file.startswith(prefix) and name != file and (record := self.note(name)):
                yield name, record

    def keep(self, name: str, record: dict[str, Any]) -> None:
        """Writes one of the task's records. If the task is not stored yet, its folder is made first."""
        if not self.has_note("task"):
            make_state_folder("checkpoints", "tasks", self.key)
            owner = self.record.get("owner") or owner_of(session_key_in(self.key))
            write_record(self.path_of("task.json"), self.record | {"owner": owner}, durable=False)
            self.project.note_if_linked()
        write_record(self.path_of(f"{name}.json"), record, durable=False)

    def drop(self, name: str) -> None:
        """Removes the task's record of that name, and then the files that go with it, such as a call's
        journal.
        """
        for file in (f"{name}.json", *(file for file in self._files() if file.startswith(f"{name}."))):
            with suppress(FileNotFoundError):
                remove_file(self.path_of(file))

    def remove(self) -> None:
        """Deletes the task's folder.

        The record of the task goes first, so that no log entry is ever written from half of its files.
        """
        for file in ("task.json", *self._files()):
            with suppress(FileNotFoundError):
                remove_file(self.path_of(file))
        with suppress(OSError):
            os.rmdir(self._folder)

    def now(self) -> int:
        """Returns the time in nanoseconds, later than all results even if the clock has stepped back."""
        # A result's file is named `result-END-RANDOM.json`.
        ends = (file.split("-")[1] for file in self._files() if file.startswith("result-"))
        latest_end = max((int(end) for end in ends if end.isdecimal()), default=0)
        return max(time.time_ns(), latest_end + 1)

    def call(self, name: str) -> OpenCall | None:
        """Returns the task's open call with that name, or None if it has none."""
        return _call_from(self, name, self.note(name))

    def calls(self) -> list[OpenCall]:
        """Returns the task's open calls, with the recorder's stand-ins for what happens between calls."""
        return [call for name, record in self.notes("call-") if (call := _call_from(self, name, record))]

    def journal_path(self, name: str) -> str:
        return self.path_of(f"{name}.journal")

    def add_result(self, result: Result) -> None:
        """Stores what one call did, in a new record whose name has the time of the call's end."""
        self.keep(f"result-{result.ended}-{os.urandom(4).hex()}", result.to_record())

    def results(self) -> Iterator[Result]:
        """Yields the stored results of the task's calls, and then those of its refused calls.

        It skips damaged ones.
        """
        for _, record in (*self.notes("result-"), *self.notes("refused-")):
            with suppress(KeyError, TypeError, ValueError, AttributeError):
                yield Result.from_record(record)

    def questions(self) -> list[Question]:
        """Returns the guard's questions and refusals during this task, oldest first."""
        from tracker.checkpoints.store.questions import Question

        questions = []
        for _, record in self.notes("asked-"):
            with suppress(TypeError):
                questions.append(Question.from_record(record))
        return sorted(questions, key=lambda question: question.time)

    def _files(self) -> list[str]:
        try:
            return os.listdir(self._folder)
        except OSError:
            return []

    def path_of(self, name: str) -> str:
        return os.path.join(self._folder, name)


class OpenCall(NamedTuple):
    """A call that has been announced, and whose step is not complete. `name` is that of its record."""

    task: Task
    name: str
    watch: CallWatch

    @property
    def key(self) -> str:
        """Returns what tells this call from all others: its name and its start time.

        A host may give two calls the same name, but never at the same time.
        """
        return f"{self.name}-{self.watch.started}"

    @property
    def host(self) -> str:
        return str(self.task.record["host"])

    @property
    def session(self) -> str:
        return str(self.task.record["session"])

    @property
    def id(self) -> str:
        return self.watch.id

    @property
    def transcript(self) -> str:
        return self.watch.transcript

    @property
    def started(self) -> int:
        return self.watch.started

    @property
    def is_background(self) -> bool:
        """Tells whether the call has returned, and left a program running."""
        return self.watch.fate.how == RETURNED

    @property
    def is_served(self) -> bool:
        """Tells whether a server carries out the call, such as an MCP server that was running before it."""
        return self.watch.is_served

    def journal(self) -> Journal | None:
        """Reads what the recorder has seen during this call.

        Returns None unless it runs under `ringfence run`.
        """
        if not os.path.exists(self.task.journal_path(self.name)):
            return None
        from tracker.checkpoints.capture.journal import read_journal

        return read_journal(self.task.journal_path(self.name))

    def changed(self, **fields: Any) -> OpenCall:
        """Returns a copy of the call with those fields of its watch replaced. Nothing is stored."""
        return self._replace(watch=self.watch._replace(**fields))

    def keep(self) -> None:
        """Writes the call's watch to its record in the task's folder."""
        self.task.keep(self.name, self.watch._asdict())


def open_tasks() -> list[Task]:
    """Returns the tasks of all projects, oldest first. Those that are over are among them."""
    return _oldest_first(task_keys())


def tasks_in(project: Project) -> list[Task]:
    """Returns the project's unfinished tasks, oldest first."""
    return [task for task in open_tasks() if task.project.folder == project.folder]


def open_calls(session_id: str | None = None) -> list[OpenCall]:
    """Returns the open calls of that session, or of all."""
    tasks = [task for task in open_tasks() if session_id in (None, task.record["session"])]
    return [call for task in tasks for call in task.calls() if not call.watch.is_loose]


def _oldest_first(keys: list[str]) -> list[Task]:
    """Returns the stored tasks that have those keys, oldest first."""
    return sorted(filter(None, map(Task.find, keys)), key=lambda task: task.record["started"])


def _call_from(task: Task, name: str, record: dict[str, Any]) -> OpenCall | None:
    """Returns the open call that a task's record describes, or None if the record is empty or damaged."""
    try:
        return OpenCall(task, name, CallWatch.from_record(record))
    except (KeyError, TypeError, ValueError):
        return None
