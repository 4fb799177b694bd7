"""Turns the files of a snapshot into states with copies in the store, which any undo can put back."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from glob import glob

from tracker.base.files import ABSENT, DISTRUSTED, FILE, FOLDER, UNKNOWN, FileState, look
from tracker.base.paths import joined
from tracker.checkpoints.repository.snapshots import Snapshot
from tracker.checkpoints.store import copies
from tracker.checkpoints.store.changes import GIT, FileChange, identity_of
from tracker.checkpoints.store.reading import digest_of, open_file
from tracker.checkpoints.store.saver import MIB
from tracker.git import objects

_CACHES = "objects/info/commit-graph", "objects/info/commit-graphs/*", "objects/pack/multi-pack-index*"


def is_destroyed(folder: str, before: Snapshot, after: Snapshot | None) -> bool:
    """Tells whether the git folder was deleted, emptied or replaced since the snapshot `before`.

    That is so if none of its files is untouched. Whatever git itself does, it leaves some file alone.
    """
    # `chmod -R`, or a move to another disk and back, touches every file and changes nothing.
    if after and _content_of(after) == _content_of(before):
        return False
    for name, state in before.files.items():
        if state.kind != FILE:
            continue
        now = look(joined(folder, name))
        if identity_of(now) == identity_of(state) and state.stamp.changed in (DISTRUSTED, now.stamp.changed):
            return False
    return True


def whole_folder(folder: str, before: Snapshot) -> dict[str, FileChange]:
    """Returns a deletion for each file that a destroyed git folder had, with its content in the store.

    What has taken a file's place is another repository's, so that file counts as deleted too.
    """
    states = {name: stored(before, name) for name in before.files}
    states |= {name: _stored_object(before, name) for name in before.object_names()}
    return {path_in(folder, name): _change(folder, name, state, ABSENT) for name, state in states.items()}


def damaged_files(folder: str, before: Snapshot, after: Snapshot) -> dict[str, FileChange]:
    """Returns a change for each file of a damaged git folder that is gone or has changed, for an undo to
    mend.
    """
    changes = file_changes(folder, before, after, list(before.files))
    for name in lost_objects(before, after):
        path = path_in(folder, name)
        changes[path] = _change(folder, name, _stored_object(before, name), look(path))
    # These caches are not kept, and may be as damaged as the rest. git does without them.
    for pattern in _CACHES:
        for name in glob(pattern, root_dir=folder):
            if (now := look(path := path_in(folder, name))).kind == FILE:
                changes[path] = _change(folder, name, ABSENT, now)
    return changes


def file_changes(folder: str, before: Snapshot, after: Snapshot, names: list[str]) -> dict[str, FileChange]:
    """Returns, by path, the change to each of those files of a git folder that differs between two
    snapshots.
    """
    return {
        path_in(folder, name): _change(folder, name, stored(before, name), stored(after, name))
        for name in names
        if _differ(before.files.get(name, ABSENT), after.files.get(name, ABSENT))
    }


def lost_objects(before: Snapshot, after: Snapshot) -> list[str]:
    """Returns the names of the files of objects that are gone in `after`, or have been written anew."""
    return [
        f"{parent}/{name}"
        for parent, marks in before.objects.items()
        for name, _ in marks.items() - after.objects.get(parent, {}).items()
    ]


def has_spoilt_objects(folder: str, before: Snapshot, after: Snapshot) -> bool:
    """Tells whether a file of objects is still there, but no longer holds what its name says."""
    present = set(after.object_names())
    return any(name in present and _is_spoilt(folder, name, before) for name in lost_objects(before, after))


def _is_spoilt(folder: str, name: str, before: Snapshot) -> bool:
    """Tells whether a file of git objects that was written anew no longer has its proper content."""
    path = joined(folder, name)
    if re.fullmatch(r"objects/[0-9a-f]{2}/[0-9a-f]+", name):
        # git may have written it again, with other compression.
        return not objects.is_loose_object(path)
    # What else lies beside a pack may change under the same name.
    if name.startswith("objects/") and not name.endswith((".pack", ".idx")):
        return False
    copy = before.backup.objects().get(name)
    try:
        return copy is not None and copies.digest_of_copy(copy) != digest_of(path)
    except OSError:
        return False


def path_in(folder: str, name: str) -> str:
    """Returns the path of a name in a snapshot of the git folder. The empty name is the folder itself."""
    return joined(folder, name) if name else folder


def stored(snapshot: Snapshot, name: str) -> FileState:
    """Copies a snapshot's file from the backup into the store, and returns its state for the log.

    The state has no copy if that fails.
    """
    state = snapshot.files.get(name, ABSENT)
    if state.kind == FOLDER:
        return state.unstamped()
    if state.copy and _store(snapshot.backup.path("files", state.copy)) == state.copy:
        return state.unstamped()
    return state._replace(copy="")


def _content_of(snapshot: Snapshot) -> tuple[dict[str, str], set[str]]:
    """Returns the digest of each of a snapshot's files, and the names of its files of objects."""
    return {name: state.copy for name, state in snapshot.files.items()}, set(snapshot.object_names())


def _stored_object(snapshot: Snapshot, name: str) -> FileState:
    """Returns the state of a snapshot's file of objects with a copy in the store, or UNKNOWN if it is
    lost.
    """
    copy = snapshot.backup.objects().get(name) or _take_link(joined(snapshot.backup.path(), name))
    return FileState(FILE, 0o444, copy) if copy else UNKNOWN


def _take_link(link: str) -> str:
    """Makes a copy in the store from a backup's hard link, and returns its name, or "" if that fails.

    A large link whose original is gone becomes the copy itself. That takes no time, however large it is.
    """
    with suppress(OSError):
        if os.path.getsize(link) > MIB and copies.can_move_in(link):
            # The link itself stays, for any other call whose snapshot has it.
            os.link(link, spare := copies.new_scratch_path())
            copies.move_in(spare, name := copies.name_without_reading(spare))
            return name
    return _store(link)


def _store(source: str) -> str:
    """Copies a file into the store, and returns the copy's digest, or "" if none could be made."""
    try:
        with copies.Batch() as batch, open_file(source) as file:
            return batch.put_file(file)
    except OSError:
        return ""


def _differ(one: FileState, other: FileState) -> bool:
    """Tells whether two states of a path differ. A file with no copy is judged by its size and time."""
    if one.kind == other.kind == FILE and not (one.copy and other.copy):
        return not one.stamp.has_size_and_time_of(other.stamp)
    return one.unstamped() != other.unstamped()


def _change(folder: str, name: str, before: FileState, after: FileState) -> FileChange:
    """Returns a change that git has made to the file of that name in a git folder."""
    return FileChange(before, after, os.path.dirname(path_in(folder, name)), GIT)
