"""Gives items the ids and eids that they lack."""

from __future__ import annotations

from itertools import count

from tracker.roadmap.items import LETTERS, TASK, Item, children_of, places_in


def assign_ids(document: Item) -> None:
    """Gives each item without an id one such as `E0.S1.T2`, which tells its position or the next that is
    free.
    """
    taken = {place.item.get("id") for place in places_in(document)}

    def assign(items: list[Item], level: int, prefix: str) -> None:
        """Gives a free id that starts with `prefix` to each of the items that lacks one, and to
        their children.
        """
        for index, item in enumerate(items):
            if not item.get("id"):
                names = (f"{prefix}{LETTERS[level]}{number}" for number in count(index))
                item["id"] = next(name for name in names if name not in taken)
                taken.add(item["id"])
            if level < TASK:
                assign(children_of(item, level), level + 1, f"{item['id']}.")

    assign(document["epics"], 0, "")


def next_eid(document: Item) -> int:
    """Returns the lowest eid, an item's lasting number, that the roadmap has never given out."""
    counter = document["meta"].get("nextEid")
    highest = max((place.item.get("eid") or 0 for place in places_in(document)), default=0)
    return max(highest + 1, counter if type(counter) is int else 1)


def assign_eids(document: Item) -> None:
    """Gives each item that lacks one an eid, which is its lasting number, and turns ids in `dependsOn` into
    eids.

    Of two items with one eid, as after a copy by hand, the first keeps it.
    """
    free = next_eid(document)
    seen = set()
    items = [place.item for place in places_in(document)]
    for item in items:
        if type(item.get("eid")) is not int or item["eid"] in seen:
            item["eid"] = free
            free += 1
        seen.add(item["eid"])
    document["meta"]["nextEid"] = free
    # Files from before eids name their dependencies by id.
    eids = {item["id"]: item["eid"] for item in items if item.get("id")}
    for item in items:
        if item.get("dependsOn"):
            item["dependsOn"] = [eids.get(need, need) for need in item["dependsOn"]]
