"""Tells which stored item each item of an update stands for."""

from __future__ import annotations

from tracker.roadmap.drafts import Content, Draft
from tracker.roadmap.items import DONE, LISTS, TASK, Item, places_in

_PARENT = "parent"
# Two items match if they agree in one of these sets of signs, of which the surest come first. An id alone
# comes last, because a writer who inserts an item often renumbers the rest.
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
    """Returns the stored item that each item of an update stands for. New items are left out.

    Epics are matched first, then stories and then tasks, so that an item's parent can serve as a sign. Each
    set of signs is tried in turn, the surest first, and no stored item is matched twice.
    """
    drafts = list(content.drafts())
    places = list(places_in(document))
    parents = {child: draft for draft in drafts for child in draft.children or ()}
    matches: dict[Draft, Item] = {}
    given_ids: set[object] = {draft.fields.get("id") for draft in drafts}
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
            _match_by(signs, stored, given, given_ids, matches)
    return matches


def _match_by(
    signs: tuple[str, ...],
    stored: list[tuple[Item, Item]],
    given: list[tuple[Draft, Item]],
    given_ids: set[object],
    matches: dict[Draft, Item],
) -> None:
    """Adds to `matches` each unmatched draft that agrees with an unmatched stored item in all `signs`.

    `stored` and `given` pair each item or draft with its facts, which are its fields and its parent's eid.
    """
    taken = {item["eid"] for item in matches.values()}
    free: dict[tuple[object, ...], list[Item]] = {}
    for item, facts in stored:
        if item["eid"] not in taken:
            free.setdefault(tuple(facts[sign] for sign in signs), []).append(item)
    for draft, facts in given:
        # An eid that has matched nothing belongs to a new item, whatever its id.
        is_new = facts.get("eid") is not None and {"eid", "title"}.isdisjoint(signs)
        if draft in matches or is_new:
            continue
        candidates = free.get(tuple(map(facts.get, signs)))
        if candidates and _is_plausible(draft, candidates, signs, given_ids):
            matches[draft] = candidates.pop(0)


def _is_plausible(draft: Draft, candidates: list[Item], signs: tuple[str, ...], ids: set[object]) -> bool:
    """Tells whether a draft may be taken for the first of the stored `candidates`, which agree with it in
    `signs`.

    Titles repeat. A task that is taken for a done one is not stored, so there a title proves little. `ids`
    are all that the update gives.
    """
    is_done = draft.level == TASK and candidates[0]["status"] == DONE
    if signs == ("title",):
        return len(candidates) == 1 and not is_done and draft.fields.get("eid") is None
    if signs == (_PARENT, "title") and is_done:
        is_pushed_down = candidates[0]["id"] in ids
        return is_pushed_down or not draft.fields.get("id") or draft.fields.get("status") == DONE
    return True


def match_repeats(content: Content, matches: dict[Draft, Item], base: Item, current: Item) -> None:
    """Adds to `matches` the drafts that repeat an item which has come between `base` and `current`.

    Such a draft has that item's parent and title. So an update that is sent twice adds nothing twice.
    """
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
