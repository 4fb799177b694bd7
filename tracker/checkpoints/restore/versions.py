"""Plans the way back to an earlier version of some files."""

from __future__ import annotations

import os
from collections.abc import Collection
from typing import NamedTuple

from grammar.errors import RingfenceError
from guard.spellings import Spellings
from tracker.base.files import ABSENT, FileState
from tracker.base.paths import ancestors, shown
from tracker.checkpoints.capture.task_entries import list_open_tasks, record_latest
from tracker.checkpoints.history.all_versions import ID_LENGTH, differences_at, versions_among
from tracker.checkpoints.history.points import Point, entry_at, selected
from tracker.checkpoints.history.timeline import last_change, timeline, versions_at, why_unchanged
from tracker.checkpoints.restore.databases.kept import as_warnings, kept_databases
from tracker.checkpoints.restore.moves.half_moves import steps_to_versions
from tracker.checkpoints.restore.plans import (
    FileStep,
    Plan,
    folders_above,
    listing,
    steps_to,
    without_stuck_renames,
)
from tracker.checkpoints.restore.respellings import Respelling, respellings_back
from tracker.checkpoints.restore.rollback import unrecorded_warnings
from tracker.checkpoints.store import between, log
from tracker.checkpoints.store.changes import FileChange
from tracker.checkpoints.store.identities import Piece, by_identity, pieces_of, prefer_earlier_names
from tracker.checkpoints.store.likeness import is_same
from tracker.checkpoints.store.project import Project


class _RestoreSource(NamedTuple):
    """This is where a restore takes one named path from."""

    # Each file's `after` is the version that is wanted.
    versions: dict[str, FileChange]
    # Such as "before 3.2".
    name: str
    # What happened at the path and below it from then on, as far as the restore reverses it.
    reversed_pieces: list[Piece]


class Wanted(NamedTuple):
    """This is what a restore is to bring back, with the `title` of its plan."""

    title: str
    states: dict[str, FileState]
    # For each path, the nearest folder above it that was there.
    withins: dict[str, str]
    respellings: tuple[Respelling, ...] = ()


def plan_restore(project: Project, paths: Collection[str], point: Point | None = None) -> Plan:
    """Plans to put each path back as it was after the point or, with none, before the agent's last change to
    it.
    """
    wanted = wanted_at(project, paths, point)
    steps, obstacles = steps_to_versions(wanted.states, wanted.withins, project.root)
    plan = Plan(project, log.RESTORE, wanted.title, steps, obstacles, _warnings(project, steps))
    plan = without_stuck_renames(plan._replace(respellings=wanted.respellings))
    hint = "That version is there already. `ringfence log PATH` lists the others, and --from picks one."
    return plan._replace(hints=(hint,) if plan.is_empty and not obstacles else ())


def plan_version(project: Project, path: str, name: str) -> Plan:
    """Plans the way to the version of one file whose id starts with `name`, whoever wrote it."""
    wanted = wanted_version(project, path, name)
    steps, obstacles = steps_to(wanted.states, wanted.withins, project.root)
    return Plan(project, log.RESTORE, wanted.title, steps, obstacles, _warnings(project, steps))


def wanted_at(
    project: Project, paths: Collection[str], point: Point | None, *, or_as_created: bool = False
) -> Wanted:
    """Returns each path's versions after the point or, with none, before the agent's last change to it.

    With `or_as_created` and no point, a path that had no file before that change is taken as after it.
    """
    list_open_tasks(project)
    record_latest(project)
    versions: dict[str, FileChange] = {}
    sources = []
    pieces = []
    spellings = Spellings()
    for path in paths:
        source = (
            _before_last_change(project, path, spellings)
            if point is None
            else _source_at(project, path, point, spellings)
        )
        was_absent = all(change.after == ABSENT for change in selected(source.versions, [path]).values())
        if or_as_created and point is None and was_absent and (creation := last_change(project, path)):
            source = _source_at(project, path, creation.point, spellings)
        source_versions = source.versions
        states = {file: change.after for file, change in source_versions.items()}
        named = selected(source_versions, [path])
        versions |= named | {folder: source_versions[folder] for folder in folders_above(named, states)}
        sources.append(source.name)
        pieces += source.reversed_pieces
    wanted: dict[str, FileState] = {path: change.after for path, change in versions.items()}
    withins = {path: change.within for path, change in versions.items()}
    title = f"Restore {listing(paths, project.root, 3)} as {' and '.join(dict.fromkeys(sources))}"
    return Wanted(title, wanted, withins, respellings_back(pieces, spellings))


