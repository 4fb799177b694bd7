"""Tells which stored item each item of an update stands for."""

from __future__ import annotations

from tracker.roadmap.drafts import Content, Draft
from tracker.roadmap.items import DONE, LISTS, TASK, Item, places_in

_PARENT = "parent"
# Surest first. An id alone comes last, because a writer who inserts an item often renumbers the rest.
_SIGNS = (
    ("eid", "title"),
    (_PARENT, "id", "title"),
    (_PARENT, "eid", "id"),
    ("id", "title"),
    (_PARENT, "title"),
    ("eid",),
    ("title",),
    (_PARENT, "id"),
    ("id",),
)


def match(content: Content, document: Item) -> dict[Draft, Item]:
    drafts, places = list(content.drafts()), list(places_in(document))
    parents = {child: draft for draft in drafts for child in draft.children or ()}
    matches: dict[Draft, Item] = {}
    taken: set[int] = set()
    ids: set[object] = {draft.fields.get("id") for draft in drafts}
    for level in range(len(LISTS)):
        stored = [
            (place.item, place.item | {_PARENT: place.above[-1]["eid"] if level else "top"})
            for place in places
            if place.level == level
        ]
        given = [
            (draft, draft.fields | {_PARENT: matches.get(parents[draft], {}).get("eid") if level else "top"})
            for draft in drafts
            if draft.level == level
        ]
        for signs in _SIGNS:
            free: dict[tuple[object, ...], list[Item]] = {}
            for item, facts in stored:
                if item["eid"] not in taken:
                    free.setdefault(tuple(facts[sign] for sign in signs), []).append(item)
            for draft, facts in given:
                # An eid that has matched nothing belongs to a new item, whatever its id.
                is_new = facts.get("eid") is not None and {"eid", "title"}.isdisjoint(signs)
                found = None if draft in matches or is_new else free.get(tuple(map(facts.get, signs)))
                if found and _is_plausible(draft, found, signs, ids):
                    matches[draft] = found.pop(0)
                    taken.add(matches[draft]["eid"])
    return matches


def _is_plausible(draft: Draft, found: list[Item], signs: tuple[str, ...], ids: set[object]) -> bool:
    """Titles repeat. A task that is taken for a done one is not stored, so there a title proves little."""
    is_done = draft.level == TASK and found[0]["status"] == DONE
    if signs == ("title",):
        return len(found) == 1 and not is_done and draft.fields.get("eid") is None
    if signs == (_PARENT, "title") and is_done:
        is_pushed_down = found[0]["id"] in ids
        return is_pushed_down or not draft.fields.get("id") or draft.fields.get("status") == DONE
    return True


def match_repeats(content: Content, matches: dict[Draft, Item], base: Item, current: Item) -> None:
    """Adds the items that have come since `base`, so that an update sent twice adds nothing twice."""
    known = {item["eid"] for item, _ in places_in(base)}
    later = {
        (above[-1]["eid"] if above else "top", item["title"]): item
        for item, above in places_in(current)
        if item["eid"] not in known
    }
    parents = {child: draft for draft in content.drafts() for child in draft.children or ()}
    for draft in content.drafts():
        parent = matches.get(parents[draft], {}).get("eid") if draft in parents else "top"
        key = parent, draft.fields.get("title")
        if draft not in matches and key in later and draft.fields.get("id") in (None, later[key]["id"]):
            matches[draft] = later.pop(key)
