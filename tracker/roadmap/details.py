"""Gives what is shown beside an item's title, to the model and in a terminal alike."""

from __future__ import annotations

from collections.abc import Iterator

from tracker.roadmap.items import BLOCKED, DOING, DONE, DROPPED, EPIC, TODO, Item, PlacedItem, places_in
from tracker.roadmap.log_links import numbers_of

ICONS = {TODO: "⬜", DOING: "🔄", DONE: "✅", BLOCKED: "🚫", DROPPED: "❌"}


def names_in(document: Item) -> dict[object, str]:
    """Returns each item's id, under both names by which `dependsOn` may refer to it: its eid and its id."""
    return {name: item["id"] for item, _ in places_in(document) for name in (item.get("eid"), item["id"])}


def details_of(place: PlacedItem, names: dict[object, str]) -> Iterator[str]:
    """Yields short phrases about an item, such as its dependencies and checkpoints.

    `names` has ids by their eids.
    """
    item = place.item
    if item.get("eid"):
        yield f"eid {item['eid']}"
    if place.level == EPIC and item.get("project"):
        yield f"project {item['project']}"
    if needs := item.get("dependsOn"):
        yield "after " + ", ".join(names.get(need, f"{need}, which is missing") for need in needs)
    if item["status"] == DONE and item.get("doneDate"):
        yield f"done {item['doneDate']}"
    if numbers := numbers_of(item):
        yield f"checkpoint {', '.join(map(str, numbers))}"
    if item.get("planPath"):
        yield f"plan {item['planPath']}"
    if item.get("archived"):
        yield "archived"
