"""Removes from the backups of git folders what no entry, open call or current snapshot needs."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress

from tracker.base.paths import joined, relative
from tracker.base.removals import remove_file, remove_tree
from tracker.base.storage import read_record, state_folder
from tracker.checkpoints.repository.backups import CURRENT, BackupWriter, GitBackup
from tracker.checkpoints.repository.snapshots import Snapshot, path_of, take
from tracker.checkpoints.store import copies
from tracker.checkpoints.store.repository_changes import from_records
from tracker.git import objects, refs
from tracker.git.commands import GitError
from tracker.git.folders import text_of
from tracker.git.index import blobs_in
from tracker.git.refs import ids_in

# Within this time, a call that has taken a snapshot has written the record that names it.
GRACE_SECONDS = 30.0
_HOUR = 3600
# After this long with no call, what no entry needs goes. The next call saves it again.
_IDLE_SECONDS = 30 * 24 * _HOUR


def drop_old_snapshots(backup: GitBackup) -> None:
    """Deletes the snapshots that are neither current, nor recent, nor named by an open call.

    The files that only they had go too, such as an earlier index.
    """
    current = (read_record(backup.path(CURRENT)) or {}).get("name")
    old = [
        name for name in _snapshot_names(backup) if name != current and _age(path_of(name)) > GRACE_SECONDS
    ]
    if not old:
        return
    calls = "".join(text_of(path) for path in _files("tasks") if os.path.basename(path).startswith("call-"))
    for name in old:
        if name not in calls:
            _remove(path_of(name))
    needed = {state.copy for snapshot in _snapshots(backup) for state in snapshot.files.values()}
    for name in set(_listed(backup.path("files"))) - needed:
        if _age(backup.path("files", name)) > GRACE_SECONDS:
            _remove(backup.path("files", name))


def finish_backups() -> None:
    """Copies the objects for which the hooks had no time, and those that have only a hard link."""
    for backup in map(GitBackup, _listed(state_folder("checkpoints", "repositories"))):
        current = read_record(backup.path(CURRENT), folder=str, name=str, stamps=dict)
        if current is None:
            continue
        writer = BackupWriter(current["folder"], float("inf"))
        links = backup.links()
        try:
            for name in set(links) - backup.objects().keys():
                with suppress(copies.NoRoom, FileNotFoundError):
                    writer.copy_object(joined(backup.path(), name), name)
        finally:
            writer.close()
        _drop_links(backup, backup.objects().keys() & links)
        if current.get("is_cut_short"):
            take(current["folder"], time.monotonic() + _HOUR)


def prune_backups(
    entries: Mapping[str, list[str]], is_unwanted: Callable[[str], bool] = lambda _: False
) -> None:
    """Removes the backups of git folders that nothing needs any more, and what is outdated in the others.

    `entries` has, for the key of each backup, the files of the log that need it. The backup of a git folder
    that `is_unwanted` goes at once, unless a record needs it.
    """

    tasks = {path: text_of(path) for path in _files("tasks") if path.endswith(".json")}
    for key in _listed(state_folder("checkpoints", "repositories")):
        backup = GitBackup(key)
        records = [*entries.get(key, ()), *(path for path, text in tasks.items() if key in text)]
        current = read_record(backup.path(CURRENT), folder=str, name=str)
        is_there = current is not None and os.path.isdir(current["folder"])
        idle = _age(path_of(current["name"]) if current else backup.path())
        is_due = idle > (_IDLE_SECONDS if is_there else GRACE_SECONDS)
        if not records and (is_due or (current and is_unwanted(current["folder"]))):
            remove_tree(backup.path(), ignore_errors=True)
            continue
        for name in _listed(backup.path("replicas")):
            if _age(backup.path("replicas", name)) > _HOUR:
                remove_tree(backup.path("replicas", name), ignore_errors=True)
        drop_old_snapshots(backup)
        if current and is_there:
            with suppress(GitError, OSError, LookupError, TypeError, ValueError):
                _drop_old_objects(backup, current["name"], current["folder"], records)


def _drop_old_objects(backup: GitBackup, name: str, git_folder: str, records: list[str]) -> None:
    """Drops from a backup the files of objects that gc has taken from the repository and no snapshot has.

    One small new pack keeps those of their objects that the `records` need. `name` is the current snapshot.
    """
    from tracker.checkpoints.repository.replicas import replica

    needed = {file for snapshot in _snapshots(backup) for file in snapshot.object_names()}
    unneeded = {*backup.objects(), *backup.links()} - needed
    # What the repository has may be for a snapshot that a hook has yet to write.
    old = {file for file in unneeded if not os.path.exists(joined(git_folder, file))}
    if not old or (current := Snapshot.load(name)) is None:
        return
    if wanted := {object_id for path in records for object_id in _objects_in(path, backup)}:
        known = [object_id for value in (current.refs or {}).values() for object_id in refs.ids_in(value)]
        with replica(current) as folder:
            backup.write_lost_objects(git_folder, folder.path)
            present = objects.sizes_of(folder, {*wanted, *known})
            packs = os.path.join(folder.path, "kept")
            objects.pack(folder, sorted(wanted & present.keys()), present.keys() & known, packs)
            kept = {}
            for file in os.listdir(packs):
                with open(os.path.join(packs, file), "rb") as content:
                    kept[f"objects/pack/{file}"] = copies.put(content)
        backup.add_objects(kept)
        old -= kept.keys()
    backup.drop_objects(lambda path, _: relative(path, git_folder) in old)
    _drop_links(backup, old)


def _drop_links(backup: GitBackup, names: Iterable[str]) -> None:
    """Removes the backup's hard links to those files of objects, and the folders that this leaves empty."""
    for name in names:
        _remove(path := joined(backup.path(), name))
        with suppress(OSError):
            os.removedirs(os.path.dirname(path))


def _objects_in(path: str, backup: GitBackup) -> Iterator[str]:
    """Yields the ids of the git objects that the record at `path` needs from this backup."""
    for change in from_records((read_record(path) or {}).get("repositories", {})).values():
        if change.held != backup.key:
            continue
        yield from change.objects
        for old, new in change.refs.values():
            yield from (*ids_in(old), *ids_in(new))
        for old, new in change.staged.values():
            yield from (*blobs_in(old), *blobs_in(new))


def _snapshot_names(backup: GitBackup) -> list[str]:
    return [
        name.removesuffix(".json") for name in _listed(backup.path("snapshots")) if name.endswith(".json")
    ]


def _snapshots(backup: GitBackup) -> Iterator[Snapshot]:
    return filter(None, map(Snapshot.load, _snapshot_names(backup)))


def _files(*names: str) -> Iterator[str]:
    """Yields the path of each file below that folder of the store."""
    for folder, _, files in os.walk(state_folder("checkpoints", *names)):
        yield from (os.path.join(folder, name) for name in files)


def _listed(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def _age(path: str) -> float:
    """Returns the seconds since the file was last modified, or infinity if it is not there."""
    try:
        return time.time() - os.lstat(path).st_mtime
    except OSError:
        return float("inf")


def _remove(path: str) -> None:
    with suppress(OSError):
        remove_file(path)
