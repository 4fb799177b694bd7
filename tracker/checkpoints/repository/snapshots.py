"""A git folder as it was at one moment. While its stamps stay the same, the last snapshot serves again."""

from __future__ import annotations

import os
import re
import time
from contextlib import suppress
from typing import Any, NamedTuple

from tracker.base.files import DISTRUSTED, FILE, FOLDER, LINK, FileState, Stamp, is_recent, is_untouched, look
from tracker.base.paths import joined
from tracker.base.storage import read_record, write_record
from tracker.checkpoints.repository.held import Held, Keeper

CURRENT = "current.json"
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
    # For each folder of objects, the inode of each file.
    objects: dict[str, dict[str, int]]
    # The refs that its work trees share, and each one's own, by its folder. None if git could not read them.
    refs: dict[str, str] | None
    own_refs: dict[str, dict[str, str]]

    @property
    def held(self) -> Held:
        return _held_of(self.name)

    @property
    def is_whole(self) -> bool:
        """Whether its refs were read, each file has a copy, and each object is kept alive."""
        with suppress(OSError):
            return (
                self.refs is not None
                and all(state.is_saved for state in self.files.values())
                and all(
                    names.keys() <= set(os.listdir(self.held.path(at))) for at, names in self.objects.items()
                )
            )
        return False

    @classmethod
    def load(cls, name: str) -> Snapshot | None:
        record = read_record(path_of(name), files=dict, objects=dict, refs=dict | None, own_refs=dict)
        if record is None:
            return None
        files = {each: FileState.from_record(state) for each, state in record["files"].items()}
        return cls(name, files, record["objects"], record["refs"], record["own_refs"])


def path_of(name: str) -> str:
    return _held_of(name).path("snapshots", f"{name}.json")


def take(folder: str, deadline: float) -> tuple[str, list[str]]:
    """The name of a snapshot of the folder as it is, and the git folders of its submodules.

    The name is empty if there is no such folder, or no time or room for a snapshot.
    """
    held = Held.of(folder)
    current = read_record(held.path(CURRENT), name=str, stamps=dict, modules=list) or {}
    with suppress(OSError):
        if not (
            current and all(_stamp(f"{folder}/{name}") == was for name, was in current["stamps"].items())
        ):
            if time.monotonic() > deadline or look(folder).kind != FOLDER:
                return "", []
            current = _Walk(folder, Snapshot.load(current["name"]) if current else None, deadline).record()
        try:
            # This shields it until the call's own record names it.
            os.utime(path_of(current["name"]))
        except FileNotFoundError:
            current = _Walk(folder, None, deadline).record()
        return current["name"], [joined(folder, name) for name in current["modules"]]
    return "", []


class _Walk:
    def __init__(self, folder: str, earlier: Snapshot | None, deadline: float) -> None:
        self._folder = folder
        self._held = Held.of(folder)
        self._earlier = earlier or Snapshot("", {}, {}, None, {})
        self._deadline = deadline
        self._keeper = Keeper(self._held, deadline)
        self._files: dict[str, FileState] = {}
        self._objects: dict[str, dict[str, int]] = {}
        self._modules: list[str] = []

    def record(self) -> dict[str, Any]:
        """Writes the snapshot, and returns the record that makes it the current one."""
        from tracker.checkpoints.repository.pruning import drop_old_snapshots

        self._visit("")
        name = f"{self._held.key}-{os.urandom(8).hex()}"
        refs, own_refs = self._read_refs()
        files = {each: state.to_record() for each, state in self._files.items()}
        self._held.make("snapshots")
        snapshot = {"files": files, "objects": self._objects, "refs": refs, "own_refs": own_refs}
        write_record(path_of(name), snapshot, durable=False)
        stamps = {
            each: state.stamp.packed() for each, state in self._files.items() if _is_telling(each, state)
        }
        current = {"folder": self._folder, "name": name, "stamps": stamps, "modules": self._modules}
        write_record(self._held.path(CURRENT), current, durable=False)
        drop_old_snapshots(self._held)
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
                state = state._replace(copy=copy or self._keeper.keep_file(path, state.size))
            elif state.kind == FOLDER and re.fullmatch(_OBJECT_FOLDER, name):
                if is_known:
                    self._objects[name] = self._earlier.objects.get(name, {})
                else:
                    self._hold_objects(name, path)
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

    def _hold_objects(self, name: str, path: str) -> None:
        with os.scandir(path) as entries:
            found = {
                each.name: each.inode()
                for each in entries
                if not re.fullmatch(_PASSING, f"{name}/{each.name}")
            }
        self._objects[name] = found
        target, is_cut_short = self._held.make(name), False
        for each in sorted(found.keys() - os.listdir(target)):
            try:
                self._keeper.keep_object(os.path.join(path, each), os.path.join(target, each))
            except OSError as error:
                is_cut_short |= isinstance(error, TimeoutError)
        if is_cut_short:
            raise TimeoutError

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


def _stamp(path: str) -> list[int]:
    try:
        status = os.lstat(path)
    except OSError:
        return [0, 0, 0, 0]
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]


def _held_of(name: str) -> Held:
    return Held(name.partition("-")[0])
