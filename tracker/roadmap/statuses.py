"""Applies what follows from a change of status: the statuses of stories and epics, and the dates."""

from __future__ import annotations

from tracker.roadmap.items import DOING, DONE, DROPPED, TASK, TODO, Item, places_in, today

_DATES = {DOING: "doingDate", DONE: "doneDate"}
_SESSIONS = {DOING: "doingSessionId", DONE: "doneBySessionId"}


def cascade(document: Item, before: dict[int, Item]) -> None:
    """Sets the status of each story from its tasks, and then that of each epic from its stories.

    It does so only where a status differs from the items `before`, so one that was set by hand elsewhere
    stays.
    """
    for epic in document["epics"]:
        parents = [(story, "tasks") for story in epic["stories"]]
        parents.append((epic, "stories"))
        for parent, key in parents:
            old = before.get(parent["eid"])
            if old is None or _statuses(old, key) != _statuses(parent, key):
                parent["status"] = _status_over(parent, parent[key])


def _statuses(parent: Item, key: str) -> list[str]:
    """Returns the status of an item, and then those of the children in its list `key`."""
    return [item["status"] for item in (parent, *parent[key])]


def _status_over(parent: Item, children: list[Item]) -> str:
    """Returns the status that a story or an epic should have, given those of its children.

    Dropped children do not count. With no others, the parent's status is the writer's to set.
    """
    present: str = parent["status"]
    live = {child["status"] for child in children} - {DROPPED}
    if present == DROPPED or not live:
        return present
    if live == {DONE}:
        return DONE
    if present in (TODO, DONE):
        return DOING if live & {DOING, DONE} else TODO
    return present


def stamp(document: Item, before: dict[int, Item], session_id: str) -> None:
    """Records the date and the session in each item that has become "doing" or "done" since `before`.

    It removes those of the status that an item has left, but for the date of its start. A date that the
    writer has set stays.
    """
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
