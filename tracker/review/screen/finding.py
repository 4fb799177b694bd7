"""Searches the whole review, also where the tree is folded."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from re import Pattern
from threading import Event
from typing import NamedTuple

from grammar.errors import RingfenceError
from tracker.checkpoints import NoText, diff_lines
from tracker.review.overview import Overview
from tracker.review.screen.contents import Content, File, Level, content_of
from tracker.review.screen.outline import Key, key_at
from tracker.review.views import TaskView


class Hit(NamedTuple):
    content: Content
    level: Level = None
    file: File | None = None

    @property
    def key(self) -> Key:
        return key_at(self.content.task, self.level, self.file.paths[0] if self.file else None)


class Search:
    """A search looks in prompts, commands and paths. If none of them matches, it looks in changed lines."""

    def __init__(self, overview: Overview, pattern: Pattern[str], cancelled: Event) -> None:
        self._overview = overview
        self._pattern = pattern
        self._cancelled = cancelled

    def next_hit(self, start: Key, *, is_forward: bool) -> Hit | None:
        """Returns the first match after the row `start`, going round. It reads, so call it in a thread."""
        tasks = [task for view in self._overview.projects for task in view.tasks]
        for matches in (self._is_named, self._has_line):
            for hit in self._places_after(tasks, start, is_forward):
                if self._cancelled.is_set():
                    return None
                if matches(hit):
                    return hit
        return None

    def _places_after(self, tasks: list[TaskView], start: Key, is_forward: bool) -> Iterator[Hit]:
        direction = 1 if is_forward else -1
        tasks = tasks[::direction]
        at = next((at for at, task in enumerate(tasks) if key_at(task) == start[:2]), None)
        before: list[Hit] = []
        if at is not None:
            own = self._places_in(tasks[at])[::direction]
            keys = [hit.key for hit in own]
            after = keys.index(start) + 1 if start in keys else 0
            yield from own[after:]
            before, tasks = own[:after], tasks[at + 1 :] + tasks[:at]
        for task in tasks:
            yield from self._places_in(task)[::direction]
        yield from before

    def _places_in(self, task: TaskView) -> list[Hit]:
        try:
            content = content_of(self._overview, task)
        except (OSError, RingfenceError):
            return []
        places = []
        for level in content.levels:
            places.append(Hit(content, level))
            if level or not content.steps:
                places += [Hit(content, level, file) for file in content.files(level)]
        return places

    def _is_named(self, hit: Hit) -> bool:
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
        if hit.file is None:
            return False
        with suppress(NoText, OSError, RingfenceError):
            for line in diff_lines(hit.file.view.path, hit.file.view.change):
                if self._cancelled.is_set():
                    break
                if line.block is not None and self._pattern.search(line.text.decode(errors="replace")):
                    return True
        return False
