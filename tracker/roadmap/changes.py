"""Makes the changes to a roadmap. Each reads, decides and writes under the store's lock."""

from __future__ import annotations

import os
import time
from copy import deepcopy
from typing import NamedTuple

from grammar.errors import RingfenceError
from tracker.base.events import Session
from tracker.checkpoints import Project
from tracker.roadmap import (
    log_links,
    memory,
    projects,
    revisions,
    started_tasks,
    statuses,
    store,
    validation,
    views,
)
from tracker.roadmap.drafts import read_content
from tracker.roadmap.files import Damaged
from tracker.roadmap.identifiers import assign_eids
from tracker.roadmap.items import (
    ACTIVE,
    DEFAULT_PRIORITY,
    DONE,
    OURS,
    TASK,
    TODO,
    VERSION,
    Item,
    PlacedItem,
    ours_in,
    places_in,
    tasks_in,
    today,
)
from tracker.roadmap.plans import planned
from tracker.roadmap.store import Roadmap

_MAX_NAMED = 15


class Outcome(NamedTuple):
    """An outcome is a roadmap after a change, with remarks and warnings for whoever made it.

    `synced` names the projects whose views were written.
    """

    roadmap: Roadmap
    remarks: list[str]
    synced: list[str]
    warnings: list[str]


def create(session: Session, roadmap_id: str, given: object) -> Outcome:
    """Creates a roadmap from the `given` plan, which is JSON or its text.

    It raises an error if the id is taken.
    """
    store.require_slug(roadmap_id)
    content = read_content(given, roadmap_id)
    if content.epics is None and not any(fault.startswith("$.epics:") for fault in content.faults):
        content.faults.append("$.epics: is missing")
    with store.changing():
        if store.existing_path(roadmap_id):
            store.load(roadmap_id)
            raise RingfenceError(f'The roadmap "{roadmap_id}" exists. Update it, or choose another id.')
        meta = {
            "id": roadmap_id,
            "title": "",
            "status": ACTIVE,
            "created": today(),
            "updated": "",
            "tags": [],
        }
        blank = validation.complete({"meta": meta, "epics": []}, roadmap_id)
        document, remarks = planned(content, blank, blank, session.root)
        return _save_change(
            session, Roadmap(roadmap_id, store.path_for(roadmap_id), blank), document, remarks
        )


def update(session: Session, roadmap_id: str, given: object) -> Outcome:
    """Merges the `given` plan into a stored roadmap, and keeps what others have changed since its writer read
    that.
    """
    with store.changing():
        stored = _load_for_change(roadmap_id)
        content = read_content(given, roadmap_id, stored.document["meta"]["id"])
        base = revisions.earlier(stored, content.revision)
        return _save_change(session, stored, *planned(content, base, stored.document, session.root))


def finish(session: Session, roadmap_id: str, task_id: str, note: str) -> Outcome:
    """Marks a task as done and adds the note to it. A task that is done already stays as it is."""
    with store.changing():
        stored = _load_for_change(roadmap_id)
        document = deepcopy(stored.document)
        task = _task_named(document, task_id).item
        if task["status"] == DONE:
            return _follow_up(
                session, stored, stored, [f'Task "{task["id"]}" was already done, and stays as it is.'], []
            )
        task["status"] = DONE
        if note:
            earlier = task.get("note")
            task["note"] = f"{earlier}\n{note}" if earlier and str(earlier) not in note else note
        return _save_change(session, stored, document, [f'✅ Task "{task["id"]}" marked as done.'])


def reopen(session: Session, roadmap_id: str, task_id: str) -> Outcome:
    """Sets a done task back to "todo", and makes its roadmap active again if that was finished."""
    with store.changing():
        stored = _load_for_change(roadmap_id)
        document = deepcopy(stored.document)
        task = _task_named(document, task_id).item
        if task["status"] != DONE:
            raise RingfenceError(f'Task "{task["id"]}" is not done: it is {task["status"]}.')
        task["status"] = TODO
        task.pop(OURS, None)
        remarks = [f'Task "{task["id"]}" is open again.']
        if stored.is_finished:
            document["meta"]["status"] = ACTIVE
            remarks.append("The roadmap is active again.")
        return _save_change(session, stored, document, remarks)


def add_late_checkpoints(session: Session) -> None:
    """Links a turn's checkpoint entries, once it has ended, to the tasks marked done before it changed any
    file.
    """

    project = Project.for_root(session.root)
    entries = log_links.entries_of(session, project)
    with store.changing():
        awaiting = memory.recall(session, memory.AWAITING) or []
        memory.forget(session, memory.AWAITING)
        for roadmap_id, eid, since in awaiting:
            late = [entry for entry in entries if entry.time >= since]
            if late and store.existing_path(roadmap_id):
                roadmap = _load_for_change(roadmap_id)
                for task, _ in tasks_in(roadmap.document):
                    if task["eid"] == eid and task["status"] == DONE:
                        log_links.add(task, project, late)
                        views.sync(store.save(roadmap), roadmap.document, session.root, [])


