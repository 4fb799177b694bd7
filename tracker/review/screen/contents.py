"""This module reads the steps and files of the tasks that the user looks into, and keeps them for a while."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from tracker.base.paths import shown
from tracker.checkpoints import FileChange, LogEntry, has, renames_in
from tracker.review.overview import Overview
from tracker.review.views import FileView, TaskDetail, TaskView

# A step's number, or None for the task as a whole.
Level = int | None
# A project's folder, and the number of an entry in its log.
TaskKey = tuple[str, int]


def key_of(task: TaskView) -> TaskKey:
    return task.project.folder, task.id


class File(NamedTuple):
    """A file is one row of the tree. One that was moved has its new path first, and then its old one."""

    view: FileView
    paths: tuple[str, ...]
    name: str


class TaskContent:
    """A task's content is its steps and files, as they stood when the task was read."""

    def __init__(self, detail: TaskDetail) -> None:
        self.task = detail.task
        self.entry = detail.entry
        self.steps = detail.steps
        self._detail = detail
        self._entries: dict[Level, LogEntry] = {None: detail.entry_at()}
        self._files: dict[Level, list[File]] = {}
        self._steps_of: dict[str, list[Level]] = {}
        for number in range(1, len(self.steps) + 1):
            self._entries[number] = detail.entry_at(number)
            for path in self.changes(number):
                self._steps_of.setdefault(path, []).append(number)

    @property
    def levels(self) -> list[Level]:
        """Returns None, which stands for the whole task, and then the number of each step."""
        return list(self._entries)

    def entry_at(self, level: Level) -> LogEntry:
        return self._entries[level]

    def changes(self, level: Level) -> dict[str, FileChange]:
        return self._entries[level].changes

    def leaves_out_lines(self, level: Level, path: str) -> bool:
        """Tells whether other people's lines have been merged out of that file's diff."""
        logged = self.steps[level - 1].call.changes if level else self.entry.changes
        return self.changes(level)[path].before != logged[path].before

    def has_merged_copies(self) -> bool:
        """Tells whether the store still has the versions that a merge made for the diffs."""
        return all(map(has, self._detail.merged_copies))

    def levels_of(self, path: str) -> list[Level]:
        """Returns the steps that changed the path. An undo has none, so there it is the entry's own."""
        return self._steps_of.get(path, [None])

    def files(self, level: Level) -> list[File]:
        """Returns the files of that step or of the whole task, with a moved one as one.

        The first call for a level may read files, to tell which were moved. Make it in a thread.
        """
        if level not in self._files:
            renames = renames_in(self.changes(level))
            old_paths = set(renames.values())
            files = []
            for view in self._detail.files(level):
                if old := renames.get(view.path):
                    name = f"{shown(old, self.task.project.folder)} → {view.name}"
                    files.append(File(view, (view.path, old), name))
                elif view.path not in old_paths:
                    files.append(File(view, (view.path,), view.name))
            self._files[level] = files
        return self._files[level]


def content_of(overview: Overview, task: TaskView) -> TaskContent:
    """Reads the task unless it was read lately. It raises `RingfenceError` if the entry is gone."""
    content = _cached_content(overview, task)
    # The store keeps a merged version for minutes, and a review may stay open for hours.
    if not content.has_merged_copies():
        _cached_content.cache_clear()
        content = _cached_content(overview, task)
    return content


@lru_cache(maxsize=16)
def _cached_content(overview: Overview, task: TaskView) -> TaskContent:
    return TaskContent(overview.detail(task))
