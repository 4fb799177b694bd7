"""Checks a stored roadmap, and fills in what a person may have left out.

It asks less than a new plan has to meet: only what the rest of the package relies on.
"""

from __future__ import annotations

from typing import Any

from tracker.roadmap.identifiers import assign_ids
from tracker.roadmap.items import ACTIVE, LISTS, OURS, ROADMAP_STATUSES, STATUSES, TASK, TODO, VERSION, Item


class Misshapen(ValueError):
    """This error says where a stored roadmap lacks the shape that the rest of the package relies on."""


def complete(document: Any, roadmap_id: str) -> Item:
    """Checks a stored roadmap, fills in its missing defaults and ids, and returns it.

    It may raise Misshapen.
    """
    if not isinstance(document, dict) or not isinstance(meta := document.get("meta"), dict):
        raise Misshapen("$.meta must be an object")
    meta.setdefault("id", roadmap_id)
    if not isinstance(meta.setdefault("title", roadmap_id), str):
        raise Misshapen("$.meta.title must be text")
    if meta.setdefault("status", ACTIVE) not in ROADMAP_STATUSES:
        raise Misshapen(f"$.meta.status must be one of {', '.join(ROADMAP_STATUSES)}")
    ours = meta.setdefault(OURS, {"version": VERSION})
    if not isinstance(ours, dict) or type(ours.setdefault("revision", 0)) is not int:
        raise Misshapen(f"$.meta.{OURS}.revision must be a whole number")
    if not _check_list(document.get("epics"), 0, "$.epics"):
        assign_ids(document)
    return document


def _check_list(items: Any, level: int, path: str) -> bool:
    """Checks a list of epics, stories or tasks with all below them, and tells whether every one of those has
    an id.

    It fills in missing statuses and lists, and raises Misshapen for a fault. It sees every task of every
    roadmap for each `roadmap_next`, so it calls nothing for one that is sound.
    """
    if not isinstance(items, list):
        raise Misshapen(f"{path} must be a list")
    has_ids = True
    for item in items:
        if type(item) is not dict:
            raise _fault(path, items, item, " must be an object")
        if type(item.get("title")) is not str:
            raise _fault(path, items, item, ".title must be text")
        if item.setdefault("status", TODO) not in STATUSES:
            raise _fault(path, items, item, f".status must be one of {', '.join(STATUSES)}")
        if not (name := item.get("id")):
            has_ids = False
        elif type(name) is not str:
            raise _fault(path, items, item, ".id must be text")
        if type(eid := item.get("eid")) is not int and eid is not None and eid != "":
            raise _fault(path, items, item, ".eid must be a whole number")
        if needs := item.get("dependsOn"):
            for need in needs if type(needs) is list else [None]:
                if type(need) is not int and type(need) is not str:
                    raise _fault(path, items, item, ".dependsOn must be a list of eids")
    if level < TASK:
        key = LISTS[level + 1]
        for index, item in enumerate(items):
            has_ids &= _check_list(item.setdefault(key, []), level + 1, f"{path}[{index}].{key}")
    return has_ids


def _fault(path: str, items: list[Any], item: Any, text: str) -> Misshapen:
    """Returns the error for one item of the list at the JSON `path`, with the item's index and then
    `text`.
    """
    index = next(index for index, each in enumerate(items) if each is item)
    return Misshapen(f"{path}[{index}]{text}")