def _load_for_change(roadmap_id: str) -> Roadmap:
    """Loads a roadmap and gives its items the eids that they lack.

    One from a later release raises an error.
    """
    roadmap = store.load(roadmap_id)
    if ours_in(roadmap.document["meta"]).get("version", VERSION) != VERSION:
        raise Damaged(roadmap.path, "it is from a later release, and can only be read")
    assign_eids(roadmap.document)
    return roadmap


def _task_named(document: Item, name: str) -> PlacedItem:
    """Returns the one task with that id, or with that eid as `#7`, or raises an error that says what can be
    named.
    """
    places = list(places_in(document))
    found = [place for place in places if place.item["id"] == name]
    found = found or [place for place in places if str(place.item["eid"]) == name.removeprefix("#")]
    tasks = [place for place in found if place.level == TASK]
    if len(tasks) == 1:
        return tasks[0]
    if tasks:
        eids = ", ".join(f"#{task['eid']} ({task['title']})" for task, _ in tasks[:_MAX_NAMED])
        raise RingfenceError(f'Several tasks have the id "{name}". Name one by its eid: {eids}.')
    if found:
        raise RingfenceError(f'"{name}" is not a task. A story or an epic follows its tasks.')
    ids = [place.item["id"] for place in places if place.level == TASK]
    valid = ", ".join(ids[:_MAX_NAMED])
    if len(ids) > _MAX_NAMED:
        valid += ", ..."
    raise RingfenceError(f'There is no task "{name[:60]}". The roadmap has {valid or "none"}.')


def _save_change(session: Session, stored: Roadmap, document: Item, remarks: list[str]) -> Outcome:
    """Saves `document` as the next revision of the `stored` roadmap, with all that follows from the change.

    Stories and epics follow their tasks' statuses, changed items get dates, and newly done tasks are linked
    to the checkpoints with their work.
    """
    before = _by_eid(stored)
    roadmap = stored._replace(document=document)
    warnings: list[str] = []
    # These tasks are done before the turn has a checkpoint, and are linked to it when the turn ends.
    awaiting = []
    statuses.cascade(document, before)
    statuses.stamp(document, before, session.id)
    for place in places_in(document):
        item = place.item
        if item["status"] != DONE or before.get(item["eid"], item)["status"] == DONE:
            continue
        if place.level < TASK:
            remarks.append(f"{item['id']} is done: {item['title']}")
            continue
        try:
            if not log_links.record(roadmap, place, session) and session.id:
                awaiting.append([roadmap.id, item["eid"], time.time()])
        except (OSError, RingfenceError) as error:
            warnings.append(f"The checkpoint of {item['id']} could not be recorded: {error}")
    _complete(document)
    for epic in document["epics"]:
        projects.remember(epic, session.root)
    if os.path.exists(stored.path):
        revisions.keep(stored)
    roadmap = store.save(roadmap)
    if awaiting:
        memory.keep(session, memory.AWAITING, (memory.recall(session, memory.AWAITING) or []) + awaiting)
    if roadmap.path != stored.path:
        remarks.append(f"It is now in {os.path.dirname(roadmap.path)}.")
    return _follow_up(session, stored, roadmap, remarks, warnings)


def _complete(document: Item) -> None:
    """Raises the document's revision by one, dates it, and adds the keys that pi-roadmap's reader
    requires.
    """
    meta = document["meta"]
    meta[OURS] = meta[OURS] | {"version": VERSION, "revision": revisions.revision_of(document) + 1}
    meta["updated"] = today()
    meta.setdefault("created", today())
    meta.setdefault("tags", [])
    for epic in document["epics"]:
        epic.setdefault("priority", DEFAULT_PRIORITY)
        epic.setdefault("project", "")


def _follow_up(
    session: Session, stored: Roadmap, roadmap: Roadmap, remarks: list[str], warnings: list[str]
) -> Outcome:
    """Brings the list of tasks in progress and the projects' views up to date with a roadmap.

    Returns the outcome.

    Both are derived from the roadmap, so the next change mends what a crash here leaves behind.
    """
    started_tasks.sync(roadmap, _by_eid(stored), session.id, warnings)
    return Outcome(roadmap, remarks, views.sync(roadmap, stored.document, session.root, warnings), warnings)


def _by_eid(roadmap: Roadmap) -> dict[int, Item]:
    """Returns every epic, story and task of a roadmap by its eid, the number that stays when its id
    changes.
    """
    return {item["eid"]: item for item, _ in places_in(roadmap.document)}
