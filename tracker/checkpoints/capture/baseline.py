"""The baseline: every file of a project by its time stamps, each with its copy in the store.

It is brought up to date before a call, and what differs from it afterwards is what the call changed. A
folder's files are unpacked only if the folder differs, so an unchanged one costs little more than its scan.
"""

from __future__ import annotations

import marshal
import os
import time
from collections.abc import Iterator
from typing import TypeVar
from zlib import adler32, crc32

from tracker.base.files import ABSENT, FILE, FOLDER, FileState, is_untouched
from tracker.base.paths import ancestors, is_within
from tracker.base.storage import write_atomically
from tracker.checkpoints.capture.coverage import Coverage
from tracker.checkpoints.capture.scan import Reading, Scan, unchanged_among
from tracker.checkpoints.store.copies import has, is_sound
from tracker.checkpoints.store.project import Project
from tracker.checkpoints.store.saver import MIB

_HEADER = b"ringfence baseline 1\n"
# Every later Python reads this version, and it gives equal bytes for equal values.
_MARSHAL_VERSION = 2
_SAMPLED_FILES = 32
# The key of a folder that has to be looked at closely each time.
_UNSETTLED = None

# A folder's key, the bytes of its copies, and its packed states.
_Record = tuple[int | None, int, bytes]
_Item = TypeVar("_Item")


