"""Ties a done task to the entries of the checkpoint log that hold its work."""

from __future__ import annotations

import shlex
import time
from collections.abc import Sequence
from itertools import islice

from grammar.errors import RingfenceError
from tracker.base.events import Session
from tracker.checkpoints import LogEntry, Plan, Project, log
from tracker.roadmap import projects, started_tasks, store
from tracker.roadmap.items import DONE, OURS, VERSION, Item, Place, ours_in, tasks_in
from tracker.roadmap.store import Roadmap

_MAX_SEARCHED = 200


def record(roadmap: Roadmap, place: Place, session: Session) -> bool:
    """Returns whether the turn under way is among the entries. It has none until it changes a file."""
    from tracker.checkpoints import list_open_tasks, project_around

    if session.id:
        list_open_tasks(project := Project.for_root(session.root))
    else:
        project = project_around(projects.folder_of(place.above[0], session.root) or session.root)
    candidates = entries_of(session, project)
    started = started_tasks.started_at(roadmap.id, place.item["id"]) or float("inf")
    entries = [entry for entry in candidates if entry.state == log.OPEN or entry.time >= started]
    if not entries and candidates and not _has_finished_another(roadmap, project, candidates[0]):
        # The work is often confirmed a turn after it was done.
        entries = candidates[:1]
    add(place.item, project, entries)
    return any(entry.state == log.OPEN for entry in entries)


def entries_of(session: Session, project: Project) -> list[LogEntry]:
    """Newest first. The command line has no session, so there they are anyone's."""
    return [
        entry
        for entry in islice(log.entries(project), _MAX_SEARCHED)
        if entry.kind == log.TASK and entry.has_changes and entry.concerns(project.root)
        if not session.id or (entry.host, entry.session) == (session.host, session.id)
    ]


def add(task: Item, project: Project, entries: list[LogEntry]) -> None:
    if entries:
        numbers = sorted({*numbers_of(task), *(entry.id for entry in entries)})
        checkpoint = {"project": project.folder, "entries": numbers, "time": time.time()}
        task[OURS] = ours_in(task) | {"version": VERSION, "checkpoint": checkpoint}


def numbers_of(task: Item) -> list[int]:
    return list(_checkpoint_of(task).get("entries", ()))


def warnings_about(plan: Plan) -> list[str]:
    """Names the done tasks whose work an undo or a rollback would take back."""
    try:
        return _taken_back_lines(plan.project, plan.taken_back) if plan.taken_back and plan.steps else []
    except RingfenceError as error:
        return [str(error)]


def _taken_back_lines(project: Project, entries: Sequence[LogEntry]) -> list[str]:
    warnings: list[str] = []
    lines = [
        f'This takes back work of the done task {task["id"]} "{task["title"]}". To reopen it:'
        f" ringfence roadmap reopen {shlex.join((roadmap.id, task['id']))}"
        for roadmap in store.every(warnings)
        for task, _ in tasks_in(roadmap.document)
        if task["status"] == DONE and any(_holds(task, project, entry) for entry in entries)
    ]
    return lines + warnings


def _has_finished_another(roadmap: Roadmap, project: Project, entry: LogEntry) -> bool:
    return any(
        _holds(task, project, entry) and _checkpoint_of(task)["time"] <= entry.time
        for task, _ in tasks_in(roadmap.document)
    )


def _holds(task: Item, project: Project, entry: LogEntry) -> bool:
    checkpoint = _checkpoint_of(task)
    # A log that has been deleted gives its numbers out again.
    return (
        checkpoint.get("project") == project.folder
        and entry.id in checkpoint["entries"]
        and entry.started <= checkpoint["time"]
    )


def _checkpoint_of(task: Item) -> Item:
    found = ours_in(task).get("checkpoint")
    if not isinstance(found, dict) or not isinstance(found.get("time"), float | int):
        return {}
    numbers = found.get("entries")
    return found if isinstance(numbers, list) and all(type(each) is int for each in numbers) else {}
