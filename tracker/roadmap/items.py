"""A roadmap's tree. It stays plain JSON data, so that keys we do not know are written back as they came."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

Item = dict[str, Any]

TODO, DOING, DONE, BLOCKED, DROPPED = STATUSES = ("todo", "doing", "done", "blocked", "dropped")
ACTIVE, PAUSED, COMPLETED, ARCHIVED = ROADMAP_STATUSES = ("active", "paused", "completed", "archived")
PRIORITIES = ("high", "medium", "low")
DEFAULT_PRIORITY = "medium"

EPIC, STORY, TASK = range(3)
# By level: the key of the list that holds such items, and their letter in an id.
LISTS = ("epics", "stories", "tasks")
LETTERS = "EST"

# All that we add to a file stands under this key.
OURS = "ringfence"
VERSION = 1


class Place(NamedTuple):
    """An item, with its epic and its story as far as it has them."""

    item: Item
    above: tuple[Item, ...]

    @property
    def level(self) -> int:
        return len(self.above)

    @property
    def line(self) -> tuple[Item, ...]:
        return (*self.above, self.item)

    @property
    def priority(self) -> str:
        priority = DEFAULT_PRIORITY
        for item in self.line:
            priority = priority_of(item, priority)
        return priority


class Progress(NamedTuple):
    done: int
    total: int

    @property
    def percent(self) -> int:
        return self.done * 100 // self.total if self.total else 0

    def bar(self, width: int = 10) -> str:
        return ("█" * (self.percent * width // 100)).ljust(width, "░")


def children_of(item: Item, level: int) -> list[Item]:
    return [] if level == TASK else item[LISTS[level + 1]]


def places_in(document: Item) -> Iterator[Place]:
    """Each item before those that it holds."""
    for epic in document["epics"]:
        yield Place(epic, ())
        for story in epic["stories"]:
            yield Place(story, (epic,))
            for task in story["tasks"]:
                yield Place(task, (epic, story))


def tasks_in(document: Item) -> Iterator[Place]:
    return (place for place in places_in(document) if place.level == TASK)


def priority_of(item: Item, inherited: str) -> str:
    own = item.get("priority")
    return str(own) if own in PRIORITIES else inherited


def progress_of(epics: Iterable[Item]) -> Progress:
    """Dropped work is not counted, so that a finished plan reaches 100%."""
    statuses = [
        task["status"]
        for epic in epics
        for story in epic["stories"]
        for task in story["tasks"]
        if task["status"] == DONE or DROPPED not in (task["status"], story["status"], epic["status"])
    ]
    return Progress(statuses.count(DONE), len(statuses))


def tags_of(document: Item) -> list[str]:
    tags = document["meta"].get("tags")
    return list(map(str, tags)) if isinstance(tags, list) else []


def ours_in(item: Item) -> Item:
    ours = item.get(OURS)
    return ours if isinstance(ours, dict) else {}


def today() -> str:
    return time.strftime("%Y-%m-%d")
