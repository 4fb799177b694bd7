"""Which tasks come next."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from tracker.roadmap.dependencies import finished_in
from tracker.roadmap.items import DEFAULT_PRIORITY, DOING, PRIORITIES, TODO, Item, Place, priority_of
from tracker.roadmap.store import Roadmap

_OPEN = (DOING, TODO)


class Choice(NamedTuple):
    roadmap_id: str
    roadmap_title: str
    place: Place


def next_tasks(roadmaps: Iterable[Roadmap], limit: int, among: list[Item] | None = None) -> list[Choice]:
    """Those in progress first, then by priority, then in the order of the plans.

    `among` narrows a single roadmap to some of its epics.
    """
    ranks: dict[str, dict[str, list[Choice]]] = {
        status: {priority: [] for priority in PRIORITIES} for status in _OPEN
    }
    for roadmap in roadmaps:
        gate = _Gate(roadmap.document)
        for epic in gate.ready(among or roadmap.document["epics"]):
            for story in gate.ready(epic["stories"]):
                inherited = priority_of(story, priority_of(epic, DEFAULT_PRIORITY))
                for task in gate.ready(story["tasks"]):
                    priority = priority_of(task, inherited) if "priority" in task else inherited
                    if len(rank := ranks[task["status"]][priority]) < limit:
                        rank.append(Choice(roadmap.id, roadmap.title, Place(task, (epic, story))))
    ranked = [choice for by_priority in ranks.values() for rank in by_priority.values() for choice in rank]
    return ranked[:limit]


class _Gate:
    def __init__(self, document: Item) -> None:
        self._document = document

    def ready(self, items: list[Item]) -> list[Item]:
        return [
            item
            for item in items
            if item["status"] in _OPEN and not item.get("archived")
            if not (needs := item.get("dependsOn")) or self._finished.issuperset(needs)
        ]

    @cached_property
    def _finished(self) -> set[object]:
        return finished_in(self._document)
