"""Reads the folders of a project: each one's names and `lstat` results, and no content."""

from __future__ import annotations

import errno
import os
import stat
import time
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from operator import attrgetter
from typing import AnyStr, NamedTuple

from guard.spellings import real_path
from tracker.base import system
from tracker.base.cloud import ONLY_IN_CLOUD, OnlyInCloud, is_only_in_cloud
from tracker.base.database_files import companions_of
from tracker.base.files import SPECIAL, FileState, is_recent, look
from tracker.base.paths import HOST_FOLDERS, is_covered, is_within, parent_of, real_home
from tracker.base.storage import state_folder
from tracker.base.system import is_junction
from tracker.checkpoints.scans.coverage import Coverage
from tracker.checkpoints.store.reading import is_database

MAX_ENTRIES = 300_000
# Folders that the user skips are read only to tell what was lost there.
MAX_SKIPPED_ENTRIES = 5000

# These say why a folder is left out.
REMADE = "a build remakes it"
SKIPPED = "the setting `skip` leaves it out"
PROGRAMS = "it is a hidden folder of the home folder"
TOO_MANY = f"it lies beyond the nearest {MAX_ENTRIES:,} files"
LATE = "it could not be read in time"
UNREADABLE = "it cannot be read"
DENIED = "the system does not let Ringfence read it"
PAST_LIMITS = TOO_MANY, LATE
# These reasons may pass, so what was known of such a folder still holds, as far as anyone can tell.
FOR_NOW = LATE, DENIED, ONLY_IN_CLOUD

_GRACE_SECONDS = 6.0
# A scan that has to read this many entries asks git which folders it ignores.
_MANY_ENTRIES = 2000
# From here on, more processes save more time than they take to start.
_MANY_FOLDERS = 300
_STAMP = attrgetter("st_mode", "st_size", "st_mtime_ns", "st_ctime_ns", "st_ino")
_HAS_FOLDER_HANDLES = os.stat in os.supports_dir_fd


class Outline(NamedTuple):
    """An outline sums up a folder, so that the next scan can pass it by if it has not changed."""

    # It differs if the stamp of the folder or of anything in it does. With None, it is always read.
    key: int | None
    # A checksum of the folder's own stamp.
    own_key: int
    # The names of its entries, joined by slashes, and those that are folders.
    names: bytes
    inner: list[str]
    # Whether it has a `.git`, and so is the top of a work tree.
    is_top: bool


NO_OUTLINE = Outline(None, 0, b"", [], False)


class Reading:
    """A reading has the names in one folder, and the `lstat` result of each."""

    __slots__ = ("denied", "folder", "names", "status", "statuses")

    def __init__(self, folder: str, status: os.stat_result, names: list[str]) -> None:
        """Calls `lstat` on each of the folder's `names`.

        The folder's own `status` is from before it was listed, so that a later change to the list shows.
        """
        self.folder = folder
        self.status = status
        self.names = names
        # The names at which the system does not even let us look, as macOS may.
        self.denied: list[str] = []
        try:
            self.statuses = _statuses(folder, names)[1:]
        except FileNotFoundError:
            self._read_one_by_one()
        except PermissionError as error:
            if not _is_denial(error):
                raise
            self._read_one_by_one()

    def _read_one_by_one(self) -> None:
        """Calls `lstat` on each name separately.

        It drops those that have gone, and notes those that are denied.
        """
        found = {}
        for name in self.names:
            try:
                found[name] = os.lstat(os.path.join(self.folder, name))
            except FileNotFoundError:
                continue
            except PermissionError as error:
                if not _is_denial(error):
                    raise
                self.denied.append(name)
        self.names, self.statuses = list(found), list(found.values())

    def outline(self) -> Outline:
        """Returns the folder's outline.

        It gets no key if an entry is denied, or too new for its stamp to be trusted.
        """
        pairs = zip(self.names, self.statuses, strict=True)
        inner = [name for name, status in pairs if stat.S_ISDIR(status.st_mode) and not is_junction(status)]
        names = os.fsencode("/".join(self.names))
        key = None if self.is_fresh() or self.denied else _key_of([self.status, *self.statuses])
        return Outline(key, hash(_STAMP(self.status)), names, inner, ".git" in self.names)

    def states(self) -> dict[str, FileState]:
        """Returns each entry's state by name.

        It leaves out sockets and the like, git's and the hosts' own folders, and a database's journal files.
        """
        inside, states = os.path.join(self.folder, ""), {}
        for name, status in zip(self.names, self.statuses, strict=True):
            if not (name in HOST_FOLDERS or (name == ".git" and stat.S_ISDIR(status.st_mode))):
                states[name] = look(inside + name, status)
        for name in [name for name, state in states.items() if state.has_companion]:
            if is_database(inside + name):
                for companion in companions_of(name):
                    states.pop(companion, None)
        return {name: state for name, state in states.items() if state.kind != SPECIAL}

    def is_fresh(self) -> bool:
        """Tells whether something in the folder is so new that another write could keep its stamp."""
        now = time.time_ns()
        return any(
            is_recent(max(status.st_ctime_ns, status.st_mtime_ns), now)
            for status in (self.status, *self.statuses)
        )


