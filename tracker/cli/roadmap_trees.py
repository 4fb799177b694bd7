"""This module draws roadmaps as trees. Users' text is only ever a `Text`, so none of it is read as markup."""

from __future__ import annotations

from collections.abc import Iterable

from rich.console import Console
from rich.text import Text
from rich.tree import Tree

from guard.cli.console import wants_colour
from guard.display import printable
from tracker.roadmap.details import ICONS, details_of, names_in
from tracker.roadmap.items import (
    BLOCKED,
    DOING,
    DONE,
    DROPPED,
    EPIC,
    PRIORITIES,
    STORY,
    Item,
    PlacedItem,
    places_in,
    progress_of,
    tags_of,
)
from tracker.roadmap.store import Roadmap

_STYLES = {DOING: "bold", DONE: "green", BLOCKED: "red", DROPPED: "dim strike"}
# Below this, the guides of three levels would leave a title no room.
_MIN_WIDTH = 24


def drawn(roadmaps: Iterable[Roadmap], *, in_full: bool) -> str:
    """Returns the roadmaps drawn as trees.

    Unless `in_full`, archived items are left out and finished ones are folded.
    """
    console = Console(force_terminal=wants_colour())
    console.width = max(console.width, _MIN_WIDTH)
    with console.capture() as capture:
        for roadmap in roadmaps:
            console.print(_tree(roadmap, in_full))
            console.line()
    return "\n".join(line.rstrip() for line in capture.get().rstrip().split("\n"))


def _tree(roadmap: Roadmap, in_full: bool) -> Tree:
    """Returns the tree of one roadmap's epics, stories and tasks.

    `in_full` shows every item, with its details.
    """
    facts = ", ".join((roadmap.id, roadmap.status, *(f"#{tag}" for tag in tags_of(roadmap.document))))
    title = Text.assemble((printable(roadmap.title), "bold"), f" ({printable(facts)})", overflow="fold")
    # This is the path from the root to the item that was added last.
    branches = [Tree(title + _bar(roadmap.document["epics"]), guide_style="dim")]
    names = names_in(roadmap.document)
    for place in places_in(roadmap.document):
        is_folded = any(item["status"] in (DONE, DROPPED) for item in place.above)
        if in_full or not (is_folded or any(item.get("archived") for item in place.line)):
            label = _label(place) + (_details(place, names) if in_full else "")
            branches[place.level + 1 :] = [branches[place.level].add(label)]
    return branches[0]


def _label(place: PlacedItem) -> Text:
    """Returns an item's line: its status icon, id, title and priority, and for an epic or a story its
    progress.
    """
    item = place.item
    label = Text(f"{ICONS[item['status']]} ", overflow="fold")
    label.append(printable(f"{item['id']} {item['title']}"), _STYLES.get(item["status"]))
    if item.get("priority") in PRIORITIES:
        label.append(f" [{item['priority']}]", "dim")
    if place.level == EPIC:
        return label + _bar([item])
    if place.level == STORY:
        epic_with_only_this_story = place.above[0] | {"stories": [item]}
        return label + _bar([epic_with_only_this_story])
    return label


def _details(place: PlacedItem, names: dict[object, str]) -> Text:
    """Returns the dim lines below an item's label: its facts, its description and its note."""
    texts = [str(place.item[key]) for key in ("description", "note") if place.item.get(key)]
    lines = ["; ".join(details_of(place, names)), *(line for text in texts for line in text.splitlines())]
    return Text("".join(f"\n{printable(line)}" for line in lines), "dim")


def _bar(epics: list[Item]) -> Text:
    """Returns a progress bar for the tasks of those epics, with the percentage and the counts."""
    progress = progress_of(epics)
    return Text.assemble(
        " ", (progress.bar(), "cyan"), f" {progress.percent}% ({progress.done}/{progress.total})"
    )
