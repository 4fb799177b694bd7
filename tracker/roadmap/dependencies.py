"""Reads `dependsOn`: what an item waits for, and which waits could never end."""

from __future__ import annotations

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from tracker.roadmap.items import DONE, DROPPED, Item, places_in

_START, _END = "start", "end"
_Moment = tuple[str, int]


def finished_in(document: Item) -> set[object]:
    """Returns the eids of a roadmap's done items, and also their ids, by which older files name them."""
    stories = [story for epic in document["epics"] for story in epic["stories"]]
    lists = (document["epics"], stories, *(story["tasks"] for story in stories))
    done = [item for items in lists for item in items if item["status"] == DONE]
    return {item.get("eid") for item in done} | {item["id"] for item in done}


def cycles_in(document: Item) -> Iterator[list[Item]]:
    """Yields each cycle of dependencies in a roadmap, as the items whose `dependsOn` takes part in it.

    An item starts after its parent has started and its dependencies have ended, and ends after its children.
    So a task that depends on its own story is a cycle too.
    """
    places = {place.item["eid"]: place for place in places_in(document)}
    # Each item has two moments, its start and its end. Each moment maps to those that must come before it.
    before: dict[_Moment, list[_Moment]] = {}
    for eid, (item, above) in places.items():
        needs = item.get("dependsOn") if item["status"] not in (DONE, DROPPED) else None
        before[_START, eid] = [(_END, need) for need in dict.fromkeys(needs or ()) if need in places]
        before[_END, eid] = [(_START, eid)]
        if above:
            parent_eid = above[-1]["eid"]
            before[_START, eid].append((_START, parent_eid))
            before[_END, parent_eid].append((_END, eid))
    while True:
        try:
            TopologicalSorter(before).prepare()
            return
        except CycleError as error:
            _, cycle = error.args
        waiting = []
        for (first_kind, need), (second_kind, eid) in pairwise(cycle):
            if (first_kind, second_kind) == (_END, _START):
                waiting.append(places[eid].item)
                # Without this dependency, the next round finds another cycle or none.
                before[_START, eid].remove((_END, need))
        yield waiting
