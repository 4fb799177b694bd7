"""Reads the folders of a project: each one's names and `lstat` results, and no content."""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from operator import attrgetter
from zlib import crc32

from tracker.base.files import SHM, SPECIAL, WAL, FileState, is_recent, look
from tracker.base.paths import HOST_FOLDERS
from tracker.base.storage import state_folder
from tracker.checkpoints.capture.coverage import Coverage
from tracker.checkpoints.store.reading import is_database

MAX_ENTRIES = 250_000
# Folders that the user skips are read only to tell what was lost there.
MAX_SKIPPED_ENTRIES = 5000

# Why a folder is left out.
REMADE = "a build remakes it"
SKIPPED = "the setting `skip` leaves it out"
PROGRAMS = "it is a hidden folder of the home folder"
TOO_MANY = f"it lies beyond the nearest {MAX_ENTRIES:,} files"
LATE = "it could not be read in time"
UNREADABLE = "it cannot be read"

_GRACE_SECONDS = 6.0
# From here on, more processes save more time than they take to start.
_MANY_FOLDERS = 300
_STAMP = attrgetter("st_mode", "st_size", "st_mtime_ns", "st_ctime_ns", "st_ino")
_HAS_FOLDER_HANDLES = os.stat in os.supports_dir_fd


# A folder's names, and those of them that are folders.
Names = tuple[list[str], list[str]]


class Reading:
    """One folder. Its `key` differs if anything in it does."""

    __slots__ = ("folder", "names", "statuses", "key")

    def __init__(self, folder: str, names: list[str] | None = None) -> None:
        self.folder = folder
        self.names = os.listdir(folder) if names is None else names
        try:
            self.statuses = _statuses(folder, self.names)
        except FileNotFoundError:
            self._read_one_by_one()
        self.key = hash((*map(_STAMP, self.statuses), crc32(os.fsencode("/".join(self.names)))))

    def _read_one_by_one(self) -> None:
        """For a folder in which files come and go."""
        found = {}
        for name in self.names:
            try:
                found[name] = os.lstat(os.path.join(self.folder, name))
            except FileNotFoundError:
                continue
        self.names, self.statuses = list(found), list(found.values())

    def folders(self) -> list[str]:
        pairs = zip(self.names, self.statuses, strict=True)
        return [name for name, status in pairs if stat.S_ISDIR(status.st_mode)]

    def states(self) -> dict[str, FileState]:
        """Without sockets and the like, git's own folder, and the files that are part of a database."""
        inside, states = os.path.join(self.folder, ""), {}
        for name, status in zip(self.names, self.statuses, strict=True):
            if not (name in HOST_FOLDERS or (name == ".git" and stat.S_ISDIR(status.st_mode))):
                states[name] = look(inside + name, status)
        for name in [name for name, state in states.items() if state.has_wal and is_database(inside + name)]:
            states.pop(name + WAL, None)
            states.pop(name + SHM, None)
        return {name: state for name, state in states.items() if state.kind != SPECIAL}

    def is_fresh(self) -> bool:
        """Whether something in it is so new that another write could leave the key as it is."""
        now = time.time_ns()
        return any(is_recent(max(each.st_ctime_ns, each.st_mtime_ns), now) for each in self.statuses)


def _statuses(folder: str, names: list[str]) -> list[os.stat_result]:
    if not _HAS_FOLDER_HANDLES:
        return [os.lstat(os.path.join(folder, name)) for name in names]
    # This loop is most of what a call costs, and by a handle the system need not follow each path again.
    handle, lstat = os.open(folder, os.O_RDONLY | os.O_DIRECTORY), os.lstat
    try:
        return [lstat(name, dir_fd=handle) for name in names]
    finally:
        os.close(handle)


def unchanged_among(keys: Mapping[str, int | None], deadline: float) -> dict[str, Names]:
    """The folders that were found to have their key still. Each of the others needs a reading."""

    def look_at(folders: list[str]) -> dict[str, Names]:
        found = {}
        for folder in folders:
            with suppress(OSError):
                if time.monotonic() < deadline and (reading := Reading(folder)).key == keys[folder]:
                    found[folder] = reading.names, reading.folders()
        return found

    folders = [folder for folder, key in keys.items() if key is not None]
    if len(folders) < _MANY_FOLDERS:
        return look_at(folders)
    from tracker.base.forks import shared_out

    return shared_out(look_at, folders)


class Scan:
    """Nearest folders first. `left_out` says why it did not enter a folder, and `tops` has the work trees.

    `known` has the key of each folder of the last scan. Those get more time, so a busy machine loses none.
    """

    def __init__(self, coverage: Coverage, deadline: float, known: Mapping[str, int | None]) -> None:
        self._known = known
        self._unchanged = unchanged_among(known, deadline + _GRACE_SECONDS)
        self.left_out: dict[str, str] = {}
        self.tops: list[str] = []
        self._coverage = coverage
        self._deadline = deadline
        self._entries = self._skipped_entries = 0
        self._store = os.path.realpath(state_folder())
        self._home = os.path.realpath(os.path.expanduser("~"))

    def readings(self, *starts: str) -> Iterator[tuple[str, Reading | None]]:
        """Each folder that it enters. One that is unchanged has no reading."""
        pending = list(starts)
        for folder in pending:
            try:
                names, inner = self._unchanged.get(folder) or (None, [])
                if (names := self._names_to_enter(folder, names)) is None:
                    continue
                reading = None if folder in self._unchanged else Reading(folder, names)
                yield folder, reading
                self.tops += [folder] * (".git" in names)
                pending += self._folders_in(folder, reading.folders() if reading else inner)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError:
                self.left_out[folder] = UNREADABLE

    def _names_to_enter(self, folder: str, names: list[str] | None) -> list[str] | None:
        """None if the folder is left out."""
        is_skipped = self._coverage.is_skipped(folder, is_folder=True)
        if names is None and time.monotonic() > self._deadline + _GRACE_SECONDS * (folder in self._known):
            self.left_out[folder] = LATE
        elif self._coverage.is_remade(folder, names := names or os.listdir(folder)):
            self.left_out[folder] = REMADE
        elif is_skipped and self._skipped_entries + len(names) > MAX_SKIPPED_ENTRIES:
            self.left_out[folder] = SKIPPED
        elif self._entries + len(names) > MAX_ENTRIES:
            self.left_out[folder] = TOO_MANY
        else:
            self._entries += len(names)
            self._skipped_entries += len(names) * is_skipped
            return names
        return None

    def _folders_in(self, folder: str, names: list[str]) -> list[str]:
        inside, found = os.path.join(folder, ""), []
        for name in names:
            if name == ".git" or name in HOST_FOLDERS or inside + name == self._store:
                continue
            # Every program that runs keeps writing to these, the agent's host among them.
            is_programs = folder == self._home and (name[0] == "." or name in ("Library", "AppData"))
            if is_programs and not self._coverage.is_kept(os.path.join(inside + name, "")):
                self.left_out[inside + name] = PROGRAMS
            else:
                found.append(inside + name)
        return found
