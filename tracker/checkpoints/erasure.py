"""Deletes every version of some files, a project's log and copies, or those of all projects."""

from __future__ import annotations

import os
from collections.abc import Collection
from contextlib import suppress
from glob import glob
from typing import NamedTuple

from guard.spellings import PathSet
from tracker.base.locks import locked
from tracker.base.paths import is_covered, is_within
from tracker.base.removals import remove_file, remove_tree
from tracker.base.storage import key_of, read_record, records_in, state_folder, write_atomically, write_record
from tracker.checkpoints.capture.task_files import session_key_in, task_folder
from tracker.checkpoints.capture.tasks import tasks_in
from tracker.checkpoints.store import log
from tracker.checkpoints.store.copies import index, leases, references
from tracker.checkpoints.store.copies.census import Census
from tracker.checkpoints.store.project import Project
from tracker.checkpoints.store.restore_news import drop_news_of
from tracker.checkpoints.upkeep import removals
from tracker.checkpoints.upkeep.holders import DAMAGE, REPOSITORY, Holder, SavedVersion, read, refreshed
from tracker.checkpoints.upkeep.rounds import free_at_once
from tracker.checkpoints.upkeep.schedule import forgetting_mark, upkeep_lock

_WAITING_SECONDS = 600


class StoredVersions(NamedTuple):
    """This is what the store has of some paths, in any project's records."""

    # For each file, the names of its versions.
    copies: dict[str, set[str]]
    # The other files that have had one of those contents, or a part of one. Their copies stay.
    twins: list[str]


def versions_of(paths: Collection[str]) -> StoredVersions:
    """Returns the stored versions of the files at or below those paths, and the files that share any."""
    named = PathSet(paths)
    with upkeep_lock(_WAITING_SECONDS):
        copies: dict[str, set[str]] = {}
        others: set[tuple[str, str]] = set()
        for _, versions in _all_versions():
            for version in versions:
                if is_covered(version.path, named):
                    copies.setdefault(version.path, set()).add(version.copy)
                else:
                    others.add((version.path, version.copy))
        if not copies:
            return StoredVersions({}, [])
        census = Census()
        census.claim(copy for of_one_file in copies.values() for copy in of_one_file)
        return StoredVersions(copies, sorted({path for path, copy in others if census.shares_claimed(copy)}))


def forget_files(paths: Collection[str]) -> None:
    """Deletes every stored version of the files at those paths and below them, and the commands that name
    them.

    The log still says that the files changed, and has them as lost.
    """
    named = PathSet(paths)
    with upkeep_lock(_WAITING_SECONDS):
        write_atomically(forgetting_mark(), b"")
        released: set[str] = set()
        for holder, versions in _all_versions():
            if own := [version for version in versions if is_covered(version.path, named)]:
                # Such a command may hold the content, as `echo` and a here-document do.
                removals.drop_commands(holder, {os.path.basename(version.path) for version in own})
                removals.drop_copies(holder, lambda path, _: is_covered(path, named))
                released.update(version.copy for version in own)
        # A lease may be for a version that a merge or a diff has made, and that no record names.
        free_at_once(released | leases.leased())


def _all_versions() -> list[tuple[Holder, list[SavedVersion]]]:
    """Returns each record of the store that refers to copies of files, with the versions that it names.

    Snapshots of repositories and damaged records are left out.
    """
    if not os.path.isdir(state_folder("checkpoints")):
        return []
    holders_with_versions = []
    for holder in refreshed():
        if holder.kind != REPOSITORY:
            with suppress(FileNotFoundError, *DAMAGE):
                holders_with_versions.append((holder, read(holder)[0]))
    return holders_with_versions


def forget_project(project: Project) -> None:
    """Deletes the project's records and copies.

    A copy that another project's log or baseline needs too stays.
    """
    if not os.path.isdir(state_folder("checkpoints")):
        return
    with upkeep_lock(_WAITING_SECONDS):
        own = [holder for holder in refreshed() if holder.project == project.folder]
        released = {need.copy for holder in own for need in references.of(holder.name)}
        write_atomically(forgetting_mark(), b"")
        with locked(project.path()):
            _delete_records(project)
        has_others = bool(glob(os.path.join("*", "log"), root_dir=state_folder("checkpoints", "projects")))
        if not has_others:
            released |= leases.leased()
        free_at_once(released, lambda folder: is_within(folder, project.folder))


def _delete_records(project: Project) -> None:
    """Deletes the project's log and baselines, its open tasks, its sessions' prompts, and its news of
    restores.
    """
    tasks = [task.key for task in tasks_in(project)]
    sessions = {
        *map(session_key_in, tasks),
        *(key_of(entry.host, entry.session) for entry in log.entries(project)),
    }
    sessions.update(
        os.path.basename(path).removesuffix(".json")
        for path, record in records_in("sessions", root=str)
        if Project.for_root(record["root"]).folder == project.folder
    )
    _empty(project.path())
    for key in tasks:
        remove_tree(task_folder(key))
    for key in sessions:
        with suppress(FileNotFoundError):
            remove_file(state_folder("checkpoints", "prompts", f"{key}.json"))
    drop_news_of(project.folder)


def forget_all() -> None:
    """Deletes all records and copies of all projects. Only the number of each project's last entry stays."""
    store = state_folder("checkpoints")
    if not os.path.isdir(store):
        return
    with upkeep_lock(_WAITING_SECONDS):
        index.close()
        for name in glob("*", root_dir=store):
            if name == "projects":
                for key in os.listdir(os.path.join(store, name)):
                    _empty(os.path.join(store, name, key))
            elif os.path.isdir(path := os.path.join(store, name)):
                remove_tree(path)
            else:
                remove_file(path)


def _empty(folder: str) -> None:
    """Deletes a project's folder in the store, and keeps only the number of its last entry.

    A roadmap names entries by their numbers, so none may be given twice.
    """
    path = os.path.join(folder, "project.json")
    last = (read_record(path) or {}).get("last")
    with suppress(FileNotFoundError):
        remove_tree(folder)
    if last:
        write_record(path, {"last": last})
