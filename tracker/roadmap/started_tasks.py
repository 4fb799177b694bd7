"""`doing.json`: the tasks in progress, with when and by which session each was started."""

from __future__ import annotations

import os
from collections.abc import Collection
from datetime import UTC, datetime

from tracker.roadmap import files, store
from tracker.roadmap.files import Damaged
from tracker.roadmap.items import DOING, DROPPED, TODO, Item, Place, tasks_in
from tracker.roadmap.store import Roadmap


def path() -> str:
    return store.folder("doing.json")


def read() -> list[Item]:
    entries = files.read(path()) if os.path.lexists(path()) else []
    if not isinstance(entries, list) or not all(
        isinstance(entry, dict) and all(isinstance(entry.get(key), str) for key in ("roadmapId", "taskId"))
        for entry in entries
    ):
        raise Damaged(path(), "it must be a list of objects with roadmapId and taskId")
    return entries


def in_progress(roadmap: Roadmap, listed: Collection[str] = ()) -> list[Place]:
    """With the `listed` tasks that are still to do: another program may enter a task and leave its status."""
    return [
        place
        for place in tasks_in(roadmap.document)
        if place.item["status"] == DOING or (place.item["status"] == TODO and place.item["id"] in listed)
        if not roadmap.is_finished
        if not any(item["status"] == DROPPED or item.get("archived") for item in place.line)
    ]


def started_at(roadmap_id: str, task_id: str) -> float | None:
    try:
        own = (each for each in read() if (each["roadmapId"], each["taskId"]) == (roadmap_id, task_id))
        return datetime.fromisoformat(next(own, {}).get("startedAt", "")).timestamp()
    except (Damaged, TypeError, ValueError):
        return None


def sync(roadmap: Roadmap, before: dict[int, Item], session_id: str, warnings: list[str]) -> None:
    """`before` has the items by eid, with the ids that their entries have."""
    try:
        stored = read()
        own = {entry["taskId"]: entry for entry in stored if entry["roadmapId"] == roadmap.id}
        entries = [entry for entry in stored if entry["roadmapId"] != roadmap.id]
        for task, _ in in_progress(roadmap):
            old = before.get(task["eid"], {})
            entry = {"roadmapId": roadmap.id, "taskId": task["id"], "taskTitle": task["title"]}
            if old.get("id") in own:
                entries.append(own[old["id"]] | entry)
                continue
            entry["startedAt"] = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
            is_own = session_id and old.get("status") != DOING
            entries.append(entry | ({"sessionId": session_id} if is_own else {}))
        if entries != stored:
            files.write(path(), files.encode(entries))
    except Damaged as error:
        warnings.append(str(error))
    except OSError as error:
        warnings.append(f"{path()} could not be written: {error.strerror or error}")
