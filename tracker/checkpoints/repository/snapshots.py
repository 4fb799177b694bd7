"""A snapshot is a git folder as it was at one moment.

While its stamps stay the same, the last one serves again.
"""

from __future__ import annotations

import os
import re
import time
from contextlib import suppress
from typing import Any, NamedTuple
from zlib import crc32

from tracker.base import system
from tracker.base.files import DISTRUSTED, FILE, FOLDER, LINK, FileState, Stamp, is_recent, is_untouched, look
from tracker.base.lock_files import Busy
from tracker.base.paths import joined
from tracker.base.storage import read_record, write_record
from tracker.checkpoints.repository.backups import CURRENT, BackupWriter, GitBackup
from tracker.checkpoints.store.reading import ends_of
from tracker.git.commands import GitError
from tracker.git.folders import GitFolder

_OBJECT_FOLDER = r"objects/([0-9a-f]{2}|pack)|lfs/objects/\w\w/\w\w|annex/objects/\w+/\w+/[^/]+"
# What git is still writing, and caches that would be wrong without the packs that they were made for.
_PASSING = r"(?s).*\.lock|gc\.pid|lfs/tmp|objects/(.*/)?(\.?tmp[_-]|commit-graph|multi-pack-index).*"
# There may be thousands of these, and git changes none without changing a folder that is looked at.
_NUMEROUS = (
    "refs/remotes/",
    "refs/tags/",
    "logs/refs/remotes/",
    "rr-cache/",
    "lfs/objects/",
    "annex/objects/",
)


class Snapshot(NamedTuple):
    """A snapshot lists the files, objects and refs that a git folder had at one moment.

    All names are relative to the git folder, with slashes. The folder itself has the empty name.
    """

    # The key of its backup, a hyphen, and a random part.
    name: str
    # All but the objects. A `copy` is in the backup, and a folder has a stamp too.
    files: dict[str, FileState]
    # For each folder of objects, a number for each file, which differs if the file has been written anew.
    objects: dict[str, dict[str, int]]
    # The refs that its work trees share, and each one's own, by its folder. None if git could not read them.
    refs: dict[str, str] | None
    own_refs: dict[str, dict[str, str]]

    @property
    def backup(self) -> GitBackup:
        return _backup_of(self.name)

    @property
    def is_whole(self) -> bool:
        """Tells whether its refs were read, each file has a copy, and each object is in the backup."""
        has_files = self.refs is not None and all(state.is_saved for state in self.files.values())
        return has_files and not self.unsaved_objects()

    def object_names(self) -> list[str]:
        return [f"{parent}/{name}" for parent, names in self.objects.items() for name in names]

    def unsaved_objects(self) -> list[str]:
        """Returns the names of its files of objects that the backup has neither as a copy nor as a hard
        link.
        """
        return sorted(set(self.object_names()) - self.backup.objects().keys() - set(self.backup.links()))

    @classmethod
    def load(cls, name: str) -> Snapshot | None:
        """Reads the snapshot of that name. It returns None if there is none, or its record is damaged."""
        record = read_record(path_of(name), files=dict, objects=dict, refs=dict | None, own_refs=dict)
        if record is None:
            return None
        files = {file: FileState.from_record(state) for file, state in record["files"].items()}
        return cls(name, files, record["objects"], record["refs"], record["own_refs"])


def path_of(name: str) -> str:
    return _backup_of(name).path("snapshots", f"{name}.json")


def take(folder: str, deadline: float, *, is_after_call: bool = False) -> tuple[str, list[str]]:
    """Takes a snapshot of a git folder, unless the last one is still true.

    It returns the snapshot's name, and the git folders of the submodules. The name is empty if there is no
    such folder, or no time or room for a snapshot. After a call, each file of objects is looked at too, since
    a write into one leaves its folder's stamp as it is.
    """
    backup = GitBackup.of(folder)
    current = read_record(backup.path(CURRENT), name=str, stamps=dict, modules=list) or {}
    with suppress(OSError, Busy):
        is_as_noted = current and all(
            _stamp(f"{folder}/{inner}") == noted for inner, noted in current["stamps"].items()
        )
        if is_as_noted and is_after_call:
            is_as_noted = all(
                _key_of(f"{folder}/{inner}") == noted for inner, noted in current.get("keys", {}).items()
            )
        if not is_as_noted:
            if time.monotonic() > deadline or look(folder).kind != FOLDER:
                return "", []
            current = _SnapshotTaker(folder, current, deadline).record()
        try:
            # A fresh time keeps the snapshot from being pruned until the call's own record names it.
            os.utime(path_of(current["name"]))
        except FileNotFoundError:
            current = _SnapshotTaker(folder, {}, deadline).record()
        return current["name"], [joined(folder, name) for name in current["modules"]]
    return "", []


