"""Plans the way back to an earlier version of some files."""

from __future__ import annotations

import os
from collections.abc import Collection

from grammar.errors import RingfenceError
from tracker.base.files import FileState
from tracker.base.paths import ancestors, is_within, shown
from tracker.checkpoints.capture.task_entries import list_open_tasks
from tracker.checkpoints.history.points import Point, entry_at, selected
from tracker.checkpoints.history.timeline import last_change, timeline, versions_at, why_unchanged
from tracker.checkpoints.restore.plans import Plan, folders_above, listing, steps_to
from tracker.checkpoints.restore.rollback import unheld_warnings
from tracker.checkpoints.store import log
from tracker.checkpoints.store.changes import FileChange
from tracker.checkpoints.store.project import Project


def plan_restore(project: Project, paths: Collection[str], point: Point | None = None) -> Plan:
    """Each path as it was after the point or, with none, before the agent's last change to it."""
    list_open_tasks(project)
    versions: dict[str, FileChange] = {}
    sources = []
    for path in paths:
        found, source = _before_last_change(project, path) if point is None else _at(project, path, point)
        states = {each: change.after for each, change in found.items()}
        named = selected(found, [path])
        versions |= named | {folder: found[folder] for folder in folders_above(named, states)}
        sources.append(source)
    wanted: dict[str, FileState] = {path: change.after for path, change in versions.items()}
    withins = {path: change.within for path, change in versions.items()}
    steps, obstacles = steps_to(wanted, withins, project.root)
    title = f"Restore {listing(paths, project.root, 3)} as {' and '.join(dict.fromkeys(sources))}"
    plan = Plan(project, log.RESTORE, title, steps, obstacles, unheld_warnings(project, steps))
    hint = "That version is there already. `ringfence log PATH` lists the others, and --from picks one."
    return plan._replace(hints=(hint,) * (not steps and not obstacles))


def _before_last_change(project: Project, path: str) -> tuple[dict[str, FileChange], str]:
    if (moment := last_change(project, path)) is None:
        raise RingfenceError(why_unchanged(project, "", path))
    entry = entry_at(project, moment.point)
    changes = entry.carried | entry.changes
    return {
        path: each._replace(after=each.before) for path, each in changes.items()
    }, f"before {moment.point}"


def _at(project: Project, path: str, point: Point) -> tuple[dict[str, FileChange], str]:
    # The folders above it are among the versions too, for their modes.
    top = [path, *(folder for folder in ancestors(path) if not os.path.lexists(folder))][-1]
    versions = versions_at(project, timeline(project, [top]), point)
    if not any(is_within(each, path) for each in versions):
        raise RingfenceError(f"The log has no version of {shown(path, project.root)}: no entry changed it.")
    return versions, f"after {point}" if point.entry else "before the log"
