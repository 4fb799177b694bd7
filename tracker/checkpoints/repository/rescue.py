"""Turns what a snapshot holds into states with copies in the store, which any undo can put back."""

from __future__ import annotations

import os

from tracker.base.files import ABSENT, DISTRUSTED, FILE, FOLDER, UNKNOWN, FileState, look
from tracker.base.paths import joined
from tracker.checkpoints.repository.snapshots import Snapshot
from tracker.checkpoints.store import copies
from tracker.checkpoints.store.changes import GIT, FileChange, identity_of


def is_destroyed(folder: str, before: Snapshot, after: Snapshot | None) -> bool:
    """Whether it was deleted, emptied or replaced. Whatever git does, it leaves some file untouched."""
    # `chmod -R`, or a move to another disk and back, touches every file and changes nothing.
    if after and _content_of(after) == _content_of(before):
        return False
    return not any(
        state.kind == FILE
        and identity_of(now := look(joined(folder, name))) == identity_of(state)
        and state.stamp.changed in (DISTRUSTED, now.stamp.changed)
        for name, state in before.files.items()
    )


def whole_folder(folder: str, before: Snapshot) -> dict[str, FileChange]:
    """What has taken a file's place is another repository's, so each counts as deleted."""
    states = {name: stored(before, name) for name in before.files}
    states |= {name: _stored_object(before, name) for name in object_names(before)}
    return {path_in(folder, name): _change(folder, name, state, ABSENT) for name, state in states.items()}


def damaged_files(folder: str, before: Snapshot, after: Snapshot) -> dict[str, FileChange]:
    """Those that are gone or have changed."""
    changes = file_changes(folder, before, after, list(before.files))
    for name in lost_objects(before, after):
        path = path_in(folder, name)
        changes[path] = _change(folder, name, _stored_object(before, name), look(path))
    return changes


def file_changes(folder: str, before: Snapshot, after: Snapshot, names: list[str]) -> dict[str, FileChange]:
    return {
        path_in(folder, name): _change(folder, name, stored(before, name), stored(after, name))
        for name in names
        if _differ(before.files.get(name, ABSENT), after.files.get(name, ABSENT))
    }


def lost_objects(before: Snapshot, after: Snapshot) -> list[str]:
    """The files of objects that are gone, or have been written anew."""
    return [
        f"{parent}/{name}"
        for parent, inodes in before.objects.items()
        for name, _ in inodes.items() - after.objects.get(parent, {}).items()
    ]


def object_names(snapshot: Snapshot) -> list[str]:
    return [f"{parent}/{name}" for parent, names in snapshot.objects.items() for name in names]


def path_in(folder: str, name: str) -> str:
    return joined(folder, name) if name else folder


def stored(snapshot: Snapshot, name: str) -> FileState:
    state = snapshot.files.get(name, ABSENT)
    if state.kind == FOLDER:
        return state.unstamped()
    if state.copy and _store(snapshot.held.path("files", state.copy)) == state.copy:
        return state.unstamped()
    return state._replace(copy="")


def _content_of(snapshot: Snapshot) -> tuple[dict[str, str], set[str]]:
    return {name: state.copy for name, state in snapshot.files.items()}, set(object_names(snapshot))


def _stored_object(snapshot: Snapshot, name: str) -> FileState:
    copy = _store(joined(snapshot.held.path(), name))
    return FileState(FILE, 0o444, copy) if copy else UNKNOWN


def _store(source: str) -> str:
    """Returns the digest of the copy, or nothing if none could be made."""
    try:
        with copies.Batch() as batch:
            return batch.put_unchanging(source)
    except OSError:
        return ""


def _differ(one: FileState, other: FileState) -> bool:
    if one.kind == other.kind == FILE and not (one.copy and other.copy):
        return not one.stamp.has_size_and_time_of(other.stamp)
    return one.unstamped() != other.unstamped()


def _change(folder: str, name: str, before: FileState, after: FileState) -> FileChange:
    return FileChange(before, after, os.path.dirname(path_in(folder, name)), GIT)