def _is_denial(error: OSError) -> bool:
    """Tells whether the system itself has denied access, and not the file's mode.

    A mode that is in the way gives EACCES. The privacy settings of macOS and its sandbox give EPERM.
    """
    return error.errno == errno.EPERM


def _key_of(statuses: list[os.stat_result]) -> int:
    """Returns a hash of the statuses' modes, sizes, times and inodes."""
    return hash(tuple(map(_STAMP, statuses)))


def _statuses(folder: str, names: Sequence[AnyStr]) -> list[os.stat_result]:
    """Returns the folder's own status, and then that of each name in it."""
    if not _HAS_FOLDER_HANDLES:
        return [os.lstat(folder), *(os.lstat(os.path.join(folder, os.fsdecode(name))) for name in names)]
    # This loop is most of what a call costs, and by a handle the system need not follow each path again.
    handle, lstat = os.open(folder, os.O_RDONLY | os.O_DIRECTORY), os.lstat
    try:
        return [lstat(".", dir_fd=handle)] + [lstat(name, dir_fd=handle) for name in names]
    finally:
        os.close(handle)


def _is_unchanged(folder: str, outline: Outline, timed_disks: Container[int]) -> bool:
    """Tells whether the folder and its entries still have the stamps and names that its `outline` sums up.

    On the `timed_disks`, a folder's own time changes with its list of names, so it need not be listed.
    """
    statuses = _statuses(folder, outline.names.split(b"/") if outline.names else ())
    if _key_of(statuses) != outline.key:
        return False
    return statuses[0].st_dev in timed_disks or os.fsencode("/".join(os.listdir(folder))) == outline.names


def unchanged_among(known: Mapping[str, Outline], timed_disks: Container[int], deadline: float) -> set[str]:
    """Returns the `known` folders that were found, before the deadline, to match their outlines still.

    Each of the others has to be read. Many folders are shared out among several processes.
    """

    def look_at(folders: list[str]) -> dict[str, bool]:
        """Returns the unchanged ones among those folders as keys, as far as it gets before the deadline."""
        found = {}
        for folder in folders:
            try:
                if _is_unchanged(folder, known[folder], timed_disks):
                    found[folder] = True
            except OSError:
                continue
            if time.monotonic() > deadline:
                break
        return found

    folders = [folder for folder, outline in known.items() if outline.key is not None]
    if system.has_cloud_files():
        folders = _on_disk_among(known, folders)
    if len(folders) < _MANY_FOLDERS:
        return set(look_at(folders))
    from tracker.base.forks import shared_out

    return set(shared_out(look_at, folders))


def _on_disk_among(known: Iterable[str], folders: list[str]) -> list[str]:
    """Returns those of the `folders` that are not only in the cloud, nor below a `known` folder that is.

    It asks from the top down, since a look at what was in a folder of the cloud would download that.
    """
    in_cloud: set[str] = set()
    for folder in sorted(known):
        if parent_of(folder) in in_cloud or is_only_in_cloud(folder):
            in_cloud.add(folder)
    return [folder for folder in folders if folder not in in_cloud]


