"""Reads the `content` of a plan. A value with a fault is noted and left out, so that checking can go on."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from grammar.errors import RingfenceError
from tracker.roadmap import files
from tracker.roadmap.items import LISTS, OURS, PRIORITIES, ROADMAP_STATUSES, STATUSES, TASK, Item, ours_in

# A rule is a test of a value, and words for what the value must be.
_Rule = tuple[Callable[[Any], bool], str]


class InvalidPlan(RingfenceError):
    """This error lists all faults of a plan, each after the JSON path at which it is."""

    HEADING = "The plan is invalid, and nothing was changed."

    def __init__(self, faults: list[str]) -> None:
        super().__init__("\n".join([self.HEADING, *faults]))
        self.faults = faults


@dataclass(eq=False)
class Draft:
    """A draft is an item as a plan gives it, before it is merged into the stored roadmap.

    `path` is its JSON path in the plan, and `level` is EPIC, STORY, TASK, or -1 for what is no item. `faulty`
    has the keys that have been reported. `children` is None where the list was left out.
    """

    path: str
    level: int
    fields: Item
    faulty: set[str]
    children: list[Draft] | None


@dataclass
class Content:
    """The content is a whole plan as its writer gave it, with the faults found in it.

    `extras` are the keys beside `meta` and `epics`. `revision` and `next_eid` are those that the writer had
    read, if it says.
    """

    meta: Draft
    epics: list[Draft] | None
    extras: Item
    revision: int | None
    next_eid: int | None
    faults: list[str]

    def drafts(self) -> Iterator[Draft]:
        """Yields every epic, story and task of the plan in order, each before those that it holds."""
        pending = list(reversed(self.epics or ()))
        while pending:
            draft = pending.pop()
            yield draft
            pending += reversed(draft.children or ())


def _one_of(choices: tuple[str, ...]) -> _Rule:
    """Returns a rule for a value that must be among `choices`: a test, and words for what it demands."""
    return choices.__contains__, f"one of {', '.join(choices)}"


def _list_of(*kinds: type) -> Callable[[Any], bool]:
    """Returns a test of whether a value is a list whose members all have one of those types."""
    return lambda value: isinstance(value, list) and all(type(member) in kinds for member in value)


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
# These keys must not be null. For any other key of the format, null removes it.
_NEVER_NULL = ("title", "status")


def read_content(value: object, roadmap_id: str, stored_id: object = None) -> Content:
    """Checks a plan, given as JSON or as its text, and returns it with the faults that it has.

    It raises InvalidPlan only if the value is no plan at all. `stored_id` is the file's own `meta.id`, which
    differs from `roadmap_id` in a copy made by hand.
    """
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
    meta = _checked_draft(given, "$.meta", -1, _META_RULES, faults)
    if (named := meta.fields.pop("id", None)) and named not in (roadmap_id, stored_id):
        faults.append(f"$.meta.id: must be the roadmap's id, {roadmap_id!r}, or left out")
    meta.fields.pop("updated", None)
    counter = meta.fields.pop("nextEid", None)
    next_eid = counter if type(counter) is int else None
    revision = ours_in(given).get("revision")
    if revision is not None and type(revision) is not int:
        faults.append(f"$.meta.{OURS}.revision: must be a whole number")
        revision = None
    extras = {key: member for key, member in value.items() if key not in ("meta", "epics")}
    return Content(meta, _drafts_in(value, "$", 0, faults), extras, revision, next_eid, faults)


def is_of_format(key: str) -> bool:
    """Tells whether the roadmap format defines a key.

    Any other is the writer's own, and is kept as it came.
    """
    return key in _ITEM_RULES or key in _META_RULES


def _drafts_in(parent: Item, path: str, level: int, faults: list[str]) -> list[Draft] | None:
    """Returns a draft for each epic, story or task in the `parent`'s list for that level, with their
    children.

    It returns None if there is no such list. `path` is the parent's JSON path, and each fault goes into
    `faults`.
    """
    key = LISTS[level]
    if key not in parent:
        return None
    if not isinstance(parent[key], list):
        faults.append(f"{path}.{key}: must be a list")
        return None
    drafts = []
    for index, item in enumerate(parent[key]):
        item_path = f"{path}.{key}[{index}]"
        if not isinstance(item, dict):
            faults.append(f"{item_path}: must be an object")
            continue
        drafts.append(draft := _checked_draft(item, item_path, level, _ITEM_RULES, faults))
        if level < TASK:
            draft.fields.pop(LISTS[level + 1], None)
            draft.children = _drafts_in(item, item_path, level + 1, faults)
        for misplaced in LISTS:
            if draft.fields.get(misplaced):
                faults.append(f"{item_path}.{misplaced}: {_NESTING}")
    return drafts


def _checked_draft(item: Item, path: str, level: int, rules: dict[str, _Rule], faults: list[str]) -> Draft:
    """Returns a draft with those of the item's values that pass their rule.

    Each other one adds to `faults`.
    """
    draft = Draft(path, level, {}, set(), None)
    for key, value in item.items():
        is_removal = value is None and key not in _NEVER_NULL
        if key in rules and not is_removal:
            is_valid, demand = rules[key]
            if not is_valid(value):
                faults.append(f"{path}.{key}: must be {demand}, not {repr(value)[:60]}")
                draft.faulty.add(key)
                continue
        if key != OURS:
            draft.fields[key] = value
    return draft
