"""Gives a project that was renamed or moved the log that it had under its old name.

One rename claims the old records, into `moved/` in the project's own folder of the store. Each is then
written anew with its paths changed, and `project.json` last. So whoever finds `moved/` can finish the job.
"""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from glob import glob
from itertools import takewhile
from typing import Any

from guard.spellings import real_path
from tracker.base.locks import locked
from tracker.base.paths import is_within, joined, relative
from tracker.base.removals import remove_tree, rename
from tracker.base.storage import read_record, state_folder, write_record
from tracker.checkpoints.store.project import Project
from tracker.checkpoints.store.witnesses import Witnesses, has_moved, witnesses_of

_RECORD = "project.json"
_CLAIMED = "moved"
# Text that may look like a path, and has to stay as it was written.
_VERBATIM = ("prompt", "command", "target")
_LATEST_ENTRIES = 10


def find_log(folder: str) -> None:
    """Gives the project at or above `folder` its old log, if that project has been moved or renamed."""
    unknown = list(takewhile(lambda project: not project.roots(), Project.candidates(folder)))
    known_projects = _known_projects() if unknown else {}
    for project in unknown:
        if os.path.isdir(project.path(_CLAIMED)) or _former_project(project, known_projects):
            with locked(project.path()):
                adopt(project)
            return


def adopt(project: Project) -> None:
    """Takes over the records that the project had under its former path, if it was moved and has no log yet.

    It also finishes such a takeover that was cut short. The caller holds the project's lock.
    """
    if os.path.exists(project.path(_RECORD)):
        return
    if not os.path.isdir(project.path(_CLAIMED)) and (old := _former_project(project, _known_projects())):
        with locked(old.path()):
            # Another copy may have been quicker.
            if old.folder in _known_projects():
                old.write(_RECORD, old.read(_RECORD) | {"folder": old.folder})
                os.makedirs(project.path(), mode=0o700, exist_ok=True)
                rename(old.path(), project.path(_CLAIMED))
    if record := read_record(project.path(_CLAIMED, _RECORD), folder=str):
        _move_tasks(record["folder"], project.folder)
        _relink_worktrees(record["folder"], project.folder)
        _move_records(record["folder"], project)


def _former_project(project: Project, known_projects: dict[str, Witnesses]) -> Project | None:
    """Returns the known project whose folder has been moved to where `project` is, or None."""
    others = sorted(known_projects.keys() - {project.folder})
    return next(
        (Project(old, old) for old in others if has_moved(known_projects[old], old, project.folder)), None
    )


def _known_projects() -> dict[str, Witnesses]:
    """Returns the folder of each project that has a log or an open task, with the stamps that identify it."""
    known = {record["folder"]: record for _, record in _records("projects", _RECORD, folder=str)}
    tasks: dict[str, list[str]] = {}
    for folder, task in _records("tasks", "task.json", project=str):
        tasks.setdefault(task["project"], []).append(folder)
    known_projects = {}
    for folder in {*known, *tasks}:
        # Another project's damaged record must not cost this one its entry.
        with suppress(AttributeError, LookupError, TypeError, ValueError):
            stamps = known.get(folder, {}).get("witnesses")
            stamps = stamps or _last_stamps(Project(folder, folder), tasks.get(folder, []))
            known_projects[folder] = {name: _first_four(stamp) for name, stamp in stamps.items()}
    return known_projects


def _first_four(stamp: list[int]) -> list[int]:
    """Returns a stored stamp's size, two times and inode. It raises an error if the stamp is damaged."""
    size, modified, changed, inode = map(int, stamp[:4])
    return [size, modified, changed, inode]


def _last_stamps(project: Project, tasks: list[str]) -> Witnesses:
    """Returns the stamps of the project's files as its latest entries and its open `tasks` have left them.

    They serve to recognise a moved project for which no witnesses were noted.
    """
    entries = sorted(glob("*.json", root_dir=project.path("log")), key=lambda name: (len(name), name))
    paths = [project.path("log", name) for name in entries[-_LATEST_ENTRIES:]]
    for task in tasks:
        names = (*sorted(glob("result-*", root_dir=task)), *sorted(glob("seen-*", root_dir=task)))
        paths += [os.path.join(task, name) for name in names]
    states = project.read("known.json").get("files", {})
    for record in filter(None, (read_record(path, changes=dict) for path in paths)):
        states |= {path: change["after"] for path, change in record["changes"].items()}
    return {
        relative(path, project.folder): state["stamp"]
        for path, state in states.items()
        if state.get("stamp") and is_within(path, project.folder)
    }


def _move_tasks(old: str, new: str) -> None:
    """Rewrites the records of the open tasks of a project that has moved from the folder `old` to `new`.

    Tasks that began after another folder had taken the old name are that folder's, and stay.
    """
    taken = min((changed / 1e9 for _, _, changed, _ in witnesses_of(old).values()), default=float("inf"))
    for folder, task in _records("tasks", "task.json", project=str, started=float):
        if task["project"] == old and (task["started"] < taken or real_path(old) != old):
            # `task.json` comes last, since it says whether the task has yet to be moved.
            for name in sorted(glob("*.json", root_dir=folder), key=lambda name: name == "task.json"):
                path = os.path.join(folder, name)
                record = read_record(path)
                # The new name may lie below the old one, and then a second pass would change a path again.
                if record and record.get("moved") != new:
                    write_record(path, _rebased(record, old, new) | {"moved": new})


def _relink_worktrees(old: str, new: str) -> None:
    """Updates the records of a repository's linked worktrees, removed ones too, after it moved from `old` to
    `new`.
    """
    for folder, record in _records("projects", "worktree.json", git_folder=str):
        if record["git_folder"] == os.path.join(old, ".git"):
            write_record(os.path.join(folder, "worktree.json"), _rebased(record, old, new))


def _move_records(old: str, project: Project) -> None:
    """Moves the records that were claimed from the folder `old` into the project's own, with their paths
    changed.

    Baselines are dropped, and `project.json` comes last.
    """
    claimed = project.path(_CLAIMED)
    names = [
        relative(os.path.join(folder, name), claimed)
        for folder, _, files in os.walk(claimed)
        for name in files
    ]
    for name in sorted(names, key=lambda name: name == _RECORD):
        source, target = joined(claimed, name), joined(project.path(), name)
        if name.startswith("baseline") or os.path.exists(target):
            continue
        if name.endswith(".json") and (record := read_record(source)):
            write_record(target, _rebased(record, old, project.folder))
            # An entry's age decides how long it is kept.
            shutil.copystat(source, target)
        else:
            os.makedirs(os.path.dirname(target), mode=0o700, exist_ok=True)
            rename(source, target)
    remove_tree(claimed)


def _rebased(value: Any, old: str, new: str) -> Any:
    """Returns a JSON value with each path within the folder `old` moved to `new`, in keys too.

    Prompts, commands and links' targets stay as they were written.
    """
    if isinstance(value, dict):
        return {
            _rebased(key, old, new): inner if key in _VERBATIM else _rebased(inner, old, new)
            for key, inner in value.items()
        }
    if isinstance(value, list):
        return [_rebased(inner, old, new) for inner in value]
    return new + value[len(old) :] if isinstance(value, str) and is_within(value, old) else value


def _records(kind: str, name: str, /, **kinds: type) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yields each project's or task's folder in the store, with its record `name`, if that has the keys in
    `kinds`.

    `kind` is "projects" or "tasks".
    """
    for key in glob("*", root_dir=state_folder("checkpoints", kind)):
        if record := read_record(state_folder("checkpoints", kind, key, name), **kinds):
            yield state_folder("checkpoints", kind, key), record
