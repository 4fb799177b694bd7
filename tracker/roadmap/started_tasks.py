"""Keeps `doing.json`, which lists the tasks in progress, with when and by which session each was started."""

from __future__ import annotations

import os
from collections.abc import Collection
from datetime import UTC, datetime

from tracker.roadmap import files, store
from tracker.roadmap.files import Damaged
from tracker.roadmap.items import DOING, DROPPED, TODO, Item, PlacedItem, tasks_in
from tracker.roadmap.store import Roadmap


def path() -> str:
    return store.folder("doing.json")


def read() -> list[Item]:
    """Returns the entries of `doing.json`, one for each task in progress, or raises Damaged."""
    entries = files.read(path()) if os.path.lexists(path()) else []
    if not isinstance(entries, list) or not all(
        isinstance(entry, dict) and all(isinstance(entry.get(key), str) for key in ("roadmapId", "taskId"))
        for entry in entries
    ):
        raise Damaged(path(), "it must be a list of objects with roadmapId and taskId")
    return entries


def in_progress(roadmap: Roadmap, listed: Collection[str] = ()) -> list[PlacedItem]:
    """Returns a roadmap's tasks that are in progress, without those that are dropped or archived, or lie in
    such.

    A task that is still to do counts if its id is `listed`: another program may enter it and leave its
    status.
    """
    return [
        place
        for place in tasks_in(roadmap.document)
        if place.item["status"] == DOING or (place.item["status"] == TODO and place.item["id"] in listed)
        if not roadmap.is_finished
        if not any(item["status"] == DROPPED or item.get("archived") for item in place.line)
    ]


def started_at(roadmap_id: str, task_id: str) -> float | None:
    """Returns when a task in progress was started, in seconds since the epoch, or None if that is
    not known.
    """
    try:
        for entry in read():
            if entry["roadmapId"] == roadmap_id and entry["taskId"] == task_id:
                return datetime.fromisoformat(entry.get("startedAt", "")).timestamp()
    except (Damaged, TypeError, ValueError):
        pass
    return None


def sync(roadmap: Roadmap, before: dict[int, Item], session_id: str, warnings: list[str]) -> None:
    """Makes `doing.json` list exactly this roadmap's tasks in progress, beside those of other roadmaps.

    `before` has the items by eid as they were before the change, with the ids that their entries have. A
    fault adds to `warnings`.
    """
    try:
        stored = read()
        earlier_entries = {entry["taskId"]: entry for entry in stored if entry["roadmapId"] == roadmap.id}
        entries = [entry for entry in stored if entry["roadmapId"] != roadmap.id]
        for task, _ in in_progress(roadmap):
            old = before.get(task["eid"], {})
            entry = {"roadmapId": roadmap.id, "taskId": task["id"], "taskTitle": task["title"]}
            if old.get("id") in earlier_entries:
                entries.append(earlier_entries[old["id"]] | entry)
                continue
            entry["startedAt"] = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
            is_started_by_session = session_id and old.get("status") != DOING
            entries.append(entry | ({"sessionId": session_id} if is_started_by_session else {}))
        if entries != stored:
            files.write(path(), files.encode(entries))
    except Damaged as error:
        warnings.append(str(error))
    except OSError as error:
        warnings.append(f"{path()} could not be written: {error.strerror or error}")
