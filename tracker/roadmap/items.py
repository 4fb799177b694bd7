"""Walks a roadmap's tree.

It stays plain JSON data, so that keys we do not know are written back as they came.
"""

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
# For each level, these give the key of the list that holds such items, and their letter in an id.
LISTS = ("epics", "stories", "tasks")
LETTERS = "EST"

# All that we add to a file stands under this key.
OURS = "ringfence"
VERSION = 1


class PlacedItem(NamedTuple):
    """A placed item is an epic, a story or a task, with the epic and the story `above` it as far as it has
    them.
    """

    item: Item
    above: tuple[Item, ...]

    @property
    def level(self) -> int:
        """Returns EPIC, STORY or TASK."""
        return len(self.above)

    @property
    def line(self) -> tuple[Item, ...]:
        """Returns the items from the epic down to this one."""
        return (*self.above, self.item)

    @property
    def priority(self) -> str:
        """Returns the item's own priority, or else that of its story or its epic, or else the default."""
        priority = DEFAULT_PRIORITY
        for item in self.line:
            priority = priority_of(item, priority)
        return priority


class Progress(NamedTuple):
    """The progress is the number of tasks that are done, out of a total."""

    done: int
    total: int

    @property
    def percent(self) -> int:
        return self.done * 100 // self.total if self.total else 0

    def bar(self, width: int = 10) -> str:
        """Returns a progress bar of `width` characters."""
        return ("█" * (self.percent * width // 100)).ljust(width, "░")


def children_of(item: Item, level: int) -> list[Item]:
    """Returns the stories of an epic, the tasks of a story, or [] for a task. `level` is that of the item."""
    return [] if level == TASK else item[LISTS[level + 1]]


def places_in(document: Item) -> Iterator[PlacedItem]:
    """Yields every epic, story and task of a roadmap with those above it, each before those that it holds."""
    for epic in document["epics"]:
        yield PlacedItem(epic, ())
        for story in epic["stories"]:
            yield PlacedItem(story, (epic,))
            for task in story["tasks"]:
                yield PlacedItem(task, (epic, story))


def tasks_in(document: Item) -> Iterator[PlacedItem]:
    return (place for place in places_in(document) if place.level == TASK)


def priority_of(item: Item, inherited: str) -> str:
    """Returns an item's own priority if it has a valid one, and otherwise the `inherited` one."""
    own = item.get("priority")
    return str(own) if own in PRIORITIES else inherited


def progress_of(epics: Iterable[Item]) -> Progress:
    """Counts the done tasks and all tasks of the epics.

    Dropped work is left out, so that a plan can reach 100%.
    """
    statuses = []
    for epic in epics:
        for story in epic["stories"]:
            for task in story["tasks"]:
                is_dropped = DROPPED in (task["status"], story["status"], epic["status"])
                if task["status"] == DONE or not is_dropped:
                    statuses.append(task["status"])
    return Progress(statuses.count(DONE), len(statuses))


def tags_of(document: Item) -> list[str]:
    tags = document["meta"].get("tags")
    return list(map(str, tags)) if isinstance(tags, list) else []


def ours_in(item: Item) -> Item:
    """Returns what Ringfence has stored in an item under its own key, or {} if there is nothing valid."""
    ours = item.get(OURS)
    return ours if isinstance(ours, dict) else {}


def today() -> str:
    return time.strftime("%Y-%m-%d")
