"""This module makes the rows of the tree: what needs attention, and then projects, tasks, steps and files."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import NamedTuple

from tracker.review.concerns import Concern
from tracker.review.screen.contents import File, Level, TaskContent, TaskKey, key_of
from tracker.review.views import ProjectView, StepView, TaskView

# A key is a row's parent's key and one more item. It stays the same while the rows around it change.
Key = tuple[object, ...]

ATTENTION: Key = ("attention",)

_FIRST_CONCERNS = 6
# The projects share these rows, but each has a few.
_FIRST_TASKS = 40
_FIRST_TASKS_EACH = 5
_MORE_ROWS = 200


class Attention(NamedTuple):
    """This heads the concerns of all projects."""

    number: int


class More(NamedTuple):
    """This stands for the rows that have not been made."""

    number: int


class TreeRow(NamedTuple):
    """A tree row is one line of the tree, with the `item` that it shows."""

    key: Key
    item: Attention | Concern | ProjectView | TaskView | StepView | File | More
    # What a mark on the row is about, if it can have one.
    task: TaskView | None = None
    level: Level = None
    paths: tuple[str, ...] = ()
    # None if nothing is below it.
    is_open: bool | None = None


def key_at(task: TaskView, level: Level = None, path: str | None = None) -> Key:
    """Returns the key of the row of a task, of one of its steps, or of a file in either."""
    return (*key_of(task), *(part for part in (level, path) if part))


def urgent_concerns(
    projects: Iterable[ProjectView], limit: int
) -> tuple[list[tuple[TaskView, Concern]], int]:
    """Returns the most urgent concerns with their tasks, and how many there are in all."""
    tasks = (task for view in projects for task in takewhile(lambda task: task.concerns, view.tasks))
    found = [(task, concern) for task in tasks for concern in task.concerns]
    return heapq.nsmallest(limit, found, key=lambda each: (each[1].kind, -each[0].time)), len(found)


class Outline:
    """The outline knows what is unfolded, and makes rows only for that."""

    def __init__(self) -> None:
        self.projects: tuple[ProjectView, ...] = ()
        # The tasks that are unfolded.
        self.contents: dict[TaskKey, TaskContent] = {}
        self._open_steps: set[Key] = set()
        self._folded: set[Key] = set()
        self._added_rows: dict[Key, int] = {}
        # These tasks have a row even if they are not among their project's first.
        self._kept: set[TaskKey] = set()

    def keep(self, task: TaskView) -> None:
        """Gives the task a row from now on, even if it is not among its project's first."""
        self._kept.add(key_of(task))

    def unfold(self, key: Key) -> None:
        """Unfolds a project, or the concerns."""
        self._folded.discard(key)

    def unfold_task(self, content: TaskContent, level: Level = None) -> None:
        """Unfolds the task and its project, and with a level that step too."""
        self.unfold((content.task.project.folder,))
        self.keep(content.task)
        self.contents[key_of(content.task)] = content
        if level:
            self._open_steps.add(key_at(content.task, level))

    def fold(self, row: TreeRow) -> None:
        if isinstance(row.item, TaskView):
            self.contents.pop(key_of(row.item), None)
        elif isinstance(row.item, StepView):
            self._open_steps.discard(row.key)
        else:
            self._folded.add(row.key)

    def add_rows(self, parent: Key) -> None:
        """Lets more rows show below that project, or below the concerns."""
        self._added_rows[parent] = self._added_rows.get(parent, 0) + _MORE_ROWS

    def listed_levels(self, content: TaskContent) -> list[Level]:
        """Returns the levels whose files have rows once the task is unfolded."""
        if not content.steps:
            return [None]
        return [level for level in content.levels if key_at(content.task, level) in self._open_steps]

    def rows(self) -> list[TreeRow]:
        rows = list(self._attention_rows())
        for view in self.projects:
            rows += self._project_rows(view)
        return rows

    def _attention_rows(self) -> Iterator[TreeRow]:
        """Yields the heading "Needs attention" and, unless it is folded, the most urgent concerns.

        With no concern, it yields nothing.
        """
        limit = _FIRST_CONCERNS + self._added_rows.get(ATTENTION, 0)
        concerns, number = urgent_concerns(self.projects, limit)
        if not number:
            return
        is_open = ATTENTION not in self._folded
        yield TreeRow(ATTENTION, Attention(number), is_open=is_open)
        if not is_open:
            return
        for task, concern in concerns:
            key = (*ATTENTION, (key_of(task), task.concerns.index(concern), concern))
            yield TreeRow(key, concern, task, concern.point.step, (concern.path,) if concern.path else ())
        if number > limit:
            yield TreeRow((*ATTENTION, More), More(number - limit))

    def _project_rows(self, view: ProjectView) -> Iterator[TreeRow]:
        """Yields the project's row and, unless it is folded, its first tasks and a row for the rest."""
        key = (view.project.folder,)
        is_open = key not in self._folded
        yield TreeRow(key, view, is_open=is_open)
        if not is_open:
            return
        limit = max(_FIRST_TASKS // len(self.projects), _FIRST_TASKS_EACH) + self._added_rows.get(key, 0)
        kept = {number for folder, number in self._kept if folder == view.project.folder}
        tasks = [*view.tasks[:limit], *(task for task in view.tasks[limit:] if task.id in kept)]
        for task in tasks:
            yield from self._task_rows(task)
        if len(view.tasks) > len(tasks):
            yield TreeRow((*key, More), More(len(view.tasks) - len(tasks)))

    def _task_rows(self, task: TaskView) -> Iterator[TreeRow]:
        """Yields the task's row and, as far as they are unfolded, its steps and their files."""
        content = self.contents.get(key_of(task))
        is_open = content is not None if task.step_count or task.path_count else None
        yield TreeRow(key_at(task), task, task, is_open=is_open)
        if content is None:
            return
        if not content.steps:
            yield from _file_rows(content, None)
        for step in content.steps:
            level = step.point.step
            key = key_at(task, level)
            is_open = key in self._open_steps if content.changes(level) else None
            yield TreeRow(key, step, content.task, level, is_open=is_open)
            if is_open:
                yield from _file_rows(content, level)


def _file_rows(content: TaskContent, level: Level) -> Iterator[TreeRow]:
    parent = key_at(content.task, level)
    for file in content.files(level):
        yield TreeRow((*parent, file.paths[0]), file, content.task, level, file.paths)
