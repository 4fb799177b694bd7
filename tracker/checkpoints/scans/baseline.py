"""A baseline lists every file of a project by its time stamps, each with its copy in the store.

Each scan makes a new one. A folder's files are unpacked only if the folder differs, so an unchanged one costs
little more than reading it.
"""

from __future__ import annotations

import marshal
import os
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple
from zlib import crc32

from tracker.base.files import ABSENT, FILE, LINK, FileState, is_untouched
from tracker.base.paths import HOST_FOLDERS, ancestors, is_covered, is_within, parent_of
from tracker.base.removals import replace
from tracker.checkpoints.scans import baseline_files
from tracker.checkpoints.scans.baseline_files import Folder, StatesFile
from tracker.checkpoints.scans.coverage import Coverage
from tracker.checkpoints.scans.packed_files import MARSHAL_VERSION
from tracker.checkpoints.scans.scan import FOR_NOW, LATE, NO_OUTLINE, Outline, Reading, Scan
from tracker.checkpoints.scans.spot_checks import NEVER_CHECKED, Checked, spot_check
from tracker.checkpoints.store.project import Project
from tracker.checkpoints.store.reading import ends_of
from tracker.checkpoints.store.saver import MIB

_NEVER_ENTERED = tuple(os.sep + name for name in (".git", *HOST_FOLDERS))
_NEW_FOLDER = Folder(NO_OUTLINE, 0, False, b"")


class Rescan(NamedTuple):
    """A rescan is what a scan of one folder tree has found: the new baseline, and how it differs."""

    baseline: Baseline
    # The paths whose stamps are not those of the baseline before. Only their content can tell for sure.
    differing: set[str]
    # The files that lack a copy.
    unsaved: dict[str, FileState]
    # The folders that it could not read this time, and for which it has kept what the baseline before had.
    unread: set[str]