def why_incomplete(folder: str) -> str:
    """Returns why some of the git folder's objects could not be kept, unless they only lacked the time."""
    return str((read_record(GitBackup.of(folder).path(CURRENT)) or {}).get("fault", ""))


class _SnapshotTaker:
    """Walks through a git folder, saves what is new in its backup, and writes a snapshot.

    `current` is the record of the last snapshot, whose results serve again where nothing has changed.
    """

    def __init__(self, folder: str, current: dict[str, Any], deadline: float) -> None:
        self._folder = folder
        self._backup = GitBackup.of(folder)
        self._earlier = (current and Snapshot.load(current["name"])) or Snapshot("", {}, {}, None, {})
        self._earlier_keys = current.get("keys", {})
        self._keys: dict[str, int] = {}
        self._fault = ""
        self._is_cut_short = False
        self._deadline = deadline
        self._writer = BackupWriter(folder, deadline)
        self._files: dict[str, FileState] = {}
        self._objects: dict[str, dict[str, int]] = {}
        self._modules: list[str] = []

    def record(self) -> dict[str, Any]:
        """Writes the snapshot, and returns the record that makes it the current one."""
        from tracker.checkpoints.repository.pruning import drop_old_snapshots

        self._visit("")
        try:
            self._save_objects()
        finally:
            self._writer.close()
        name = f"{self._backup.key}-{os.urandom(8).hex()}"
        refs, own_refs = self._read_refs()
        files = {file: state.to_record() for file, state in self._files.items()}
        self._backup.make("snapshots")
        snapshot = {"files": files, "objects": self._objects, "refs": refs, "own_refs": own_refs}
        write_record(path_of(name), snapshot, durable=False)
        stamps = {
            file: state.stamp.packed() for file, state in self._files.items() if _is_telling(file, state)
        }
        current: dict[str, Any] = {
            "folder": self._folder,
            "name": name,
            "stamps": stamps,
            "modules": self._modules,
        }
        current |= {"keys": self._keys, "fault": self._fault, "is_cut_short": self._is_cut_short}
        if self._is_cut_short:
            # No folder has this stamp, so the next snapshot goes on with the objects.
            current["stamps"] = {"": []}
        write_record(self._backup.path(CURRENT), current, durable=False)
        drop_old_snapshots(self._backup)
        return current

    def _visit(self, name: str) -> None:
        """Notes the state of the file or folder of that name, and of all below it, and saves changed files.

        A folder of objects is only listed, and a submodule's git folder is only named.
        """
        path = os.path.join(self._folder, name)
        began = time.time_ns()
        state = look(path)
        earlier = self._earlier.files.get(name)
        if state.kind == FOLDER:
            state = state._replace(stamp=Stamp.unpack(_stamp(path)))
        is_known = earlier is not None and is_untouched(earlier, state)
        try:
            if state.kind == FILE:
                copy = earlier.copy if earlier and is_known else ""
                state = state._replace(copy=copy or self._writer.keep_file(path, state.size))
            elif state.kind == FOLDER and re.fullmatch(_OBJECT_FOLDER, name):
                self._note_objects(name, path)
            elif name.startswith("modules/") and os.path.isfile(os.path.join(path, "HEAD")):
                self._modules.append(name)
                return
            elif state.kind == FOLDER:
                for inner in (f"{name}/{child}".removeprefix("/") for child in sorted(os.listdir(path))):
                    if not re.fullmatch(_PASSING, inner):
                        self._visit(inner)
            elif state.kind != LINK:
                return
        except TimeoutError:
            # This makes the stamp count as recent, so the next snapshot tries the file again.
            began = state.stamp.changed
        except OSError:
            pass  # It stays unsaved.
        # Another write within the same tick would leave the same stamp, so such a stamp must match nothing.
        if state.stamp and any(is_recent(moment, began) for moment in state.stamp.times):
            state = state.distrusted()
        self._files[name] = state

    def _note_objects(self, name: str, path: str) -> None:
        """Notes a mark for each file in a folder of objects. An unchanged folder keeps its earlier marks."""
        self._keys[name] = _key_of(path)
        if self._keys[name] == self._earlier_keys.get(name) and name in self._earlier.objects:
            self._objects[name] = self._earlier.objects[name]
            return
        earlier = self._earlier.objects.get(name, {})
        self._objects[name] = {
            file: earlier.get(file, 0)
            if system.is_in_cloud(status)
            else _mark_of(os.path.join(path, file), status)
            for file, status in _statuses_in(path).items()
            if not re.fullmatch(_PASSING, f"{name}/{file}")
        }

    def _save_objects(self) -> None:
        """Saves each file of objects that the backup lacks, and notes if time ran out or something failed."""
        names = {f"{parent}/{file}" for parent, files in self._objects.items() for file in files}
        for name in sorted(names - self._backup.objects().keys() - set(self._backup.links())):
            try:
                self._writer.keep_object(joined(self._folder, name), name)
            except TimeoutError:
                self._is_cut_short = True
            except FileNotFoundError:
                continue
            except OSError as error:
                self._fault = error.strerror or str(error)

    def _read_refs(self) -> tuple[dict[str, str] | None, dict[str, dict[str, str]]]:
        """Returns the shared refs, or None if git cannot read them, and each work tree's own refs by its
        folder.

        git is not asked if no file has changed that bears on them.
        """
        earlier = self._earlier
        if earlier.refs is not None and _contents(earlier.files) == _contents(self._files):
            return earlier.refs, earlier.own_refs
        from tracker.git import refs

        linked = [
            match[1] for name in self._files if (match := re.fullmatch(r"(worktrees/[^/]+)/commondir", name))
        ]
        try:
            shared = refs.shared_refs(GitFolder(self._folder), max(self._deadline - time.monotonic(), 1))
            return shared, {own: refs.own_refs(GitFolder(joined(self._folder, own))) for own in ("", *linked)}
        except GitError:
            return None, {}


