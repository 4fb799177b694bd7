"""Reads the `content` of a plan. A value with a fault is noted and left out, so that checking can go on."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from grammar.errors import RingfenceError
from tracker.roadmap import files
from tracker.roadmap.items import LISTS, OURS, PRIORITIES, ROADMAP_STATUSES, STATUSES, TASK, Item, ours_in

_Rule = tuple[Callable[[Any], bool], str]


class InvalidPlan(RingfenceError):
    HEADING = "The plan is invalid, and nothing was changed."

    def __init__(self, faults: list[str]) -> None:
        super().__init__("\n".join([self.HEADING, *faults]))
        self.faults = faults


@dataclass(eq=False)
class Draft:
    """`children` is None where the list was left out. `faulty` has the keys that have been reported."""

    path: str
    level: int
    fields: Item
    faulty: set[str]
    children: list[Draft] | None


@dataclass
class Content:
    """`extras` are the keys beside `meta` and `epics`.

    `revision` and `next_eid` are those that the writer had read, if it says.
    """

    meta: Draft
    epics: list[Draft] | None
    extras: Item
    revision: int | None
    next_eid: int | None
    faults: list[str]

    def drafts(self) -> Iterator[Draft]:
        pending = list(reversed(self.epics or ()))
        while pending:
            yield (draft := pending.pop())
            pending += reversed(draft.children or ())


def _one_of(choices: tuple[str, ...]) -> _Rule:
    return choices.__contains__, f"one of {', '.join(choices)}"


def _list_of(*kinds: type) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, list) and all(type(each) in kinds for each in value)


_TEXT: _Rule = (lambda value: isinstance(value, str), "text")
_NAME: _Rule = (lambda value: isinstance(value, str) and bool(value.strip()), "text that is not blank")
_META_RULES = {
    **dict.fromkeys(("id", "created"), _TEXT),
    "title": _NAME,
    "status": _one_of(ROADMAP_STATUSES),
    "tags": (_list_of(str), "a list of text"),
}
_ITEM_RULES: dict[str, _Rule] = {
    **dict.fromkeys(("id", "description", "note", "planPath", "project"), _TEXT),
    **dict.fromkeys(("createdDate", "doingDate", "doneDate"), _TEXT),
    "title": _NAME,
    "status": _one_of(STATUSES),
    "priority": _one_of(PRIORITIES),
    "eid": (lambda value: type(value) is int and 0 <= value < 2**31, "a whole number"),
    "dependsOn": (_list_of(int, str), "a list of eids or ids"),
    "archived": (lambda value: isinstance(value, bool), "true or false"),
}
_NESTING = "epics hold stories, stories hold tasks, and tasks nothing"
# null removes any other key of the format.
_NEVER_NULL = ("title", "status")


def read_content(value: object, roadmap_id: str, stored_id: object = None) -> Content:
    """`stored_id` is the file's own `meta.id`, which differs in a copy made by hand."""
    if isinstance(value, str | bytes):
        try:
            value = files.parse(value)
        except ValueError as error:
            raise InvalidPlan([f"$: is not JSON: {error}"]) from error
    if not isinstance(value, dict) or value.keys().isdisjoint(("meta", "epics")):
        raise InvalidPlan(["$: must be an object with meta and epics"])
    faults = [f"$.{key}: {_NESTING}" for key in LISTS[1:] if value.get(key)]
    given = value.get("meta", {})
    if not isinstance(given, dict):
        faults.append("$.meta: must be an object")
        given = {}
    meta = _draft(given, "$.meta", -1, _META_RULES, faults)
    if (named := meta.fields.pop("id", None)) and named not in (roadmap_id, stored_id):
        faults.append(f"$.meta.id: must be the roadmap's id, {roadmap_id!r}, or left out")
    meta.fields.pop("updated", None)
    counter = meta.fields.pop("nextEid", None)
    next_eid = counter if type(counter) is int else None
    revision = ours_in(given).get("revision")
    if revision is not None and type(revision) is not int:
        faults.append(f"$.meta.{OURS}.revision: must be a whole number")
        revision = None
    extras = {key: each for key, each in value.items() if key not in ("meta", "epics")}
    return Content(meta, _drafts_in(value, "$", 0, faults), extras, revision, next_eid, faults)


def is_of_format(key: str) -> bool:
    return key in _ITEM_RULES or key in _META_RULES


def _drafts_in(parent: Item, path: str, level: int, faults: list[str]) -> list[Draft] | None:
    key = LISTS[level]
    if key not in parent:
        return None
    if not isinstance(parent[key], list):
        faults.append(f"{path}.{key}: must be a list")
        return None
    drafts = []
    for index, item in enumerate(parent[key]):
        own = f"{path}.{key}[{index}]"
        if not isinstance(item, dict):
            faults.append(f"{own}: must be an object")
            continue
        drafts.append(draft := _draft(item, own, level, _ITEM_RULES, faults))
        if level < TASK:
            draft.fields.pop(LISTS[level + 1], None)
            draft.children = _drafts_in(item, own, level + 1, faults)
        for misplaced in LISTS:
            if draft.fields.get(misplaced):
                faults.append(f"{own}.{misplaced}: {_NESTING}")
    return drafts


def _draft(item: Item, path: str, level: int, rules: dict[str, _Rule], faults: list[str]) -> Draft:
    draft = Draft(path, level, {}, set(), None)
    for key, value in item.items():
        if key in rules and (value is not None or key in _NEVER_NULL) and not rules[key][0](value):
            faults.append(f"{path}.{key}: must be {rules[key][1]}, not {repr(value)[:60]}")
            draft.faulty.add(key)
        elif key != OURS:
            draft.fields[key] = value
    return draft
