"""Lets go of what is held for repositories, once no entry, open call or current snapshot needs it."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from tracker.base.paths import relative
from tracker.base.storage import read_record, state_folder
from tracker.checkpoints.repository.held import Held
from tracker.checkpoints.repository.snapshots import CURRENT, Snapshot, path_of
from tracker.checkpoints.store import retention
from tracker.checkpoints.store.copies import count_usage
from tracker.git.commands import GitError
from tracker.git.folders import text_of

# Within this time, a call that has taken a snapshot has written the record that names it.
GRACE_SECONDS = 30.0


def drop_old_snapshots(held: Held) -> None:
    """With the files that only they had, such as an earlier index."""
    current = (read_record(held.path(CURRENT)) or {}).get("name")
    old = [name for name in _snapshot_names(held) if name != current and _age(path_of(name)) > GRACE_SECONDS]
    if not old:
        return
    calls = "".join(text_of(path) for path in _files("tasks") if os.path.basename(path).startswith("call-"))
    for name in old:
        if name not in calls:
            _remove(path_of(name))
    needed = {state.copy for snapshot in _snapshots(held) for state in snapshot.files.values()}
    for name in set(_listed(held.path("files"))) - needed:
        if _age(held.path("files", name)) > GRACE_SECONDS:
            _remove(held.path("files", name))


def prune_store() -> None:
    """If it is due. The entries go first, and then what was held for them."""
    if retention.prune_if_due():
        count_usage(prune_held())


def prune_held(is_unwanted: Callable[[str], bool] = lambda _: False) -> int:
    """Returns the number of bytes that only the store still has.

    What is held for a git folder that `is_unwanted` goes at once, unless a record needs it.
    """
    import shutil

    keys = _listed(state_folder("checkpoints", "repositories"))
    users: dict[str, list[str]] = {key: [] for key in keys}
    for path in (*_files("projects"), *_files("tasks")) if keys else ():
        text = text_of(path) if path.endswith(".json") else ""
        for key in filter(text.__contains__, keys):
            users[key].append(path)
    for key, records in users.items():
        held = Held(key)
        current = read_record(held.path(CURRENT), folder=str, name=str)
        is_there = current is not None and os.path.isdir(current["folder"])
        idle = _age(path_of(current["name"]) if current else held.path())
        is_due = idle > (retention.KEPT_DAYS * 24 * 3600 if is_there else GRACE_SECONDS)
        if not records and (is_due or (current and is_unwanted(current["folder"]))):
            shutil.rmtree(held.path(), ignore_errors=True)
            continue
        for name in _listed(held.path("replicas")):
            if _age(held.path("replicas", name)) > 3600:
                shutil.rmtree(held.path("replicas", name), ignore_errors=True)
        drop_old_snapshots(held)
        if current and is_there:
            with suppress(GitError, OSError, LookupError, TypeError, ValueError):
                _drop_old_objects(held, current["name"], current["folder"], records)
    total = 0
    for path in _files("repositories"):
        with suppress(OSError):
            total += status.st_size if (status := os.lstat(path)).st_nlink == 1 else 0
    return total


def _drop_old_objects(held: Held, name: str, git_folder: str, records: list[str]) -> None:
    """Of the files that gc has taken from the repository, one small pack keeps what the records need."""
    from tracker.checkpoints.repository.replicas import replica
    from tracker.checkpoints.repository.rescue import object_names
    from tracker.git import objects, refs

    needed = {each for snapshot in _snapshots(held) for each in object_names(snapshot)}
    old = [
        path
        for kind in ("objects", "lfs", "annex")
        for path in _files("repositories", held.key, kind)
        # A hook may be linking it for a snapshot that is not yet written.
        if relative(path, held.path()) not in needed and time.time() - os.lstat(path).st_ctime > GRACE_SECONDS
    ]
    if not old or (current := Snapshot.load(name)) is None:
        return
    if wanted := {each for path in records for each in _objects_in(path, held)}:
        known = [each for value in (current.refs or {}).values() for each in refs.ids_in(value)]
        with replica(current) as folder:
            folder = folder._replace(borrowed=(*folder.borrowed, os.path.join(git_folder, "objects")))
            present, packs = (
                objects.sizes_of(folder, {*wanted, *known}),
                os.path.join(folder.path, "objects", "pack"),
            )
            pack = objects.pack(folder, sorted(wanted & present.keys()), present.keys() & known, packs)
            for each in sorted(os.listdir(packs), reverse=True):
                os.replace(os.path.join(packs, each), os.path.join(held.make("objects/pack"), each))
        old = [path for path in old if pack not in path]
    for path in old:
        _remove(path)


def _objects_in(path: str, held: Held) -> Iterator[str]:
    from tracker.checkpoints.store.repository_changes import from_records
    from tracker.git.index import blobs_in
    from tracker.git.refs import ids_in

    for change in from_records((read_record(path) or {}).get("repositories", {})).values():
        if change.held == held.key:
            yield from change.objects
            yield from (each for move in change.refs.values() for value in move for each in ids_in(value))
            yield from (each for move in change.staged.values() for value in move for each in blobs_in(value))


def _snapshot_names(held: Held) -> list[str]:
    return [name.removesuffix(".json") for name in _listed(held.path("snapshots")) if name.endswith(".json")]


def _snapshots(held: Held) -> Iterator[Snapshot]:
    return filter(None, map(Snapshot.load, _snapshot_names(held)))


def _files(*names: str) -> Iterator[str]:
    for folder, _, files in os.walk(state_folder("checkpoints", *names)):
        yield from (os.path.join(folder, name) for name in files)


def _listed(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def _age(path: str) -> float:
    try:
        return time.time() - os.lstat(path).st_mtime
    except OSError:
        return float("inf")


def _remove(path: str) -> None:
    with suppress(OSError):
        os.unlink(path)