class Scan:
    """A scan reads a tree of folders, the nearest first.

    `left_out` says why it did not enter a folder, and `tops` are the work trees that it met. The folders that
    are `known` from the last scan get more time, so that a busy machine loses none. Those that are `ignored`
    by git come last, so that a data set never crowds out source.
    """

    def __init__(
        self,
        coverage: Coverage,
        deadline: float,
        known: Mapping[str, Outline],
        timed_disks: Container[int],
        ignored: list[str],
    ) -> None:
        self.ignored = ignored
        self._to_read_last = set(ignored)
        self._has_asked_git = False
        self._entries_read = 0
        self._known = known
        self._unchanged = unchanged_among(known, timed_disks, deadline + _GRACE_SECONDS)
        self.left_out: dict[str, str] = {}
        self.tops: list[str] = []
        self._coverage = coverage
        self._deadline = deadline
        self._entries = self._skipped_entries = 0
        self._store = real_path(state_folder())
        self._home = real_home()

    def readings(self, scope: str) -> Iterator[tuple[str, Outline, Reading | None]]:
        """Yields each folder that it enters, with its outline. One that is unchanged has no reading.

        The session's root comes first, so that a limit falls on the rest of its work tree.
        """
        root = self._coverage.root
        postponed: list[str] = []
        known_entries = sum(outline.names.count(b"/") + 1 for outline in self._known.values())
        is_near_limit = known_entries > MAX_ENTRIES * 0.9
        if is_near_limit:
            self._find_ignored_folders(scope, [])
        # A root that has been renamed by case would be read twice, once under each spelling.
        if root != scope and is_within(root, scope) and real_path(root) == root:
            yield from self._readings_from(scope, [root], postponed)
        yield from self._readings_from(scope, [scope], postponed)
        yield from self._readings_from(scope, postponed, None)

    def _find_ignored_folders(self, scope: str, pending: list[str]) -> None:
        """Asks git which folders it ignores, and has those, and `pending` ones in them, read last."""
        from tracker.git.tracked import ignored_folders

        self._has_asked_git = True
        # git would list every folder, and so download those that are only in the cloud.
        if ONLY_IN_CLOUD in self.left_out.values():
            return
        if (found := ignored_folders(scope)) is not None:
            # The agent may have been started in an ignored folder, and then that holds its work.
            self.ignored = [folder for folder in found if not is_within(self._coverage.root, folder)]
            ignored = set(self.ignored)
            self._to_read_last = ignored.union(folder for folder in pending if is_covered(folder, ignored))

    def _readings_from(
        self, scope: str, pending: list[str], postponed: list[str] | None
    ) -> Iterator[tuple[str, Outline, Reading | None]]:
        """Yields what `readings` does for the `pending` folders and all below them, breadth first.

        It adds the ignored folders that it meets to `postponed` and does not enter them, unless that is None.
        """
        for position, folder in enumerate(pending):
            # The session's root is read first, by a call of its own.
            if position > 0 and folder == self._coverage.root:
                continue
            if postponed is not None:
                if self._entries_read > min(_MANY_ENTRIES, MAX_ENTRIES / 10) and not self._has_asked_git:
                    self._find_ignored_folders(scope, pending[position:])
                if folder in self._to_read_last:
                    postponed.append(folder)
                    continue
            try:
                if folder in self._unchanged:
                    outline, reading = self._known[folder], None
                    if not self._has_room(folder, outline.names.count(b"/") + 1):
                        continue
                elif reading := self._read(folder):
                    outline = reading.outline()
                else:
                    continue
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OnlyInCloud:
                self.left_out[folder] = ONLY_IN_CLOUD
                continue
            except OSError as error:
                self.left_out[folder] = DENIED if _is_denial(error) else UNREADABLE
                continue
            if reading:
                self.left_out |= {os.path.join(folder, name): DENIED for name in reading.denied}
            yield folder, outline, reading
            if outline.is_top:
                self.tops.append(folder)
            if outline.inner:
                pending += self._folders_in(folder, outline.inner)

    def _read(self, folder: str) -> Reading | None:
        """Lists the folder and looks at its entries.

        It returns None if the folder is left out, and notes why.
        """
        if time.monotonic() > self._deadline + (_GRACE_SECONDS if folder in self._known else 0):
            self.left_out[folder] = LATE
            return None
        status = os.lstat(folder)
        if system.is_in_cloud(status):
            raise OnlyInCloud(folder)
        names = os.listdir(folder)
        if self._coverage.is_remade(folder, names):
            self.left_out[folder] = REMADE
            return None
        self._entries_read += len(names)
        return Reading(folder, status, names) if self._has_room(folder, len(names)) else None

    def _has_room(self, folder: str, entries: int) -> bool:
        """Tells whether the folder's `entries` fit within the scan's limits, and if so counts them.

        Otherwise the folder is noted as left out.
        """
        skipped = entries if self._coverage.is_skipped(folder, is_folder=True) else 0
        if skipped and self._skipped_entries + skipped > MAX_SKIPPED_ENTRIES:
            self.left_out[folder] = SKIPPED
        elif self._entries + entries > MAX_ENTRIES:
            self.left_out[folder] = TOO_MANY
        else:
            self._entries += entries
            self._skipped_entries += skipped
        return folder not in self.left_out

    def _folders_in(self, folder: str, names: list[str]) -> list[str]:
        """Returns the paths of those subfolders, among `names`, that the scan is to enter.

        It never enters git's, the hosts' or the store's folder. Programs' folders in the home folder are
        noted as left out, unless `keep` matches them.
        """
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
