"""A git folder as it was at one moment. While its stamps stay the same, the last snapshot serves again."""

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
    """All names are relative to the git folder, with slashes. Its own is the empty one."""

    name: str
    # All but the objects. A `copy` is in the held folder, and a folder has a stamp too.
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
        """Whether its refs were read, each file has a copy, and each object is kept alive."""
        has_files = self.refs is not None and all(state.is_saved for state in self.files.values())
        return has_files and not self.unsaved_objects()

    def object_names(self) -> list[str]:
        return [f"{parent}/{name}" for parent, names in self.objects.items() for name in names]

    def unsaved_objects(self) -> list[str]:
        return sorted(set(self.object_names()) - self.backup.objects().keys() - set(self.backup.links()))

    @classmethod
    def load(cls, name: str) -> Snapshot | None:
        record = read_record(path_of(name), files=dict, objects=dict, refs=dict | None, own_refs=dict)
        if record is None:
            return None
        files = {each: FileState.from_record(state) for each, state in record["files"].items()}
        return cls(name, files, record["objects"], record["refs"], record["own_refs"])


def path_of(name: str) -> str:
    return _backup_of(name).path("snapshots", f"{name}.json")


def take(folder: str, deadline: float, *, is_after_call: bool = False) -> tuple[str, list[str]]:
    """The name of a snapshot of the folder as it is, and the git folders of its submodules.

    The name is empty if there is no such folder, or no time or room for a snapshot. After a call, each file
    of objects is looked at too, since a write into one leaves its folder's stamp as it is.
    """
    backup = GitBackup.of(folder)
    current = read_record(backup.path(CURRENT), name=str, stamps=dict, modules=list) or {}
    with suppress(OSError, Busy):
        is_as_noted = current and all(
            _stamp(f"{folder}/{at}") == was for at, was in current["stamps"].items()
        )
        if is_as_noted and is_after_call:
            is_as_noted = all(_key_of(f"{folder}/{at}") == was for at, was in current.get("keys", {}).items())
        if not is_as_noted:
            if time.monotonic() > deadline or look(folder).kind != FOLDER:
                return "", []
            current = _Walk(folder, current, deadline).record()
        try:
            # This shields it until the call's own record names it.
            os.utime(path_of(current["name"]))
        except FileNotFoundError:
            current = _Walk(folder, {}, deadline).record()
        return current["name"], [joined(folder, name) for name in current["modules"]]
    return "", []


def why_incomplete(folder: str) -> str:
    """Returns why some of the git folder's objects could not be kept, unless they only lacked the time."""
    return str((read_record(GitBackup.of(folder).path(CURRENT)) or {}).get("fault", ""))


class _Walk:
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
        files = {each: state.to_record() for each, state in self._files.items()}
        self._backup.make("snapshots")
        snapshot = {"files": files, "objects": self._objects, "refs": refs, "own_refs": own_refs}
        write_record(path_of(name), snapshot, durable=False)
        stamps = {
            each: state.stamp.packed() for each, state in self._files.items() if _is_telling(each, state)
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
        path, began = os.path.join(self._folder, name), time.time_ns()
        state, earlier = look(path), self._earlier.files.get(name)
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
                return self._modules.append(name)
            elif state.kind == FOLDER:
                for inner in (f"{name}/{each}".removeprefix("/") for each in sorted(os.listdir(path))):
                    if not re.fullmatch(_PASSING, inner):
                        self._visit(inner)
            elif state.kind != LINK:
                return None
        except TimeoutError:
            began = state.stamp.changed
        except OSError:
            pass  # It stays unsaved.
        # Another write within the same tick would leave the same stamp, so such a stamp must match nothing.
        if state.stamp and any(is_recent(each, began) for each in state.stamp.times):
            state = state.distrusted()
        self._files[name] = state
        return None

    def _note_objects(self, name: str, path: str) -> None:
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
        earlier = self._earlier
        if earlier.refs is not None and _contents(earlier.files) == _contents(self._files):
            return earlier.refs, earlier.own_refs
        from tracker.git import refs
        from tracker.git.commands import GitError
        from tracker.git.folders import GitFolder

        owns = [
            found[1] for name in self._files if (found := re.fullmatch(r"(worktrees/[^/]+)/commondir", name))
        ]
        try:
            shared = refs.shared_refs(GitFolder(self._folder), max(self._deadline - time.monotonic(), 1))
            return shared, {own: refs.own_refs(GitFolder(joined(self._folder, own))) for own in ("", *owns)}
        except GitError:
            return None, {}


def _contents(files: dict[str, FileState]) -> dict[str, object]:
    """Of all that may bear on the refs."""
    return {
        name: state.copy or (state.stamp if state.kind == FILE else state.target)
        for name, state in files.items()
        if not name.startswith(("objects/", "index", "FETCH_HEAD"))
    }


def _is_telling(name: str, state: FileState) -> bool:
    """Whether its stamp has to be looked at, to know that the git folder has not changed."""
    if not state.stamp or state.stamp.changed == DISTRUSTED or not name.startswith(_NUMEROUS):
        return bool(state.stamp)
    return state.kind == FOLDER and (name.startswith("refs/") or name.count("/") < 3)


def _statuses_in(folder: str) -> dict[str, os.stat_result]:
    found = {}
    with suppress(OSError):
        for name in sorted(os.listdir(folder)):
            with suppress(FileNotFoundError):
                found[name] = os.lstat(f"{folder}/{name}")
    return found


def _key_of(folder: str) -> int:
    """Returns a number that differs if a file in the folder has been written to, made or removed."""
    stamps = [(status.st_ino, status.st_size, status.st_mtime_ns) for status in _statuses_in(folder).values()]
    return crc32(ascii(stamps).encode())


def _mark_of(path: str, status: os.stat_result) -> int:
    """It leaves out the file's time, which git renews whenever it needs an object that it has."""
    return crc32(f"{status.st_ino} {status.st_size}".encode(), ends_of(path, status.st_size))


def _stamp(path: str) -> list[int]:
    try:
        status = os.lstat(path)
    except OSError:
        return [0, 0, 0, 0]
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]


def _backup_of(name: str) -> GitBackup:
    return GitBackup(name.partition("-")[0])
