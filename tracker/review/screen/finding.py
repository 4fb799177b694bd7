"""This module searches the whole review, also where the tree is folded."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from re import Pattern
from threading import Event
from typing import NamedTuple

from grammar.errors import RingfenceError
from tracker.checkpoints import NoText, diff_lines
from tracker.review.overview import Overview
from tracker.review.screen.contents import File, Level, TaskContent, content_of
from tracker.review.screen.outline import Key, key_at
from tracker.review.views import TaskView


class Hit(NamedTuple):
    """A hit is a row that a search looks at: a task, its step at `level`, or a file of either."""

    content: TaskContent
    level: Level = None
    file: File | None = None

    @property
    def key(self) -> Key:
        return key_at(self.content.task, self.level, self.file.paths[0] if self.file else None)


class ReviewSearch:
    """A search looks in prompts, commands and paths. If none of them matches, it looks in changed lines."""

    def __init__(self, overview: Overview, pattern: Pattern[str], cancelled: Event) -> None:
        self._overview = overview
        self._pattern = pattern
        self._cancelled = cancelled

    def next_hit(self, start: Key, *, is_forward: bool) -> Hit | None:
        """Returns the first match after the row `start`, going round. It reads, so call it in a thread."""
        tasks = [task for view in self._overview.projects for task in view.tasks]
        for matches in (self._is_named, self._has_line):
            for hit in self._rows_after(tasks, start, is_forward):
                if self._cancelled.is_set():
                    return None
                if matches(hit):
                    return hit
        return None

    def _rows_after(self, tasks: list[TaskView], start: Key, is_forward: bool) -> Iterator[Hit]:
        """Yields every row of the tasks once, from the one after `start` round to `start` itself, in either
        direction.
        """
        direction = 1 if is_forward else -1
        tasks = tasks[::direction]
        at = next((at for at, task in enumerate(tasks) if key_at(task) == start[:2]), None)
        before: list[Hit] = []
        if at is not None:
            own = self._rows_in(tasks[at])[::direction]
            keys = [hit.key for hit in own]
            after = keys.index(start) + 1 if start in keys else 0
            yield from own[after:]
            before, tasks = own[:after], tasks[at + 1 :] + tasks[:at]
        for task in tasks:
            yield from self._rows_in(task)[::direction]
        yield from before

    def _rows_in(self, task: TaskView) -> list[Hit]:
        """Returns the task's own row and those of its steps and files, or none if it cannot be read."""
        try:
            content = content_of(self._overview, task)
        except (OSError, RingfenceError):
            return []
        rows = []
        for level in content.levels:
            rows.append(Hit(content, level))
            if level or not content.steps:
                rows += [Hit(content, level, file) for file in content.files(level)]
        return rows

    def _is_named(self, hit: Hit) -> bool:
        """Tells whether the pattern is in the row's own text: a path, a command, or a prompt and its refused
        commands.
        """
        content = hit.content
        if hit.file:
            texts = [hit.file.name]
        elif hit.level:
            texts = [content.steps[hit.level - 1].call.command]
        else:
            refused = [question.command for question in content.entry.questions if not question.ran]
            texts = [content.entry.prompt, *refused]
        return any(map(self._pattern.search, texts))

    def _has_line(self, hit: Hit) -> bool:
        """Tells whether the row is a file with the pattern in one of its changed lines."""
        if hit.file is None:
            return False
        with suppress(NoText, OSError, RingfenceError):
            for line in diff_lines(hit.file.view.path, hit.file.view.change):
                if self._cancelled.is_set():
                    break
                if line.block is not None and self._pattern.search(line.text.decode(errors="replace")):
                    return True
        return False
