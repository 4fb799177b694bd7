"""Links a done task to the entries of the checkpoint log that hold its work."""

from __future__ import annotations

import shlex
import time
from collections.abc import Sequence
from itertools import islice

from grammar.errors import RingfenceError
from tracker.base.events import Session
from tracker.checkpoints import LogEntry, Plan, Project, list_open_tasks, log, project_around
from tracker.roadmap import projects, started_tasks, store
from tracker.roadmap.items import DONE, OURS, VERSION, Item, PlacedItem, ours_in, tasks_in
from tracker.roadmap.store import Roadmap

_MAX_SEARCHED = 200


def record(roadmap: Roadmap, place: PlacedItem, session: Session) -> bool:
    """Links a task that has just been done to the log's entries since it was started, or else to the latest
    one.

    It tells whether the turn under way is among those entries. A turn has none until it changes a file.
    """
    if session.id:
        project = Project.for_root(session.root)
        list_open_tasks(project)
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
    """Returns the session's latest entries of the checkpoint log that changed files in the project, newest
    first.

    The command line has no session, so there they are anyone's.
    """
    return [
        entry
        for entry in islice(log.entries(project), _MAX_SEARCHED)
        if entry.kind == log.TASK and entry.has_changes and entry.concerns(project.root)
        if not session.id or (entry.host, entry.session) == (session.host, session.id)
    ]


def add(task: Item, project: Project, entries: list[LogEntry]) -> None:
    """Stores in a task the numbers of the checkpoint entries that hold its work, beside those that it has."""
    if entries:
        numbers = sorted({*numbers_of(task), *(entry.id for entry in entries)})
        checkpoint = {"project": project.folder, "entries": numbers, "time": time.time()}
        task[OURS] = ours_in(task) | {"version": VERSION, "checkpoint": checkpoint}


def numbers_of(task: Item) -> list[int]:
    """Returns the numbers of the checkpoint entries that hold a done task's work."""
    return list(_checkpoint_of(task).get("entries", ()))


def warnings_about(plan: Plan) -> list[str]:
    """Returns a warning for each done task of a roadmap whose work an undo or a rollback would take back."""
    try:
        return _taken_back_lines(plan.project, plan.taken_back) if plan.taken_back and plan.steps else []
    except RingfenceError as error:
        return [str(error)]


def _taken_back_lines(project: Project, entries: Sequence[LogEntry]) -> list[str]:
    """Returns a warning for each done task that is linked to one of the entries, and for each damaged
    roadmap.
    """
    warnings: list[str] = []
    lines = [
        f'This takes back work of the done task {task["id"]} "{task["title"]}". To reopen it:'
        f" ringfence roadmap reopen {shlex.join((roadmap.id, task['id']))}"
        for roadmap in store.every(warnings)
        for task, _ in tasks_in(roadmap.document)
        if task["status"] == DONE and any(_is_linked_to(task, project, entry) for entry in entries)
    ]
    return lines + warnings


def _has_finished_another(roadmap: Roadmap, project: Project, entry: LogEntry) -> bool:
    """Tells whether an entry of the log holds the work of a task that was marked done before that entry
    ended.
    """
    return any(
        _is_linked_to(task, project, entry) and _checkpoint_of(task)["time"] <= entry.time
        for task, _ in tasks_in(roadmap.document)
    )


def _is_linked_to(task: Item, project: Project, entry: LogEntry) -> bool:
    """Tells whether a task has recorded this entry of the project's checkpoint log as holding its work."""
    checkpoint = _checkpoint_of(task)
    # A log that has been deleted gives its numbers out again.
    return (
        checkpoint.get("project") == project.folder
        and entry.id in checkpoint["entries"]
        and entry.started <= checkpoint["time"]
    )


def _checkpoint_of(task: Item) -> Item:
    """Returns a task's stored link to the checkpoint log, or {} if it has none that is valid."""
    found = ours_in(task).get("checkpoint")
    if not isinstance(found, dict) or not isinstance(found.get("time"), float | int):
        return {}
    numbers = found.get("entries")
    return found if isinstance(numbers, list) and all(type(number) is int for number in numbers) else {}
