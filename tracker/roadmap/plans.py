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
    """Merges a plan into a roadmap. Returns the new document, and remarks for the writer on how it came out.

    `base` is the roadmap as the writer had read it, and `current` as it is now. A plan with faults raises
    InvalidPlan, which lists them all.
    """
    merge = Merge(content, base, current)
    faults = merge.faults
    if not merge.document["meta"].get("title") and "title" not in content.meta.faulty:
        faults.append("$.meta.title: is missing")
    faults += _missing_value_faults(merge)
    faults += _repeated_id_faults(merge)
    renamed = _give_ids(merge, current)
    faults += _resolve_dependencies(merge, current)
    faults += _early_done_faults(merge)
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
    """Returns a phrase for each open item that depends on a dropped one, and so can never be ready."""
    items = [place.item for place in places_in(document)]
    dropped = {item["eid"]: item["id"] for item in items if item["status"] == DROPPED}
    return [
        f"{item['id']} (for {dropped[need]})"
        for item in items
        if item["status"] not in (DONE, DROPPED)
        for need in item.get("dependsOn") or ()
        if need in dropped
    ]


def _missing_value_faults(merge: Merge) -> Iterator[str]:
    """Yields a fault for each title, and each epic's project, that a plan leaves out of a new item or makes
    blank.
    """
    for draft, item in merge.made.items():
        for key in ("title", "project") if draft.level == EPIC else ("title",):
            is_set_here = draft not in merge.matches or key in merge.edits.get(draft, ())
            if is_set_here and key not in draft.faulty and not (item.get(key) or "").strip():
                yield f"{draft.path}.{key}: is missing"


def _repeated_id_faults(merge: Merge) -> Iterator[str]:
    """Yields a fault for each id or eid that a plan gives to two items.

    A stored file may repeat an id in another story, so only new repeats are faults.
    """
    for key in ("id", "eid"):
        first: dict[object, Draft] = {}
        for draft in merge.made:
            if value := draft.fields.get(key):
                other = first.setdefault(value, draft)
                is_stored = all(merge.matches.get(each, {}).get(key) == value for each in (draft, other))
                if other is not draft and not is_stored:
                    yield f"{draft.path}.{key}: {value!r} is also that of {other.path}"


def _give_ids(merge: Merge, current: Item) -> list[str]:
    """Gives each item of the merged roadmap an id and an eid.

    Returns a phrase for each whose wanted id was taken.

    New items keep the ids and eids that they came with, unless those are in use or once were.
    """
    free = identifiers.next_eid(current)
    ids = {place.item["eid"]: place.item["id"] for place in places_in(current)}
    items = [place.item for place in places_in(merge.document)]
    kept_ids = {item["id"] for item in items if item["eid"] in ids and ids[item["eid"]] == item["id"]}
    clashing = [
        (item, item["id"]) for item in items if item["id"] in kept_ids and ids.get(item["eid"]) != item["id"]
    ]
    for item, _ in clashing:
        item["id"] = None
    for draft, item in merge.made.items():
        if draft not in merge.matches and (draft.fields.get("eid") or 0) >= free:
            item["eid"] = draft.fields["eid"]
    identifiers.assign_ids(merge.document)
    identifiers.assign_eids(merge.document)
    return [f"{wanted} is {item['id']}" for item, wanted in clashing]


def _resolve_dependencies(merge: Merge, current: Item) -> Iterator[str]:
    """Turns the names in each edited `dependsOn` into eids, and yields the faults in the dependencies.

    Those are a name that no item has, the removal of an item that an open one needs, and a new cycle.
    """
    items = {place.item["eid"]: place.item for place in places_in(merge.document)}
    eids = _eids_by_name(merge, items)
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
        # A cycle that the file already had does not hold up other changes.
        edited_paths = [paths[item["eid"]] for item in cycle if item["eid"] in edited]
        if edited_paths:
            through = _listing([item["id"] for item in cycle])
            yield f"{edited_paths[0]}.dependsOn: makes a cycle, through {through}"


def _eids_by_name(merge: Merge, items: dict[int, Item]) -> dict[object, int]:
    """Returns the eid for each name that a plan may give an item: its id, or its eid as 7, "7" or "#7".

    The ids and eids that the plan itself gave win over those that the items have got.
    """
    eids: dict[object, int] = {name: eid for eid, item in items.items() for name in (eid, item["id"])}
    for draft, item in merge.made.items():
        eids |= {name: item["eid"] for name in map(draft.fields.get, ("eid", "id")) if name}
    as_texts: dict[object, int] = {}
    for name, eid in eids.items():
        if type(name) is int:
            as_texts[f"{name}"] = as_texts[f"#{name}"] = eid
    return as_texts | eids


def _early_done_faults(merge: Merge) -> Iterator[str]:
    """Yields a fault for each epic or story that a plan sets to done while something in it is still open."""
    for draft, item in merge.made.items():
        names = [each["id"] for each in children_of(item, draft.level) if _is_open(each, draft.level + 1)]
        if names and merge.edits.get(draft, {}).get("status") == DONE:
            yield f"{draft.path}.status: cannot be done before {_listing(names)}"


def _is_open(item: Item, level: int) -> bool:
    """Tells whether an item will be neither done nor dropped, once stories and epics have followed their
    tasks.
    """
    live = [each for each in children_of(item, level) if each["status"] != DROPPED]
    if item["status"] in (DONE, DROPPED):
        return False
    return not live or any(_is_open(each, level + 1) for each in live)


def _fill_in(item: Item, level: int) -> None:
    """Gives a new item the date, description and priority that pi-roadmap's reader expects, where it lacks
    them.
    """
    item.setdefault("createdDate", today())
    if level < TASK:
        item.setdefault("description", "")
    if level == EPIC:
        item.setdefault("priority", DEFAULT_PRIORITY)


def _listing(names: list[str]) -> str:
    return first_few(names, _MAX_NAMED)
