"""Checks a stored roadmap, and fills in what a person may have left out.

It asks less than a new plan has to meet: only what the rest of the package relies on.
"""

from __future__ import annotations

from typing import Any

from tracker.roadmap.items import ACTIVE, LISTS, OURS, ROADMAP_STATUSES, STATUSES, TASK, TODO, VERSION, Item
from tracker.roadmap.numbering import assign_ids


class Misshapen(ValueError):
    pass


def complete(document: Any, roadmap_id: str) -> Item:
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
    """Whether every item in and below it has an id."""
    if not isinstance(items, list):
        raise Misshapen(f"{path} must be a list")
    has_ids = True
    for index, item in enumerate(items):
        if fault := _fault_in(item):
            raise Misshapen(f"{path}[{index}]{fault}")
        if not item.get("id"):
            has_ids = False
        if level < TASK:
            key = LISTS[level + 1]
            has_ids &= _check_list(item.setdefault(key, []), level + 1, f"{path}[{index}].{key}")
    return has_ids


def _fault_in(item: Any) -> str | None:
    if type(item) is not dict:
        return " must be an object"
    if type(item.get("title")) is not str:
        return ".title must be text"
    if item.setdefault("status", TODO) not in STATUSES:
        return f".status must be one of {', '.join(STATUSES)}"
    if type(item.get("id") or "") is not str:
        return ".id must be text"
    if type(eid := item.get("eid")) is not int and eid not in (None, ""):
        return ".eid must be a whole number"
    needs = item.get("dependsOn")
    if needs and (type(needs) is not list or not {int, str}.issuperset(map(type, needs))):
        return ".dependsOn must be a list of eids"
    return None
