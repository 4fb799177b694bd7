"""What follows from a change of status: the cascade to stories and epics, and the dates."""

from __future__ import annotations

from tracker.roadmap.items import DOING, DONE, DROPPED, TASK, TODO, Item, places_in, today

_DATES = {DOING: "doingDate", DONE: "doneDate"}
_SESSIONS = {DOING: "doingSessionId", DONE: "doneBySessionId"}


def cascade(document: Item, before: dict[int, Item]) -> None:
    """Only where a status has changed, so that one which was set by hand elsewhere stays."""
    for epic in document["epics"]:
        for parent, key in (*((story, "tasks") for story in epic["stories"]), (epic, "stories")):
            old = before.get(parent["eid"])
            if old is None or _statuses(old, key) != _statuses(parent, key):
                parent["status"] = _status_over(parent, parent[key])


def _statuses(parent: Item, key: str) -> list[str]:
    return [item["status"] for item in (parent, *parent[key])]


def _status_over(parent: Item, children: list[Item]) -> str:
    """Dropped children do not count. With no others, the parent's status is the writer's to set."""
    own: str = parent["status"]
    live = {child["status"] for child in children} - {DROPPED}
    if own == DROPPED or not live:
        return own
    if live == {DONE}:
        return DONE
    if own in (TODO, DONE):
        return DOING if live & {DOING, DONE} else TODO
    return own


def stamp(document: Item, before: dict[int, Item], session_id: str) -> None:
    """Dates each item whose status is not what it was `before`. A date that the writer has set stays."""
    for place in places_in(document):
        item, old = place.item, before.get(place.item["eid"], {})
        status, was = item["status"], old.get("status")
        if status == was:
            continue
        if was in _SESSIONS:
            item.pop(_SESSIONS[was], None)
        if was == DONE:
            item.pop(_DATES[DONE], None)
        if status in _DATES:
            if item.get(_DATES[status]) in (None, old.get(_DATES[status])):
                item[_DATES[status]] = today()
            if session_id and old and place.level == TASK:
                item[_SESSIONS[status]] = session_id
