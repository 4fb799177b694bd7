"""A task that is under way: a folder with a file for each running call, and one for each call's result.

Hooks that run at once each write their own file, so none needs a lock.
"""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from tracker.base.events import Session
from tracker.base.storage import (
    key_of,
    make_state_folder,
    read_record,
    state_folder,
    write_atomically,
    write_record,
)
from tracker.checkpoints.capture.task_files import last_prompt, task_folder
from tracker.checkpoints.capture.watches import Watch
from tracker.checkpoints.store.project import Project
from tracker.checkpoints.store.results import Result

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tracker.checkpoints.capture.journal import Journal
    from tracker.checkpoints.store.questions import Question

# In the place of a host's name, for what `ringfence run` records outside any task of a host's.
RUN = "run"


class Task:
    def __init__(self, key: str, record: dict[str, Any]) -> None:
        self.key = key
        self.record = record
        self.project = Project(record["project"], record["root"])
        self._folder = task_folder(key)
        # Each file that has been read, so that closing the task leaves what came later.
        self._read: set[str] = set()

    @classmethod
    def find(cls, key: str) -> Task | None:
        path = os.path.join(task_folder(key), "task.json")
        record = read_record(path, project=str, root=str, host=str, session=str, started=float)
        return None if record is None else cls(key, record)

    @classmethod
    def of(cls, session: Session) -> Task:
        """The session's task. If it has none, `keep` will make this one."""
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
        key = key_of(session.host, session.id)
        return cls.find(key) or cls(key, record)

    @property
    def session(self) -> Session:
        record = self.record
        files, tracking = record.get("host_files", ()), record.get("tracking", False)
        return Session(record["host"], record["session"], record["root"], host_files=files, tracking=tracking)

    @property
    def prompt(self) -> tuple[str, str]:
        """As `last_prompt`. A run has its command line in that place."""
        return (self.record["prompt"], "") if "prompt" in self.record else last_prompt(self.key)

    def note(self, name: str) -> dict[str, Any]:
        return read_record(self._path(f"{name}.json")) or {}

    def keep(self, name: str, record: dict[str, Any]) -> None:
        make_state_folder("checkpoints", "tasks", self.key)
        self._open()
        write_record(self._path(f"{name}.json"), record, durable=False)
        # The task before may have been closed meanwhile.
        self._open()

    def _open(self) -> None:
        if Task.find(self.key) is None:
            from tracker.base.processes import own_host

            write_record(
                self._path("task.json"),
                {"owner": self.record.get("owner") or own_host()} | self.record,
                durable=False,
            )

    def keep_baseline(self, name: str, number: int, content: bytes) -> None:
        """A call has its own copy, since other calls bring the project's up to date meanwhile."""
        write_atomically(self.baseline_path(name, number), content, durable=False)

    def baseline_path(self, name: str, number: int) -> str:
        return self._path(f"{name}.baseline-{number}")

    def journal_path(self, name: str) -> str:
        return self._path(f"{name}.journal")

    def journal(self, name: str) -> Journal | None:
        """None unless the call has run under `ringfence run`."""
        if not self.is_recorded(name):
            return None
        from tracker.checkpoints.capture.journal import read_journal

        return read_journal(self.journal_path(name))

    def is_recorded(self, name: str) -> bool:
        return os.path.exists(self.journal_path(name))

    def note_end(self, name: str) -> None:
        """If the hook is killed from here on, the call is still known to have run."""
        with suppress(OSError):
            open(self._path(f"{name}.ended"), "wb").close()

    def has_ended(self, name: str) -> bool:
        return os.path.exists(self._path(f"{name}.ended"))

    def now(self) -> int:
        """In nanoseconds, and later than all its results, even if the clock has stepped back."""
        ends = (file.split("-")[1] for file in self._files() if file.startswith("result-"))
        return max(time.time_ns(), max(map(int, filter(str.isdecimal, ends)), default=0) + 1)

    def drop(self, name: str) -> None:
        """Removes the record and then, for a call, the files that go with it."""
        others = (
            [file for file in self._files() if file.startswith(f"{name}.")]
            if name.startswith("call-")
            else []
        )
        for file in (f"{name}.json", *others):
            with suppress(FileNotFoundError):
                os.unlink(self._path(file))

    def spare(self, name: str) -> None:
        """Keeps a file when the task is removed."""
        self._read.discard(name)

    def watch(self, name: str) -> Watch | None:
        try:
            return Watch.from_record(self.note(name))
        except (KeyError, TypeError, ValueError):
            return None

    def watches(self) -> dict[str, Watch]:
        return {name: watch for name in self._names("call-") if (watch := self.watch(name))}

    def add_result(self, result: Result) -> None:
        if result.changes or result.remade or result.repositories:
            name = f"result-{result.ended}-{os.urandom(4).hex()}"
            self.keep(name, result.to_record())
            self._read.add(name)

    def results(self) -> Iterator[Result]:
        for name in self._names("result-"):
            if record := read_record(self._path(f"{name}.json"), started=int, ended=int, changes=dict):
                yield Result.from_record(record)

    def add_question(self, name: str, question: Question) -> None:
        self.keep(f"asked-{name}", question._asdict())

    def note_run(self, name: str) -> None:
        """If the guard had asked about the call, the answer was yes."""
        if question := self.note(f"asked-{name}"):
            self.keep(f"asked-{name}", question | {"ran": True})

    def questions(self) -> list[Question]:
        from tracker.checkpoints.store.questions import Question

        paths = (self._path(f"{name}.json") for name in self._names("asked-"))
        records = filter(None, (read_record(path, time=int, command=str, verdict=str) for path in paths))
        return sorted(map(Question.from_record, records), key=lambda question: question.time)

    def remove(self) -> None:
        """In this order, a task that is half removed is never closed again with half of its files."""
        closed = self._path("closed.json")
        write_record(closed, {"names": sorted(self._read)}, durable=False)
        self.finish_removing()

    def finish_removing(self) -> None:
        record = self.note("closed")
        if not record:
            return
        for name in (*record["names"], "entry", "nested", "settled", "closed"):
            self.drop(name)
        # The draft of a hook that was killed does not keep the task open.
        records = (name for name in os.listdir(self._path()) if name.endswith(".json"))
        if not any(name.startswith(("call-", "result-", "asked-")) for name in records):
            self.drop("task")
            try:
                os.rmdir(self._path())
            except OSError:
                pass  # A call has just begun.

    def _files(self) -> list[str]:
        try:
            return os.listdir(self._path())
        except OSError:
            return []

    def _names(self, prefix: str) -> list[str]:
        files = self._files()
        names = sorted(file[:-5] for file in files if file.startswith(prefix) and file.endswith(".json"))
        self._read.update(names)
        return names

    def _path(self, *names: str) -> str:
        return os.path.join(self._folder, *names)


def open_tasks() -> list[Task]:
    try:
        keys = sorted(os.listdir(state_folder("checkpoints", "tasks")))
    except OSError:
        return []
    return sorted(filter(None, map(Task.find, keys)), key=lambda task: task.record["started"])