def _contents(files: dict[str, FileState]) -> dict[str, object]:
    """Returns, for each file of a git folder that may bear on the refs, a value that changes with its
    content.
    """
    return {
        name: state.copy or (state.stamp if state.kind == FILE else state.target)
        for name, state in files.items()
        if not name.startswith(("objects/", "index", "FETCH_HEAD"))
    }


def _is_telling(name: str, state: FileState) -> bool:
    """Tells whether the stamp of this file or folder has to be checked, to know that a git folder is
    unchanged.

    Where there may be thousands, as of tags, the stamps of some folders above them are enough.
    """
    if not state.stamp or state.stamp.changed == DISTRUSTED or not name.startswith(_NUMEROUS):
        return bool(state.stamp)
    return state.kind == FOLDER and (name.startswith("refs/") or name.count("/") < 3)


def _statuses_in(folder: str) -> dict[str, os.stat_result]:
    """Returns the `lstat` of each entry of a folder, sorted by name, as far as it can be read."""
    statuses = {}
    with suppress(OSError):
        for name in sorted(os.listdir(folder)):
            with suppress(FileNotFoundError):
                statuses[name] = os.lstat(f"{folder}/{name}")
    return statuses


def _key_of(folder: str) -> int:
    """Returns a number that differs if a file in the folder has been written to, made or removed."""
    stamps = [(status.st_ino, status.st_size, status.st_mtime_ns) for status in _statuses_in(folder).values()]
    return crc32(ascii(stamps).encode())


def _mark_of(path: str, status: os.stat_result) -> int:
    """Returns a number that differs if a file of objects was written anew: a checksum of its inode, size and
    ends.

    It leaves out the file's time, which git renews whenever it needs an object that it has.
    """
    return crc32(f"{status.st_ino} {status.st_size}".encode(), ends_of(path, status.st_size))


def _stamp(path: str) -> list[int]:
    """Returns the size, the two times and the inode of a path, or four zeros if it cannot be looked at."""
    try:
        status = os.lstat(path)
    except OSError:
        return [0, 0, 0, 0]
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]


def _backup_of(name: str) -> GitBackup:
    """Returns the backup that has the snapshot of that name."""
    return GitBackup(name.partition("-")[0])
