"""A task that is under way: a folder with a file for each running call, and one for each call's result.

Hooks that run at once each write their own file, so none needs a lock.
"""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from tracker.base.events import Session
from tracker.base.sessions import key_of
from tracker.base.storage import make_state_folder, read_record, state_folder, write_record
from tracker.checkpoints.capture.task_files import task_folder
from tracker.checkpoints.capture.watches import Watch
from tracker.checkpoints.store.changes import FileChange
from tracker.checkpoints.store.project import Project


class Result(NamedTuple):
    """What one call changed. The times are in nanoseconds since the epoch."""

    started: int
    ended: int
    changes: dict[str, FileChange]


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

            write_record(self._path("task.json"), self.record | {"owner": own_host()}, durable=False)

    def drop(self, name: str) -> None:
        try:
            os.unlink(self._path(f"{name}.json"))
        except FileNotFoundError:
            pass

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
        changes = {path: change.to_record() for path, change in result.changes.items()}
        if changes:
            name = f"result-{result.ended}-{os.urandom(4).hex()}"
            self.keep(name, result._asdict() | {"changes": changes})
            self._read.add(name)

    def results(self) -> Iterator[Result]:
        for name in self._names("result-"):
            record = read_record(self._path(f"{name}.json"), started=int, ended=int, changes=dict)
            if record:
                changes = {path: FileChange.from_record(change) for path, change in record["changes"].items()}
                yield Result(record["started"], record["ended"], changes)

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
        if not any(name.startswith(("call-", "result-")) for name in records):
            self.drop("task")
            try:
                os.rmdir(self._path())
            except OSError:
                pass  # A call has just begun.

    def _names(self, prefix: str) -> list[str]:
        try:
            files = os.listdir(self._path())
        except FileNotFoundError:
            return []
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
