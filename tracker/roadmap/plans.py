"""Works out the roadmap that a plan's content asks for, or every fault in it."""

from __future__ import annotations

from collections.abc import Iterator

from tracker.gate.messages import first_few
from tracker.roadmap import identifiers, projects
from tracker.roadmap.dependencies import cycles_in
from tracker.roadmap.drafts import Content, Draft, InvalidPlan
from tracker.roadmap.items import (
    DEFAULT_PRIORITY,
    DONE,
    DROPPED,
    EPIC,
    TASK,
    Item,
    children_of,
    places_in,
    today,
)
from tracker.roadmap.updates import Merge

_MAX_NAMED = 20


def planned(content: Content, base: Item, current: Item, root: str) -> tuple[Item, list[str]]:
    """The new document, and what the writer should know of how it came out."""
    merge = Merge(content, base, current)
    faults = merge.faults
    if not merge.document["meta"].get("title") and "title" not in content.meta.faulty:
        faults.append("$.meta.title: is missing")
    faults += _missing(merge)
    faults += _repeated(merge)
    renamed = _number(merge, current)
    faults += _link(merge, current)
    faults += _contradictions(merge)
    if faults:
        raise InvalidPlan(faults)
    for draft, item in merge.made.items():
        if draft not in merge.matches:
            _fill_in(item, draft.level)
        if draft.level == EPIC and "project" in merge.edits[draft]:
            projects.anchor(item, root)
    kept = {place.item["eid"] for place in places_in(merge.document)}
    removed = [place.item["id"] for place in places_in(current) if place.item["eid"] not in kept]
    remarks = {
        "Done tasks stay as they were": merge.protected,
        "Not stored, so send it with no id if it is a new task": merge.unstored,
        "Waiting for a dropped item, so never ready": _stranded(merge.document),
        "Removed": removed,
        "Given another id, as theirs was taken": renamed,
    }
    return merge.document, [f"{what}: {_listing(names)}." for what, names in remarks.items() if names]


def _stranded(document: Item) -> list[str]:
    items = [place.item for place in places_in(document)]
    dropped = {item["eid"]: item["id"] for item in items if item["status"] == DROPPED}
    return [
        f"{item['id']} (for {dropped[need]})"
        for item in items
        if item["status"] not in (DONE, DROPPED)
        for need in item.get("dependsOn") or ()
        if need in dropped
    ]


def _missing(merge: Merge) -> Iterator[str]:
    for draft, item in merge.made.items():
        for key in ("title", "project") if draft.level == EPIC else ("title",):
            is_set_here = draft not in merge.matches or key in merge.edits.get(draft, ())
            if is_set_here and key not in draft.faulty and not (item.get(key) or "").strip():
                yield f"{draft.path}.{key}: is missing"


def _repeated(merge: Merge) -> Iterator[str]:
    """A stored file may repeat an id in another story. Only new repeats are faults."""
    for key in ("id", "eid"):
        first: dict[object, Draft] = {}
        for draft in merge.made:
            if value := draft.fields.get(key):
                other = first.setdefault(value, draft)
                is_stored = all(merge.matches.get(each, {}).get(key) == value for each in (draft, other))
                if other is not draft and not is_stored:
                    yield f"{draft.path}.{key}: {value!r} is also that of {other.path}"


def _number(merge: Merge, current: Item) -> list[str]:
    """New items keep the ids and eids that they came with, unless those are in use or once were."""
    free = identifiers.next_eid(current)
    ids = {place.item["eid"]: place.item["id"] for place in places_in(current)}
    items = [place.item for place in places_in(merge.document)]
    held = {item["id"] for item in items if item["eid"] in ids and ids[item["eid"]] == item["id"]}
    clashing = [
        (item, item["id"]) for item in items if item["id"] in held and ids.get(item["eid"]) != item["id"]
    ]
    for item, _ in clashing:
        item["id"] = None
    for draft, item in merge.made.items():
        if draft not in merge.matches and (draft.fields.get("eid") or 0) >= free:
            item["eid"] = draft.fields["eid"]
    identifiers.assign_ids(merge.document)
    identifiers.assign_eids(merge.document)
    return [f"{wanted} is {item['id']}" for item, wanted in clashing]


def _link(merge: Merge, current: Item) -> Iterator[str]:
    """Turns the content's own names for its items into their eids."""
    items = {place.item["eid"]: place.item for place in places_in(merge.document)}
    eids: dict[object, int] = {name: eid for eid, item in items.items() for name in (eid, item["id"])}
    for draft, item in merge.made.items():
        eids |= {name: item["eid"] for name in map(draft.fields.get, ("eid", "id")) if name}
    eids = {
        f"{mark}{name}": eid for name, eid in eids.items() if type(name) is int for mark in ("", "#")
    } | eids
    paths = {item["eid"]: draft.path for draft, item in merge.made.items()}
    edited = {
        item["eid"]: draft for draft, item in merge.made.items() if "dependsOn" in merge.edits.get(draft, ())
    }
    stored = {place.item["eid"]: place.item["id"] for place in places_in(current)}
    for eid, item in items.items():
        if eid in edited and (needs := edited[eid].fields["dependsOn"]):
            for index, need in enumerate(needs):
                if need not in eids:
                    yield f"{paths[eid]}.dependsOn[{index}]: no item has the eid or id {need!r}"
            item["dependsOn"] = [eids[need] for need in needs if need in eids]
        elif item["status"] not in (DONE, DROPPED):
            for need in item.get("dependsOn") or ():
                if need in stored and need not in items:
                    where = f"{paths[eid]}.dependsOn" if eid in paths else "$.epics"
                    yield f"{where}: {item['id']} depends on {stored[need]}, which this would remove"
    for cycle in cycles_in(merge.document):
        # One that the file already had does not hold up other changes.
        if own := [paths[item["eid"]] for item in cycle if item["eid"] in edited]:
            yield f"{own[0]}.dependsOn: makes a cycle, through {_listing([item['id'] for item in cycle])}"


def _contradictions(merge: Merge) -> Iterator[str]:
    for draft, item in merge.made.items():
        names = [each["id"] for each in children_of(item, draft.level) if _is_open(each, draft.level + 1)]
        if names and merge.edits.get(draft, {}).get("status") == DONE:
            yield f"{draft.path}.status: cannot be done before {_listing(names)}"


def _is_open(item: Item, level: int) -> bool:
    """As it will be after the cascade."""
    live = [each for each in children_of(item, level) if each["status"] != DROPPED]
    if item["status"] in (DONE, DROPPED):
        return False
    return not live or any(_is_open(each, level + 1) for each in live)


def _fill_in(item: Item, level: int) -> None:
    """With what pi-roadmap's reader expects."""
    item.setdefault("createdDate", today())
    if level < TASK:
        item.setdefault("description", "")
    if level == EPIC:
        item.setdefault("priority", DEFAULT_PRIORITY)


def _listing(names: list[str]) -> str:
    return first_few(names, _MAX_NAMED)
