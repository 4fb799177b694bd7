"""`dependsOn`: what an item waits for, and waits that could never end."""

from __future__ import annotations

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from tracker.roadmap.items import DONE, DROPPED, Item, places_in

_START, _END = "start", "end"
_Moment = tuple[str, int]


def finished_in(document: Item) -> set[object]:
    """The eids of the done items, and their ids, by which older files name them."""
    stories = [story for epic in document["epics"] for story in epic["stories"]]
    lists = (document["epics"], stories, *(story["tasks"] for story in stories))
    done = [item for items in lists for item in items if item["status"] == DONE]
    return {item.get("eid") for item in done} | {item["id"] for item in done}


def cycles_in(document: Item) -> Iterator[list[Item]]:
    """Each as the items whose `dependsOn` takes part.

    An item starts after its parent has started and its dependencies have ended, and ends after its children.
    So a task that depends on its own story is a cycle too.
    """
    items = {place.item["eid"]: place for place in places_in(document)}
    after: dict[_Moment, list[_Moment]] = {}
    for eid, (item, above) in items.items():
        needs = item.get("dependsOn") if item["status"] not in (DONE, DROPPED) else None
        after[_START, eid] = [(_END, need) for need in dict.fromkeys(needs or ()) if need in items]
        after[_END, eid] = [(_START, eid)]
        if above:
            after[_START, eid].append((_START, above[-1]["eid"]))
            after[_END, above[-1]["eid"]].append((_END, eid))
    while True:
        try:
            TopologicalSorter(after).prepare()
            return
        except CycleError as error:
            waits = [
                (need, own) for need, own in pairwise(error.args[1]) if (need[0], own[0]) == (_END, _START)
            ]
        yield [items[own[1]].item for _, own in waits]
        for need, own in waits:
            after[own].remove(need)
