"""Chooses the tasks that come next."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from tracker.roadmap.dependencies import finished_in
from tracker.roadmap.items import DEFAULT_PRIORITY, DOING, PRIORITIES, TODO, Item, PlacedItem, priority_of
from tracker.roadmap.store import Roadmap

_OPEN = (DOING, TODO)


class Choice(NamedTuple):
    """A choice is a task that can be worked on now, with the roadmap that it is from."""

    roadmap_id: str
    roadmap_title: str
    place: PlacedItem


def next_tasks(roadmaps: Iterable[Roadmap], limit: int, among: list[Item] | None = None) -> list[Choice]:
    """Returns up to `limit` tasks that can be worked on: those in progress first, then by priority, then as
    planned.

    `among` narrows a single roadmap to some of its epics.
    """
    ranks: dict[str, dict[str, list[Choice]]] = {
        status: {priority: [] for priority in PRIORITIES} for status in _OPEN
    }
    for roadmap in roadmaps:
        readiness = _Readiness(roadmap.document)
        for epic in readiness.ready(among or roadmap.document["epics"]):
            for story in readiness.ready(epic["stories"]):
                inherited = priority_of(story, priority_of(epic, DEFAULT_PRIORITY))
                for task in readiness.ready(story["tasks"]):
                    priority = priority_of(task, inherited) if "priority" in task else inherited
                    rank = ranks[task["status"]][priority]
                    if len(rank) < limit:
                        rank.append(Choice(roadmap.id, roadmap.title, PlacedItem(task, (epic, story))))
    ranked = []
    for by_priority in ranks.values():
        for rank in by_priority.values():
            ranked += rank
    return ranked[:limit]


class _Readiness:
    """This tells which items of one roadmap can be worked on."""

    def __init__(self, document: Item) -> None:
        self._document = document

    def ready(self, items: list[Item]) -> list[Item]:
        """Returns those of the items that are to do or in progress, are not archived, and wait for nothing
        undone.
        """
        return [
            item
            for item in items
            if item["status"] in _OPEN and not item.get("archived")
            if not (needs := item.get("dependsOn")) or self._finished.issuperset(needs)
        ]

    @cached_property
    def _finished(self) -> set[object]:
        """Returns the eids and ids of the done items.

        They are worked out only once an item depends on another.
        """
        return finished_in(self._document)