def wanted_version(project: Project, path: str, name: str) -> Wanted:
    """Returns the recorded version of one file whose id starts with `name`.

    None or several of them is an error.
    """
    list_open_tasks(project)
    record_latest(project)
    differences = [difference for difference in differences_at(project, [path]) if difference.path == path]
    prefix = name.lower()[:ID_LENGTH]
    matches = [version for version in versions_among(differences) if prefix and version.id.startswith(prefix)]
    file = shown(path, project.root)
    if len(matches) != 1:
        amount = "more than one version" if matches else "no version"
        raise RingfenceError(f"{file} has {amount} {name}. `ringfence log PATH` lists them.")
    title = f"Restore {file} as version {matches[0].id}"
    return Wanted(title, {path: matches[0].state}, {path: matches[0].within})


def _warnings(project: Project, steps: list[FileStep]) -> list[str]:
    """Returns a restore's warnings: on edits that no checkpoint has, and on databases that stay as they are.

    A database matters if a task changed it together with a file that goes back to before that task.
    """
    wanted = {step.path: step.wanted for step in steps}
    reversed_tasks = []
    for entry in log.entries(project):
        if not wanted:
            break
        shared = wanted.keys() & entry.changes.keys()
        if any(not is_same(entry.changes[path].after, wanted[path]) for path in shared):
            reversed_tasks.append(entry)
        for path in shared:
            if any(
                is_same(state, wanted[path])
                for state in (entry.changes[path].before, entry.changes[path].after)
            ):
                del wanted[path]
    return unrecorded_warnings(project, steps) + as_warnings(kept_databases(project, reversed_tasks))


def _before_last_change(project: Project, path: str, spellings: Spellings) -> _RestoreSource:
    """Returns the versions at and below a path from just before the agent's last change to it.

    If no task has changed the path, the last change by anyone counts.
    """
    if moment := last_change(project, path):
        entry = entry_at(project, moment.point)
        changes, name = entry.carried | entry.changes, f"before {moment.point}"
    else:
        outside = [
            piece for recorded in between.recorded(project) for piece in pieces_of(selected(recorded, [path]))
        ]
        if not outside:
            raise RingfenceError(why_unchanged(project, "", path))
        latest = max(piece.seen for _, piece in outside)
        changes = {file: piece for file, piece in outside if piece.seen == latest}
        name = "before its last change"
    pieces = pieces_of(selected(changes, [path]))
    prefer_earlier_names(pieces, spellings)
    versions = {
        file: change._replace(after=change.before) for file, change in by_identity(changes, spellings).items()
    }
    return _RestoreSource(versions, name, pieces)


def _source_at(project: Project, path: str, point: Point, spellings: Spellings) -> _RestoreSource:
    """Returns the versions at and below a path from just after the point.

    It is an error if the log has none.
    """
    # The folders above it are among the versions too, for their modes.
    top = [path, *(folder for folder in ancestors(path) if not os.path.lexists(folder))][-1]
    moments = timeline(project, [top])
    later = (moment for moment in moments if moment.point.order > point.order)
    pieces = [piece for moment in later for piece in pieces_of(selected(moment.changes, [path]))]
    prefer_earlier_names(pieces, spellings)
    moments = [moment._replace(changes=by_identity(moment.changes, spellings)) for moment in moments]
    versions = versions_at(project, moments, point)
    if not selected(versions, [path]):
        raise RingfenceError(f"The log has no version of {shown(path, project.root)}: no entry changed it.")
    return _RestoreSource(versions, f"after {point}" if point.entry else "before the log", pieces)
