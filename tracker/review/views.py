"""This module has what a review shows on each level: projects, tasks, steps and files.

None of these ever changes.

The texts to be shown have no secrets. They may have control characters, so whoever prints one makes it
`printable`.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

from tracker.base.paths import shown
from tracker.checkpoints import (
    FileChange,
    LogEntry,
    Point,
    Project,
    Question,
    Result,
    log,
    only_step,
    own_changes,
)
from tracker.review.concerns import MENDED_BY_UNDO, Concern, Kind, abridged, may_be_users, urgency_of


class TaskView(NamedTuple):
    """A task view is one entry of the log in brief: a task, or an undo, a restore or a rollback."""

    project: Project
    id: int
    # These four are as in `LogEntry`.
    kind: str
    state: str
    host: str
    time: float
    # The prompt as it is stored, and what takes today's secrets out of it. Only `subject` is to be shown.
    stored_prompt: str
    mask: Callable[[str], str]
    step_count: int
    # How many paths it changed. Folders count, and so do both paths of a moved file.
    path_count: int
    # They come most urgent first. Where many files have the same kind, one concern stands for most of them.
    concerns: tuple[Concern, ...]
    # Whether any of its changes may be the user's.
    may_be_users: bool
    # Whether it changed a file, a repository or a database.
    has_changes: bool
    # The deleted files whose content git does not have.
    not_in_git: frozenset[str]
    # It is another once the task has grown.
    extent: tuple[int, ...]
    # Whether a later entry has taken it back whole. Only the concerns that outlast an undo are then left.
    is_undone: bool = False
    # Whether some of its steps, files or lines have been taken back, and not all of it at once.
    is_partly_undone: bool = False

    @property
    def subject(self) -> str:
        """Returns the prompt's first line. Masking is slow, so it waits until a task is shown."""
        return log.subject_of(self.mask(self.stored_prompt))

    @property
    def point(self) -> Point:
        return Point(self.id)

    @property
    def is_open(self) -> bool:
        """Tells whether the agent may still be at work on it."""
        return self.state == log.OPEN

    @property
    def order(self) -> tuple[int, float, int]:
        """Returns a key by which the most urgent task sorts first, and among equals the newest."""
        return urgency_of(self.concerns[:1]), -self.time, -self.id

    def as_undone(self) -> TaskView:
        """Returns the task flagged as undone, with only the concerns that an undo does not settle."""
        return self._replace(is_undone=True, concerns=tuple(_outlasting_undo(self.concerns)))


class ProjectView(NamedTuple):
    """A project view is one project with the tasks that the review shows of it."""

    project: Project
    # For a linked worktree, the main one's folder.
    main_folder: str | None
    # Whether its folder is no longer there.
    is_gone: bool
    # They are in the order of attention.
    tasks: tuple[TaskView, ...]
    # The files of the entries that cannot be read.
    damaged: tuple[str, ...]
    # Why the open tasks could not be brought up to date, or the log not be read. It is usually empty.
    fault: str = ""

    @property
    def concerns(self) -> list[Concern]:
        """Returns the concerns of all its tasks, the most urgent first."""
        return sorted((each for task in self.tasks for each in task.concerns), key=lambda each: each.kind)

    @property
    def order(self) -> tuple[float, ...]:
        """Returns a key by which a project sorts as its most urgent task does, and one with no task last."""
        return self.tasks[0].order if self.tasks else (len(Kind), 0, 0)


class FileView(NamedTuple):
    """A file view is one path's change in a step or a task, with the concerns about it."""

    # The step or the whole entry, of which `change` is the change at `path`.
    point: Point
    path: str
    # The path as it is shown: relative to the project, or absolute if it is outside.
    name: str
    change: FileChange
    concerns: tuple[Concern, ...]

    @property
    def may_be_users(self) -> bool:
        return may_be_users(self.change)


class StepView(NamedTuple):
    """A step view is one call of a task, with the guard's question and the concerns about it."""

    point: Point
    # It has the `command`, the `outcome`, the `exit_status` and when it `ended`.
    call: Result
    # What the guard asked about the call, if anything.
    question: Question | None
    # They are abridged, as a task's are.
    concerns: tuple[Concern, ...]

    @property
    def subject(self) -> str:
        return log.subject_of(self.call.command)

    @property
    def may_be_users(self) -> bool:
        return any(map(may_be_users, self.call.changes.values()))


class TaskDetail:
    """A task detail is all of one task.

    `entry` has no secrets in its texts, and `steps` are in the order of running.
    """

    def __init__(self, task: TaskView, entry: LogEntry, concerns: Iterable[Concern]) -> None:
        self.task = task
        self.entry = entry
        # The versions that a merge has made, to leave other people's lines out of a diff.
        self.merged_copies: set[str] = set()
        self._shown_entries: dict[int | None, LogEntry] = {}
        by_point: dict[Point, list[Concern]] = {}
        self._by_path: dict[str, tuple[Concern, ...]] = {}
        for concern in _outlasting_undo(concerns) if task.is_undone else concerns:
            by_point.setdefault(concern.point, []).append(concern)
            if concern.path:
                self._by_path[concern.path] = (*self._by_path.get(concern.path, ()), concern)
        asked = {question.call: question for question in entry.questions if question.call}
        self.steps: list[StepView] = []
        for number, call in enumerate(entry.steps, 1):
            point = Point(entry.id, number)
            own = abridged(by_point.get(point, ()), point)
            self.steps.append(StepView(point, call, asked.get(call.call), own))

    def entry_at(self, step: int | None = None) -> LogEntry:
        """Returns the task, or one step as if that were all of it, with the changes of `ringfence diff`.

        Those leave out what a person or a pull changed in between. Steps count from 1.
        """
        if step not in self._shown_entries:
            entry = self.entry if step is None else only_step(self.entry, step)
            changes = own_changes(entry)
            for path, change in changes.items():
                if change is not entry.changes[path] and change.before.copy:
                    self.merged_copies.add(change.before.copy)
            self._shown_entries[step] = entry._replace(changes=changes)
        return self._shown_entries[step]

    def files(self, step: int | None = None) -> list[FileView]:
        """Returns the files of that step, or of the whole task: first those with a concern, then by name."""
        point, folder = Point(self.entry.id, step), self.task.project.folder
        files = []
        for path, change in self.entry_at(step).changes.items():
            concerns = self._by_path.get(path, ())
            if step is not None:
                concerns = tuple(
                    each for each in concerns if each.point == point or each.kind == Kind.OUTSIDE
                )
            files.append(FileView(point, path, shown(path, folder), change, concerns))
        return sorted(files, key=lambda file: (urgency_of(file.concerns), file.name))


def tally_of(concerns: Iterable[Concern]) -> dict[Kind, int]:
    """Returns how many there are of each kind, the most urgent first."""
    tally: Counter[Kind] = Counter()
    for concern in concerns:
        tally[concern.kind] += concern.number
    return dict(sorted(tally.items()))


def _outlasting_undo(concerns: Iterable[Concern]) -> list[Concern]:
    """Returns the concerns that stay true once their task has been undone."""
    return [concern for concern in concerns if concern.kind not in MENDED_BY_UNDO]
