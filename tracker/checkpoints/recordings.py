"""Writes the journal of a call for the recorder. `capture/journal.py` has the format, and reads it."""

from __future__ import annotations

import os
import time
from contextlib import suppress

from tracker.base.events import Session
from tracker.base.files import ABSENT, FileState
from tracker.base.storage import write_atomically
from tracker.checkpoints.capture.conclusions import result_so_far
from tracker.checkpoints.capture.forecast import Forecast
from tracker.checkpoints.capture.journal import HEADER, Journal, remark_line, state_line
from tracker.checkpoints.capture.task_files import MAX_TEXT
from tracker.checkpoints.capture.tasks import OpenCall, Task
from tracker.checkpoints.capture.watches import CallWatch
from tracker.checkpoints.repository.notes import RepositoryNote, note_repositories
from tracker.checkpoints.repository.snapshots import Snapshot
from tracker.checkpoints.scans.coverage import Coverage
from tracker.checkpoints.store.net_changes import merged
from tracker.checkpoints.store.saver import SAVING_SECONDS

_TOUCHES_IN_A_ROUND = 4096


class Recording:
    """A recording is the open journal of the task's call `name`. Writing to it may raise an OSError."""

    def __init__(self, task: Task, name: str, watch: CallWatch) -> None:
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
        # The paths that were touched in the round before, and in this one. A round is a number of paths.
        self._touched_last_round: set[str] = set()
        self._touched_this_round: set[str] = set()
        # How many lines of the file are about paths that have been forgotten.
        self._dead_lines = 0
        self._file = self._write_anew()

    @classmethod
    def of_call(cls, session: Session, name: str) -> Recording | None:
        """Starts a recording of the open call of that name in the session's task.

        Returns None if it has none.
        """
        task = Task.of(session)
        return cls(*call) if (call := task.call(name)) else None

    @classmethod
    def outside_calls(cls, task: Task, command: str) -> Recording:
        """Starts a recording of what happens while no call is known to run. It becomes a step of its own."""
        name = f"call-loose-{os.urandom(4).hex()}"
        forecast = Forecast(places=[], git=[], opaque=True, repositories=[])
        settings = task.session.settings
        coverage = Coverage(task.project.root, settings.keep, settings.skip).packed()
        watch = CallWatch(
            task.now(), task.project.root, forecast, command[:MAX_TEXT], coverage=coverage, is_loose=True
        )
        OpenCall(task, name, watch).keep()
        return cls(task, name, watch)

    def is_dropped(self) -> bool:
        """Tells whether the journal's file has been deleted, as it is when the user undoes the open task."""
        return not os.fstat(self._file).st_nlink

    def note(self, path: str, state: FileState, is_own: bool) -> None:
        """Writes down the state that a path has before a touch, unless that adds nothing to the journal.

        `is_own` says that the process belongs to this call, and not to one that runs beside it.
        """
        known = self.journal.states.get(path)
        if known is None or (state.copy and not known.is_saved) or (is_own and path not in self.journal.own):
            self._append(state_line(path, state, is_own))
            self.journal.take(path, state, is_own)
        self._touched_this_round.add(path)
        if len(self._touched_this_round) >= _TOUCHES_IN_A_ROUND:
            self._forget_what_came_and_went()

    def note_remade(self, folder: str) -> None:
        """Writes down, once, that the call removes this folder of a build, of which no copy is kept."""
        if folder not in self.journal.remade:
            self._append(remark_line("remade", folder))
            self.journal.remade.add(folder)

    def note_git_folder(self, folder: str) -> None:
        """Writes down, once, that the call writes in this git folder."""
        if folder not in self.journal.git_folders:
            self._append(remark_line("git", folder))
            self.journal.git_folders.add(folder)

    def note_refusal(self, text: str) -> None:
        """Writes down the message about a change that the recorder has made fail."""
        self._append(remark_line("refused", text))
        self.journal.refused.append(text)

    def note_repositories(self, tops: list[str]) -> None:
        """Takes a snapshot of each of these work trees' repositories that has none yet."""
        old = self.watch.repositories
        if new_tops := [top for top in tops if top not in old.trees]:
            new = note_repositories(new_tops[0], new_tops, time.monotonic() + 2 * SAVING_SECONDS)
            if new.trees:
                note = RepositoryNote(old.trees | new.trees, new.snapshots | old.snapshots)
                call = self.task.call(self.name) or OpenCall(self.task, self.name, self.watch)
                self.watch = call.watch._replace(repositories=note)
                call._replace(watch=self.watch).keep()

    def has_whole(self, git_folder: str) -> bool:
        """Tells whether the call has a snapshot from which all of that git folder can come back."""

        if git_folder not in self._is_whole:
            snapshot = Snapshot.load(self.watch.repositories.snapshots.get(git_folder, ""))
            self._is_whole[git_folder] = bool(snapshot and snapshot.is_whole)
        return self._is_whole[git_folder]

    def is_new_in_task(self, inode: int) -> bool:
        """Tells whether an earlier step made the file with that inode, so that an undo of the task has no
        need of it.
        """

        changes = merged(self.task.results()).changes.values()
        was_there = any(change.before.stamp.inode == inode for change in changes)
        return not was_there and any(change.after.stamp.inode == inode for change in changes)

    def finish(self) -> None:
        """Stores what was recorded as a step of the task, and removes the open call, unless it has been
        dropped.
        """

        if not self.is_dropped():
            self.task.add_result(result_so_far(OpenCall(self.task, self.name, self.watch)))
            self.task.drop(self.name)

    def close(self) -> None:
        os.close(self._file)

    def _append(self, line: bytes) -> None:
        """Adds a line to the journal's file. If only a part fits, it ends that line and raises an OSError."""
        if os.write(self._file, line) < len(line):
            with suppress(OSError):
                os.write(self._file, b"\n")
            raise OSError("the disk is full")

    def _forget_what_came_and_went(self) -> None:
        """Ends a round, and drops from the journal the paths that did not exist before and are gone again.

        Otherwise a program that makes and deletes files all day would fill the memory. A path has to rest for
        a round first, since the system call that makes it may not have run yet. The file is rewritten once
        most of it is stale.
        """
        journal = self.journal
        rested = self._touched_last_round - self._touched_this_round
        self._touched_last_round = self._touched_this_round
        self._touched_this_round = set()
        for path in rested:
            if journal.states.get(path) is ABSENT and not os.path.lexists(path):
                del journal.states[path]
                journal.own.discard(path)
                self._dead_lines += 1
        if self._dead_lines > len(journal.states):
            old_file = self._file
            self._file = self._write_anew()
            self._dead_lines = 0
            os.close(old_file)

    def _write_anew(self) -> int:
        """Writes the journal's whole file from memory, and returns a descriptor for appending to it."""
        journal, path = self.journal, self.task.journal_path(self.name)
        lines = (
            HEADER,
            *(
                state_line(touched, state, touched in journal.own)
                for touched, state in journal.states.items()
            ),
            *(remark_line("remade", folder) for folder in journal.remade),
            *(remark_line("git", folder) for folder in journal.git_folders),
            *(remark_line("refused", text) for text in journal.refused),
        )
        write_atomically(path, b"".join(lines), durable=False)
        return os.open(path, os.O_WRONLY | os.O_APPEND)
