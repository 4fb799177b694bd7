"""Plans the way back to an earlier version of some files."""

from __future__ import annotations

import os
from collections.abc import Collection

from grammar.errors import RingfenceError
from tracker.base.files import FileState
from tracker.base.paths import ancestors, is_within, shown
from tracker.checkpoints.capture.task_entries import list_open_tasks, record_latest
from tracker.checkpoints.history.all_versions import ID_LENGTH, differences_at, versions_among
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
    record_latest(project)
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


def plan_version(project: Project, path: str, name: str) -> Plan:
    """Plans the way to the version of one file whose id starts with `name`, whoever wrote it."""
    list_open_tasks(project)
    record_latest(project)
    differences = [each for each in differences_at(project, [path]) if each.path == path]
    prefix = name.lower()[:ID_LENGTH]
    found = [version for version in versions_among(differences) if prefix and version.id.startswith(prefix)]
    file = shown(path, project.root)
    if len(found) != 1:
        amount = "more than one version" if found else "no version"
        raise RingfenceError(f"{file} has {amount} {name}. `ringfence log PATH` lists them.")
    steps, obstacles = steps_to({path: found[0].state}, {path: found[0].within}, project.root)
    title = f"Restore {file} as version {found[0].id}"
    return Plan(project, log.RESTORE, title, steps, obstacles, unheld_warnings(project, steps))


def _before_last_change(project: Project, path: str) -> tuple[dict[str, FileChange], str]:
    """If no task has changed the path, the last change by anyone counts."""
    if (moment := last_change(project, path)) is None:
        outside = [each for each in differences_at(project, [path]) if each.point is None]
        if not outside:
            raise RingfenceError(why_unchanged(project, "", path))
        last = {at.path: at.change for at in outside if at.change.seen == outside[-1].change.seen}
        return {at: each._replace(after=each.before) for at, each in last.items()}, "before its last change"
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