class Baseline:
    """Of the folder `scope`. `left_out` and `unsaved` give the reason for each folder and file."""

    def __init__(self, scope: str, content: bytes = b"") -> None:
        self.scope = scope
        self.tops: list[str] = []
        self.left_out: dict[str, str] = {}
        self.unsaved: dict[str, str] = {}
        self._folders: dict[str, _Record] = {}
        self._patterns: list[list[str]] = []
        self._stored = content
        self._unpacked: dict[str, dict[str, FileState]] = {}
        # The folders that `update` found changed, each with its key.
        self._changed: dict[str, int | None] = {}
        body = memoryview(content)[len(_HEADER) + 4 :]
        if content.startswith(_HEADER + _checksum(body)):
            was_at, *parts = marshal.loads(body)
            if was_at == scope:
                self.tops, self.left_out, self.unsaved, self._patterns, self._folders = parts

    @classmethod
    def read(cls, scope: str, path: str) -> Baseline:
        """Empty if the file is missing or damaged."""
        try:
            with open(path, "rb") as file:
                return cls(scope, file.read())
        except OSError:
            return cls(scope)

    @classmethod
    def latest(cls, project: Project, scope: str) -> Baseline:
        return cls.read(scope, project.path(_name_for(scope)))

    def __bool__(self) -> bool:
        return bool(self._folders)

    def covers(self, path: str) -> bool:
        """Whether a change at this path would be seen."""
        known = (each for each in (path, *ancestors(path)) if each in self._folders or each in self.left_out)
        return next(known, None) in self._folders

    def state_of(self, path: str) -> FileState:
        folder, name = os.path.split(path)
        return self._states_in(folder).get(name, ABSENT)

    def nearest_folder(self, path: str) -> str:
        return next((folder for folder in ancestors(path) if folder in self._folders), self.scope)

    @property
    def saved_bytes(self) -> int:
        return sum(size for _, size, _ in self._folders.values())

    def count_saved(self) -> int:
        return sum(bool(state.copy) for folder in self._folders for state in self._states_in(folder).values())

    def without_copy(self, start: str) -> dict[str, FileState]:
        """The files at or below `start`."""
        folders = [each for each in self._folders if is_within(each, start)] or [os.path.dirname(start)]
        return {
            path: state
            for folder in folders
            for name, state in self._states_in(folder).items()
            if not state.is_saved and is_within(path := os.path.join(folder, name), start)
        }

    def update(self, coverage: Coverage, deadline: float) -> dict[str, FileState]:
        """Scans, and returns the files that lack a copy. `settle` takes them back."""
        if not self._seems_sound():
            self._folders, self._unpacked = {}, {}
        patterns = [coverage.keep, coverage.skip]
        known = self._keys() if patterns == self._patterns else dict.fromkeys(self._folders)
        scan, folders, pending = Scan(coverage, deadline, known), {}, {}
        for folder, reading in scan.readings(self.scope):
            if reading is None:
                folders[folder] = self._folders[folder]
                continue
            earlier, states, inside = self._states_in(folder), reading.states(), os.path.join(folder, "")
            for name, state in states.items():
                if state.kind == FILE:
                    if is_untouched(earlier.get(name, ABSENT), state):
                        states[name] = state = earlier[name]
                    if not state.copy or coverage.is_skipped(inside + name):
                        pending[inside + name] = state._replace(copy="")
            self._unpacked[folder] = states
            self._changed[folder] = _UNSETTLED if reading.is_fresh() else reading.key
            folders[folder] = _UNSETTLED, _saved_bytes(states), b""
        self._folders, self._patterns, self.left_out, self.tops = folders, patterns, scan.left_out, scan.tops
        return pending

    def settle(self, files: dict[str, FileState], failures: dict[str, str]) -> None:
        """Takes over the copies that were made. A file among the `failures` is tried again next time."""
        for path, state in files.items():
            folder, name = os.path.split(path)
            known = self._states_in(folder).get(name, ABSENT)
            if known.kind == state.kind == FILE and (known != state or path in failures):
                self._unpacked[folder][name] = state
                key = self._changed.get(folder, self._folders[folder][0])
                is_sure = path not in failures and state.stamp == known.stamp
                self._changed[folder] = key if is_sure else _UNSETTLED
        for folder, key in self._changed.items():
            states = self._unpacked[folder]
            packed = marshal.dumps({name: each.packed() for name, each in states.items()}, _MARSHAL_VERSION)
            self._folders[folder] = key, _saved_bytes(states), packed
        self._changed = {}

    def keep(self, project: Project) -> bytes:
        """Makes it the project's latest, and returns what `Baseline(scope, content)` takes."""
        parts = self.scope, self.tops, self.left_out, self.unsaved, self._patterns, self._folders
        body = marshal.dumps(parts, _MARSHAL_VERSION)
        content, path = _HEADER + _checksum(body) + body, project.path(_name_for(self.scope))
        if content == self._stored and os.path.exists(path):
            # Its age says whether the project is still in use.
            os.utime(path)
        else:
            project.make_folder()
            write_atomically(path, content, durable=False)
        self._stored = content
        return content

    def differences(self, coverage: Coverage, deadline: float) -> dict[str, FileState]:
        """The earlier state of each path that may have changed. Only its content can tell for sure."""
        found, gone, new = {}, set(), []
        unchanged = unchanged_among(self._keys(), float("inf"))
        for folder in self._folders:
            if folder in unchanged and folder not in gone:
                continue
            try:
                reading = None if folder in gone else Reading(folder)
            except (FileNotFoundError, NotADirectoryError):
                reading = None
            except OSError:
                continue
            earlier, states = self._states_in(folder), reading.states() if reading else {}
            for name in earlier.keys() | states.keys():
                before, after = earlier.get(name, ABSENT), states.get(name, ABSENT)
                if not is_untouched(before, after):
                    found[path := os.path.join(folder, name)] = before
                    if before.kind == FOLDER != after.kind:
                        gone.add(path)
                    elif after.kind == FOLDER != before.kind:
                        new.append(path)
        scan = Scan(coverage, deadline, {})
        for folder, reading in scan.readings(*new):
            found |= {os.path.join(folder, name): ABSENT for name in (reading.states() if reading else ())}
        return {path: state for path, state in found.items() if state != ABSENT or path not in scan.left_out}

    def _keys(self) -> dict[str, int | None]:
        return {folder: key for folder, (key, _, _) in self._folders.items()}

    def _states_in(self, folder: str) -> dict[str, FileState]:
        if folder not in self._folders and folder not in self._unpacked:
            return {}
        if folder not in self._unpacked:
            packed = marshal.loads(self._folders[folder][2])
            self._unpacked[folder] = {name: FileState.unpack(state) for name, state in packed.items()}
        return self._unpacked[folder]

    def _seems_sound(self) -> bool:
        """Reads a few copies, others each time. A store that was emptied or damaged is then filled anew."""
        left = MIB
        for _, state in zip(range(_SAMPLED_FILES), self._some_saved_states(), strict=False):
            left -= state.size
            if not (is_sound(state.copy) if left > 0 else has(state.copy)):
                return False
        return True

    def _some_saved_states(self) -> Iterator[FileState]:
        turn = time.monotonic_ns() // 1000
        for folder in _rotated([each for each, (_, size, _) in self._folders.items() if size], turn):
            yield from _rotated([state for state in self._states_in(folder).values() if state.copy], turn)


def _rotated(items: list[_Item], turn: int) -> list[_Item]:
    start = turn % max(len(items), 1)
    return items[start:] + items[:start]


def _saved_bytes(states: dict[str, FileState]) -> int:
    return sum(state.size for state in states.values() if state.copy)


def _checksum(body: bytes | memoryview) -> bytes:
    return adler32(body).to_bytes(4)


def _name_for(scope: str) -> str:
    return f"baseline-{crc32(os.fsencode(scope)):08x}"