class Baseline:
    """A baseline is the index of all files below the folder `scope`, as one scan found them.

    `left_out` gives the reason for each folder that was not read, and `unsaved` for each file with no copy.
    """

    def __init__(self, scope: str) -> None:
        self.scope = scope
        # The top folders of the git work trees in it.
        self.tops: list[str] = []
        self.left_out: dict[str, str] = {}
        self.unsaved: dict[str, str] = {}
        # The folders that git ignores, as far as a scan has had cause to ask.
        self.ignored: list[str] = []
        # The files for which the store had no room. They are not packed again and again to find that out.
        self.too_large: list[str] = []
        # How the store's packs stood at the last spot check.
        self._packs = NEVER_CHECKED
        self._folders: dict[str, Folder] = {}
        # The settings `keep` and `skip` with which it was scanned.
        self._patterns: list[list[str]] = []
        # The disks on which a folder has been seen to get a new time with a new name in it. Not all do.
        self._timed_disks: set[int] = set()
        self._states_file = StatesFile()
        # Whether its file on disk says the same, so that it need not be written again.
        self._is_stored = False
        self._unpacked: dict[str, dict[str, FileState]] = {}
        # The folders whose states have yet to be packed.
        self._changed: set[str] = set()

    @classmethod
    def latest(cls, project: Project, scope: str) -> Baseline:
        """Returns the project's stored baseline of `scope`, or an empty one if that is missing or damaged."""
        with suppress(ValueError):
            baseline = cls.from_file(project.path(_name_for(scope)))
            if baseline.scope == scope:
                return baseline
        return cls(scope)

    @classmethod
    def from_file(cls, path: str) -> Baseline:
        """Reads the baseline that is stored at `path`. It raises ValueError if that is missing or damaged."""
        if (stored := baseline_files.read(path)) is None:
            raise ValueError(f"{path} is no baseline")
        fields, folders, states_file = stored
        baseline = cls(fields["scope"])
        baseline._folders = folders
        baseline._states_file = states_file
        baseline.tops = fields["tops"]
        baseline.left_out = fields["left_out"]
        baseline.unsaved = fields["unsaved"]
        baseline._patterns = fields["patterns"]
        baseline.ignored = fields.get("ignored", [])
        baseline._packs = fields.get("packs", NEVER_CHECKED)
        baseline.too_large = fields.get("too_large", [])
        baseline._timed_disks = set(fields.get("timed_disks", ()))
        baseline._is_stored = True
        return baseline

    @staticmethod
    def take_over(project: Project, scope: str, path: str) -> None:
        """Makes the baseline in that file the project's latest, if there is such a file."""
        project.make_folder()
        with suppress(FileNotFoundError):
            replace(path, project.path(_name_for(scope)))

    def covers(self, path: str) -> bool:
        """Tells whether a scan would see a change at this path or, if it is a folder, in it."""
        for folder in chain((path,), ancestors(path)):
            if folder in self._folders:
                return True
            if folder in self.left_out or folder.endswith(_NEVER_ENTERED):
                return False
        return False

    def knows(self, path: str) -> bool:
        """Tells whether the path lies in a scanned folder, so that what `state_of` says of it is true."""
        if not path.startswith(self.scope):
            return False
        folder = parent_of(path)
        is_git_folder = (
            path.endswith(_NEVER_ENTERED) and folder in self.tops and self.state_of(path) == ABSENT
        )
        return self.covers(folder) and not is_git_folder

    def state_of(self, path: str) -> FileState:
        """Returns the state in which the scan found the path, or ABSENT if it has no record of it."""
        return self._states_in(parent_of(path)).get(path.rpartition(os.sep)[2], ABSENT)

    @property
    def saved_bytes(self) -> int:
        return sum(folder.saved_bytes for folder in self._folders.values())

    def count_saved(self) -> int:
        """Returns the number of files that have a copy in the store."""
        return sum(bool(state.copy) for folder in self._folders for state in self._states_in(folder).values())

    def files(self) -> Iterator[tuple[str, FileState]]:
        """Yields every entry with its path, and keeps none of them in memory."""
        for folder, record in self._folders.items():
            for name, state in marshal.loads(record.packed).items():
                yield os.path.join(folder, name), FileState.unpack(state)

    def drop_copies(self, is_unwanted: Callable[[str, str], bool]) -> None:
        """Makes the files whose copies are unwanted unsaved again, and notes them as too large for the store.

        `is_unwanted` gets a file's path and the name of its copy. The next scan finds such a file unsaved.
        """
        unsaved = {
            path: state._replace(copy="", ends=ends_of(path, state.size) if state.size > MIB else 0)
            for path, state in self.files()
            if state.copy and is_unwanted(path, state.copy)
        }
        self.settle(unsaved, unsaved)
        self.note_too_large(unsaved)

    def without_copy(self, start: str) -> dict[str, FileState]:
        """Returns the state of each file at or below the path `start` whose content is not saved."""
        folders = [folder for folder in self._folders if is_within(folder, start)]
        unsaved = {}
        for folder in folders or [os.path.dirname(start)]:
            for name, state in self._states_in(folder).items():
                if not state.is_saved:
                    unsaved[os.path.join(folder, name)] = state
        return {path: state for path, state in unsaved.items() if is_within(path, start)}

    def links(self) -> list[str]:
        """Returns the paths of all symbolic links that the scan found."""
        return [
            os.path.join(folder, name)
            for folder, record in self._folders.items()
            if record.has_links
            for name, state in self._states_in(folder).items()
            if state.kind == LINK
        ]

    def rescanned(self, coverage: Coverage, deadline: float, *, checks_copies: bool = False) -> Rescan:
        """Scans the disk again, and returns a new baseline with how it differs from this one.

        This baseline stays as it is, and `settle` completes the new one once its files are saved. With
        `checks_copies`, a few copies are read. If one is damaged, all files are reported as unsaved.
        """
        now = Baseline(self.scope)
        now._patterns = coverage.patterns
        now._timed_disks = set(self._timed_disks)
        now._states_file = self._states_file
        now._is_stored = self._is_stored
        checked = self._spot_check() if checks_copies else self._packs
        is_damaged = checked is None
        now._packs = checked or self._packs

        can_pass_unchanged = now._patterns == self._patterns and not is_damaged
        known = {
            folder: record.outline if can_pass_unchanged else NO_OUTLINE
            for folder, record in self._folders.items()
        }
        scan = Scan(coverage, deadline, known, self._timed_disks, self.ignored)
        rescan = Rescan(now, set(), {}, set())
        for folder, outline, reading in scan.readings(self.scope):
            if reading is None:
                now._folders[folder] = self._folders[folder]
            else:
                self._take_reading(reading, outline, rescan, coverage, is_damaged)
        now.left_out = scan.left_out
        now.tops = scan.tops
        now.ignored = scan.ignored
        now.unsaved = self.unsaved
        now.too_large = self.too_large

        self._account_for_missing_folders(rescan)
        now._is_stored &= now._fields() == self._fields() and now._folders.keys() == self._folders.keys()
        return rescan

    def _account_for_missing_folders(self, rescan: Rescan) -> None:
        """Deals with each folder of this baseline that the `rescan` did not enter.

        One that only could not be read this time keeps its old record. In any other, all files differ.
        """
        now, unread = rescan.baseline, rescan.unread
        unread.update(
            folder for folder, reason in now.left_out.items() if reason in FOR_NOW and folder in self._folders
        )
        for folder in self._folders.keys() - now._folders.keys():
            if unread and is_covered(folder, unread):
                # What has changed in it is found by the next scan that can read it.
                now._folders[folder] = self._folders[folder]
                now.left_out.pop(folder, None)
            else:
                rescan.differing.update(os.path.join(folder, name) for name in self._states_in(folder))
        if unread:
            now.left_out |= {
                folder: reason for folder, reason in self.left_out.items() if is_covered(folder, unread)
            }

    def _spot_check(self) -> Checked | None:
        """Reads a few of the files' copies. It returns None if one is bad, and else how the packs stand."""
        folders = [folder for folder, record in self._folders.items() if record.saved_bytes]
        return spot_check(folders, lambda folder: self._states_in(folder).values(), self._packs)

    def _take_reading(
        self, reading: Reading, outline: Outline, rescan: Rescan, coverage: Coverage, is_damaged: bool
    ) -> None:
        """Enters a folder that was just read in the `rescan`'s new baseline, and compares it with this one.

        It notes which files differ and which need saving. An untouched file keeps its copy, but if the store
        `is_damaged`, it is listed for saving all the same.
        """
        folder, now = reading.folder, rescan.baseline
        earlier = self._states_in(folder)
        states = reading.states()
        inside = os.path.join(folder, "")
        states |= {name: earlier[name] for name in reading.denied if name in earlier}
        differing = earlier.keys() - states.keys()
        for name, state in states.items():
            if is_untouched(earlier.get(name, ABSENT), state):
                states[name] = state = earlier[name]
            else:
                differing.add(name)
            if state.kind == FILE and coverage.is_skipped(inside + name):
                rescan.unsaved[inside + name] = state._replace(copy="")
            elif state.kind == FILE and (is_damaged or not state.copy):
                rescan.unsaved[inside + name] = state
        # In a folder that is read for the first time, nothing is known to be new.
        if self.covers(folder):
            rescan.differing.update(inside + name for name in differing)
        now._unpacked[folder] = states
        now._changed.add(folder)
        record = self._folders.get(folder, _NEW_FOLDER)
        has_links = any(state.kind == LINK for state in states.values())
        now._folders[folder] = record._replace(outline=outline, has_links=has_links)
        now._is_stored &= now._folders[folder] == record
        has_new_stamp = record.outline.own_key not in (0, outline.own_key)
        if has_new_stamp and record.outline.names != outline.names:
            now._timed_disks.add(reading.status.st_dev)

    def settle(self, files: dict[str, FileState], unfinished: Container[str]) -> None:
        """Records the states of `files` after they were saved, and packs each folder that has changed.

        The next scan reads the folder of a file again if that is `unfinished`, or changed while it was saved.
        """
        for path, state in files.items():
            folder, name = os.path.split(path)
            known = self._states_in(folder).get(name, ABSENT)
            if known.kind == state.kind == FILE and (known != state or path in unfinished):
                self._unpacked[folder][name] = state
                self._changed.add(folder)
                if path in unfinished or state.stamp != known.stamp:
                    record = self._folders[folder]
                    self._folders[folder] = record._replace(outline=record.outline._replace(key=None))
                    self._is_stored &= record.outline.key is None
        for folder in self._changed:
            states, record = self._unpacked[folder], self._folders[folder]
            packed = marshal.dumps({name: state.packed() for name, state in states.items()}, MARSHAL_VERSION)
            if packed != record.packed:
                saved_bytes = sum(state.size for state in states.values() if state.copy)
                self._folders[folder] = record._replace(saved_bytes=saved_bytes, packed=packed, start=None)
                self._is_stored = False
        self._changed = set()

    def fill_from(self, other: Baseline, files: dict[str, FileState]) -> None:
        """Adds what a background process has found: the folders that were too late to read, and new copies.

        `other` is that process's baseline, and `files` are those that it has tried to save. A file that has
        changed meanwhile keeps its state, or no scan would find the difference.
        """
        late = {folder for folder, reason in self.left_out.items() if reason == LATE} & other._folders.keys()
        if late:
            self._folders |= {
                folder: record._replace(start=None)
                for folder, record in other._folders.items()
                if is_covered(folder, late)
            }
            self.left_out = {folder: reason for folder, reason in self.left_out.items() if folder not in late}
            self.left_out |= {
                folder: reason for folder, reason in other.left_out.items() if is_covered(folder, late)
            }
            self._is_stored = False
        self.ignored = other.ignored
        saved = {
            path: state
            for path, state in files.items()
            if state.copy and is_untouched(self.state_of(path), state)
        }
        self.settle(saved, ())

    def note_too_large(self, paths: Iterable[str]) -> None:
        """Notes that the store had no room for `paths`, and forgets those that are now saved or gone."""
        too_large = sorted(path for path in {*self.too_large, *paths} if not self.state_of(path).is_saved)
        self._is_stored &= too_large == self.too_large
        self.too_large = too_large

    def note_unsaved(self, unsaved: dict[str, str]) -> None:
        """Records why each file that has no copy could not be saved."""
        self._is_stored &= unsaved == self.unsaved
        self.unsaved = unsaved

    def keep(self, project: Project) -> None:
        """Stores this baseline as the project's latest. If it is unchanged, only its time is renewed."""
        path = project.path(_name_for(self.scope))
        if not (self._is_stored and baseline_files.renew(path, self._states_file)):
            project.make_folder()
            self.write_to(path)

    def write_to(self, path: str) -> None:
        baseline_files.write(path, self._fields(), self._folders, self._states_file)

    def _fields(self) -> dict[str, Any]:
        """Returns all that is stored of the baseline besides its folders."""
        return {
            "scope": self.scope,
            "tops": self.tops,
            "left_out": self.left_out,
            "unsaved": self.unsaved,
            "patterns": self._patterns,
            "too_large": self.too_large,
            "ignored": self.ignored,
            "packs": self._packs,
            "timed_disks": sorted(self._timed_disks),
        }

    def _states_in(self, folder: str) -> dict[str, FileState]:
        """Returns the state of each entry of the folder by name, unpacking them on first use."""
        if folder not in self._folders and folder not in self._unpacked:
            return {}
        if folder not in self._unpacked:
            packed = marshal.loads(self._folders[folder].packed)
            self._unpacked[folder] = {name: FileState.unpack(state) for name, state in packed.items()}
        return self._unpacked[folder]


def _name_for(scope: str) -> str:
    """Returns the name of the file that stores the baseline of the folder `scope`."""
    return f"baseline-{crc32(os.fsencode(scope)):08x}"
