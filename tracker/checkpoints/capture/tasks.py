"""A task that is not finished: a folder with a small record for each open call, and for all that is known.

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
from tracker.checkpoints.capture.watches import Watch
from tracker.checkpoints.store.project import Project
from tracker.checkpoints.store.results import RETURNED, Result

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tracker.checkpoints.capture.journal import Journal
    from tracker.checkpoints.store.questions import Question

# In the place of a host's name, for what `ringfence run` records outside any task of a host's.
RUN = "run"
# The name of each record by which a task follows a database starts so.
DATABASE_NOTE = "database-"


class Task:
    def __init__(self, key: str, record: dict[str, Any]) -> None:
        self.key = key
        self.record = record
        self.project = Project(record["project"], record["root"])
        self._folder = task_folder(key)

    @classmethod
    def find(cls, key: str) -> Task | None:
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
        """Returns the session's task that is not over. If it has none, `keep` will make this one."""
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
        record = self.record
        files, tracking = record.get("host_files", ()), record.get("tracking", False)
        return Session(record["host"], record["session"], record["root"], host_files=files, tracking=tracking)

    @property
    def prompt(self) -> tuple[str, str]:
        """Returns what `last_prompt` does. A run has its command line in that place."""
        if "prompt" in self.record:
            return self.record["prompt"], ""
        return last_prompt(session_key_in(self.key))

    @property
    def is_over(self) -> bool:
        return "ending" in self.note("entry")

    @property
    def follows_databases(self) -> bool:
        """Most tasks follow none, and then the code for those is not loaded."""
        return any(file.startswith(DATABASE_NOTE) for file in self._files())

    def note(self, name: str) -> dict[str, Any]:
        return read_record(self.path_of(f"{name}.json")) or {}

    def has_note(self, name: str) -> bool:
        return os.path.exists(self.path_of(f"{name}.json"))

    def notes(self, prefix: str) -> Iterator[tuple[str, dict[str, Any]]]:
        """Yields each readable record whose name starts so, with its name."""
        for file in sorted(self._files()):
            name = file.removesuffix(".json")
            if file.startswith(prefix) and name != file and (record := self.note(name)):
                yield name, record

    def keep(self, name: str, record: dict[str, Any]) -> None:
        if not self.has_note("task"):
            make_state_folder("checkpoints", "tasks", self.key)
            owner = self.record.get("owner") or owner_of(session_key_in(self.key))
            write_record(self.path_of("task.json"), self.record | {"owner": owner}, durable=False)
            self.project.note_if_linked()
        write_record(self.path_of(f"{name}.json"), record, durable=False)

    def drop(self, name: str) -> None:
        """Removes the record, and then the files that go with it."""
        for file in (f"{name}.json", *(file for file in self._files() if file.startswith(f"{name}."))):
            with suppress(FileNotFoundError):
                remove_file(self.path_of(file))

    def remove(self) -> None:
        """The record of the task goes first, so that no entry is ever written from half of its files."""
        for file in ("task.json", *self._files()):
            with suppress(FileNotFoundError):
                remove_file(self.path_of(file))
        with suppress(OSError):
            os.rmdir(self._folder)

    def now(self) -> int:
        """Returns the time in nanoseconds, later than all results even if the clock has stepped back."""
        ends = (file.split("-")[1] for file in self._files() if file.startswith("result-"))
        return max(time.time_ns(), max(map(int, filter(str.isdecimal, ends)), default=0) + 1)

    def call(self, name: str) -> OpenCall | None:
        return _call_from(self, name, self.note(name))

    def calls(self) -> list[OpenCall]:
        return [call for name, record in self.notes("call-") if (call := _call_from(self, name, record))]

    def journal_path(self, name: str) -> str:
        return self.path_of(f"{name}.journal")

    def add_result(self, result: Result) -> None:
        self.keep(f"result-{result.ended}-{os.urandom(4).hex()}", result.to_record())

    def results(self) -> Iterator[Result]:
        for _, record in (*self.notes("result-"), *self.notes("refused-")):
            with suppress(KeyError, TypeError, ValueError, AttributeError):
                yield Result.from_record(record)

    def questions(self) -> list[Question]:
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
    watch: Watch

    @property
    def key(self) -> str:
        """A host may give two calls the same name, but never at the same time."""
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
        """Whether it has returned, and left a program running."""
        return self.watch.fate.how == RETURNED

    @property
    def is_served(self) -> bool:
        return self.watch.is_served

    def journal(self) -> Journal | None:
        """Returns None unless the call runs under `ringfence run`."""
        if not os.path.exists(self.task.journal_path(self.name)):
            return None
        from tracker.checkpoints.capture.journal import read_journal

        return read_journal(self.task.journal_path(self.name))

    def changed(self, **fields: Any) -> OpenCall:
        return self._replace(watch=self.watch._replace(**fields))

    def keep(self) -> None:
        self.task.keep(self.name, self.watch._asdict())


def open_tasks() -> list[Task]:
    """Returns the tasks of all projects, oldest first. Those that are over are among them."""
    return _oldest_first(task_keys())


def tasks_in(project: Project) -> list[Task]:
    return [task for task in open_tasks() if task.project.folder == project.folder]


def open_calls(session_id: str | None = None) -> list[OpenCall]:
    """Returns the open calls of that session, or of all."""
    tasks = [task for task in open_tasks() if session_id in (None, task.record["session"])]
    return [call for task in tasks for call in task.calls() if not call.watch.is_loose]


def _oldest_first(keys: list[str]) -> list[Task]:
    return sorted(filter(None, map(Task.find, keys)), key=lambda task: task.record["started"])


def _call_from(task: Task, name: str, record: dict[str, Any]) -> OpenCall | None:
    try:
        return OpenCall(task, name, Watch.from_record(record))
    except (KeyError, TypeError, ValueError):
        return None
