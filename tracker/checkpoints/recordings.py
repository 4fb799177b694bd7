"""The recorder's end of a journal."""

from __future__ import annotations

import os
import time
from contextlib import suppress

from tracker.base.events import Session
from tracker.base.files import ABSENT, FileState
from tracker.base.storage import write_atomically
from tracker.checkpoints.capture.forecast import Forecast
from tracker.checkpoints.capture.journal import HEADER, Journal, remark_line, state_line
from tracker.checkpoints.capture.task_files import MAX_TEXT
from tracker.checkpoints.capture.tasks import OpenCall, Task
from tracker.checkpoints.capture.watches import Watch
from tracker.checkpoints.repository.notes import Note, note_repositories
from tracker.checkpoints.scans.coverage import Coverage
from tracker.checkpoints.store.saver import SAVING_SECONDS

_TOUCHES_IN_A_ROUND = 4096


class Recording:
    """Of the call `name`, whose watch is in the session's task. Writing to it may raise an OSError."""

    def __init__(self, task: Task, name: str, watch: Watch) -> None:
        self.task = task
        self.name = name
        self.watch = watch
        self.journal = Journal.empty()
        # The paths whose state has no copy, by the file's device and inode, since it may be moved.
        self.unsaved: dict[tuple[int, int], list[str]] = {}
        # The earlier state of each file with several names that has been changed in place.
        self.shared: dict[tuple[int, int], FileState] = {}
        # Whether a new path may lead to such a file.
        self.has_moved_shared = False
        self._is_whole: dict[str, bool] = {}
        self._rounds: tuple[set[str], set[str]] = set(), set()
        self._dead_lines = 0
        self._file = self._write_anew()

    @classmethod
    def of_call(cls, session: Session, name: str) -> Recording | None:
        task = Task.of(session)
        return cls(*call) if (call := task.call(name)) else None

    @classmethod
    def loose(cls, task: Task, command: str) -> Recording:
        """For what happens while no call is known to run. It becomes a step of its own."""
        name, forecast = f"call-loose-{os.urandom(4).hex()}", Forecast([], [], True, [])
        settings = task.session.settings
        coverage = Coverage(task.project.root, settings.keep, settings.skip).packed()
        watch = Watch(
            task.now(), task.project.root, forecast, command[:MAX_TEXT], coverage=coverage, is_loose=True
        )
        OpenCall(task, name, watch).keep()
        return cls(task, name, watch)

    def is_dropped(self) -> bool:
        """As when the user has undone the open task."""
        return not os.fstat(self._file).st_nlink

    def note(self, path: str, state: FileState, is_own: bool) -> None:
        known = self.journal.states.get(path)
        if known is None or (state.copy and not known.is_saved) or (is_own and path not in self.journal.own):
            self._append(state_line(path, state, is_own))
            self.journal.take(path, state, is_own)
        self._rounds[1].add(path)
        if len(self._rounds[1]) >= _TOUCHES_IN_A_ROUND:
            self._forget_what_came_and_went()

    def note_remade(self, folder: str) -> None:
        if folder not in self.journal.remade:
            self._append(remark_line("remade", folder))
            self.journal.remade.add(folder)

    def note_git_folder(self, folder: str) -> None:
        if folder not in self.journal.git_folders:
            self._append(remark_line("git", folder))
            self.journal.git_folders.add(folder)

    def note_refusal(self, text: str) -> None:
        self._append(remark_line("refused", text))
        self.journal.refused.append(text)

    def note_repositories(self, tops: list[str]) -> None:
        """Takes a snapshot of each of these work trees' repositories that has none yet."""
        old = self.watch.repositories
        if new_tops := [top for top in tops if top not in old.trees]:
            new = note_repositories(new_tops[0], new_tops, time.monotonic() + 2 * SAVING_SECONDS)
            if new.trees:
                note = Note(old.trees | new.trees, new.snapshots | old.snapshots)
                call = self.task.call(self.name) or OpenCall(self.task, self.name, self.watch)
                self.watch = call.watch._replace(repositories=note)
                call._replace(watch=self.watch).keep()

    def has_whole(self, git_folder: str) -> bool:
        """Whether all of that git folder can come back."""
        from tracker.checkpoints.repository.snapshots import Snapshot

        if git_folder not in self._is_whole:
            snapshot = Snapshot.load(self.watch.repositories.snapshots.get(git_folder, ""))
            self._is_whole[git_folder] = bool(snapshot and snapshot.is_whole)
        return self._is_whole[git_folder]

    def is_new_in_task(self, inode: int) -> bool:
        """Whether an earlier step has made that file, so that an undo of the task has no need of it."""
        from tracker.checkpoints.store.net_changes import merged

        changes = merged(self.task.results()).changes.values()
        was_there = any(change.before.stamp.inode == inode for change in changes)
        return not was_there and any(change.after.stamp.inode == inode for change in changes)

    def finish(self) -> None:
        """Makes it a step of its task."""
        from tracker.checkpoints.capture.conclusions import result_so_far

        if not self.is_dropped():
            self.task.add_result(result_so_far(OpenCall(self.task, self.name, self.watch)))
            self.task.drop(self.name)

    def close(self) -> None:
        os.close(self._file)

    def _append(self, line: bytes) -> None:
        if os.write(self._file, line) < len(line):
            with suppress(OSError):
                os.write(self._file, b"\n")
            raise OSError("the disk is full")

    def _forget_what_came_and_went(self) -> None:
        """Or a program that makes and deletes files all day would fill the memory.

        A path has to rest for a round first, since the call that makes it may not have run yet.
        """
        (older, newer), journal = self._rounds, self.journal
        self._rounds = newer, set()
        for path in older - newer:
            if journal.states.get(path) is ABSENT and not os.path.lexists(path):
                del journal.states[path]
                journal.own.discard(path)
                self._dead_lines += 1
        if self._dead_lines > len(journal.states):
            old, self._file, self._dead_lines = self._file, self._write_anew(), 0
            os.close(old)

    def _write_anew(self) -> int:
        journal, path = self.journal, self.task.journal_path(self.name)
        lines = (
            HEADER,
            *(state_line(each, state, each in journal.own) for each, state in journal.states.items()),
            *(remark_line("remade", each) for each in journal.remade),
            *(remark_line("git", each) for each in journal.git_folders),
            *(remark_line("refused", each) for each in journal.refused),
        )
        write_atomically(path, b"".join(lines), durable=False)
        return os.open(path, os.O_WRONLY | os.O_APPEND)
