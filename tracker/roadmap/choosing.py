"""Which tasks come next."""

from __future__ import annotations

from collections.abc import Iterable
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
        for epic in filter(gate.admits, among or roadmap.document["epics"]):
            for story in filter(gate.admits, epic["stories"]):
                inherited = priority_of(story, priority_of(epic, DEFAULT_PRIORITY))
                for task in story["tasks"]:
                    if task["status"] in _OPEN:
                        rank = ranks[task["status"]][priority_of(task, inherited)]
                        if len(rank) < limit and gate.admits(task):
                            rank.append(Choice(roadmap.id, roadmap.title, Place(task, (epic, story))))
    return [choice for by_priority in ranks.values() for rank in by_priority.values() for choice in rank][
        :limit
    ]


class _Gate:
    def __init__(self, document: Item) -> None:
        self._document = document
        self._finished: set[object] | None = None

    def admits(self, item: Item) -> bool:
        if item["status"] not in _OPEN or item.get("archived"):
            return False
        if not (needs := item.get("dependsOn")):
            return True
        if self._finished is None:
            self._finished = finished_in(self._document)
        return self._finished.issuperset(needs)
