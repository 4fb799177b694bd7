"""Describes what is at a path: a file, a link, a folder or nothing, with its mode and time stamps."""

from __future__ import annotations

import os
import stat
from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple

from tracker.base import system
from tracker.base.attributes import Attributes, Owner, attributes_of, owner_of
from tracker.base.database_files import is_size_of_database, logs_of
from tracker.base.modes import despite_modes
from tracker.base.paths import parent_of
from tracker.base.system import is_junction

FILE = "file"
LINK = "link"
FOLDER = "folder"
# A socket, a pipe or a device, which has no content to keep.
SPECIAL = "special"

CTIME_IS_CREATION = os.name == "nt"
HAS_MODES = os.name != "nt"

# A change time that no file has.
DISTRUSTED = -1
# It stands for the change time of a file that is only in the cloud. Moving it there or back sets that time.
IN_CLOUD = -2

_NO_INODE = -1
_GIT_LINK_MODE = "120000"
_GIT_FILE_MODE_START = "100"
# The clock of a disk ticks so slowly. One whose times are whole seconds may even have steps of two.
_TICK_NS = 20_000_000
_COARSE_TICK_NS = 2_000_000_000


class Stamp(NamedTuple):
    """A stamp is what `lstat` tells of one version of a file. A write gives the file another stamp."""

    size: int
    # The times of the last write and of the last change of any kind, in nanoseconds since the epoch.
    modified: int
    changed: int
    inode: int
    # The stamp of a database's write-ahead log or journal, if it has one.
    wal: Stamp | None = None

    def __bool__(self) -> bool:
        """Tells whether this is the stamp of a real file. Only NO_STAMP is false."""
        return self.inode != _NO_INODE

    @property
    def times(self) -> tuple[int, ...]:
        """Returns the file's times of modification and of change, and then those of its write-ahead log, if
        any.
        """
        return (self.modified, self.changed, *(self.wal.times if self.wal else ()))

    def has_size_and_time_of(self, other: Stamp) -> bool:
        return self.size == other.size and self.modified == other.modified

    def packed(self) -> tuple[int, ...]:
        """Returns the stamp as records hold it: no number for NO_STAMP, else four, and four more
        for a log.
        """
        size, modified, changed, inode, wal = self
        if inode == _NO_INODE:
            return ()
        if wal is None:
            return size, modified, changed, inode
        return size, modified, changed, inode, *wal.packed()

    @staticmethod
    def unpack(numbers: Sequence[int]) -> Stamp:
        """Rebuilds a stamp from the flat list of numbers that `packed` has given."""
        if not numbers:
            return NO_STAMP
        size, modified, changed, inode, *of_wal = numbers
        return Stamp(size, modified, changed, inode, Stamp.unpack(of_wal) if of_wal else None)


# What is no file has no stamp, and neither has a version that only git or a merge has given.
NO_STAMP = Stamp(0, 0, 0, _NO_INODE)


class FileState(NamedTuple):
    """A file state is one version of what is at a path.

    A file's `attributes` are read when it is saved. Neither they nor the `owner` make two versions differ.
    """

    # This is FILE, LINK, FOLDER or SPECIAL, or the kind of ABSENT or UNKNOWN.
    kind: str
    # The permission bits.
    mode: int = 0
    # The name of the content in the store. With neither this nor `blob`, a file was not saved.
    copy: str = ""
    # The id under which git has the content.
    blob: str = ""
    # Where a link points.
    target: str = ""
    # What `lstat` told of a file.
    stamp: Stamp = NO_STAMP
    # A checksum of the first and last bytes of a file that was not saved.
    ends: int = 0
    # The user and the group, unless they are those of this process.
    owner: Owner = ()
    # The extended attributes and the ACL.
    attributes: Attributes = ()

    @property
    def size(self) -> int:
        return self.stamp.size

    @property
    def has_companion(self) -> bool:
        """Tells whether an SQLite write-ahead log or journal lies beside the file."""
        return self.stamp.wal is not None

    @property
    def is_saved(self) -> bool:
        """Tells whether this version can be brought back. A file needs a copy or a git blob for that."""
        if self.kind == FILE:
            return bool(self.copy or self.blob)
        return self != UNKNOWN

    @property
    def is_in_cloud(self) -> bool:
        return self.stamp.changed == IN_CLOUD

    def distrusted(self) -> FileState:
        """Returns this state with a change time that no file has, so that only its content can show it
        unchanged.
        """
        return self._replace(stamp=self.stamp._replace(changed=DISTRUSTED)) if self.stamp else self

    def unstamped(self) -> FileState:
        return self._replace(stamp=NO_STAMP)

    def packed(self) -> tuple[Any, ...]:
        """Returns the fields as plain values, which marshal and JSON can write. The last two are optional."""
        kind, mode, copy, blob, target, stamp, ends, owner, attributes = self
        fields = kind, mode, copy, blob, target, stamp.packed(), ends
        return (*fields, owner, attributes) if owner or attributes else fields

    @classmethod
    def unpack(cls, fields: Sequence[Any]) -> FileState:
        """Rebuilds a state from the plain values that `packed` has given."""
        kind, mode, copy, blob, target, stamp, ends, *optional = fields
        if not HAS_MODES and kind == FILE:
            mode = _as_on_windows(mode)
        state = cls(kind, mode, copy, blob, target, Stamp.unpack(stamp), ends)
        return state._with_owner_and_attributes(*optional) if optional else state

    def to_record(self) -> dict[str, Any]:
        """Returns the state as a dictionary for JSON, without the fields that are empty or zero."""
        fields = self.packed()
        return dict(compress(zip(self._fields, fields, strict=False), fields))

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> FileState:
        """Rebuilds a state from the dictionary that `to_record` has given.

        A log may hold a million states, so each is built in one go.
        """
        get = record.get
        content = get("copy", ""), get("blob", ""), get("target", "")
        state = cls(record["kind"], get("mode", 0), *content, Stamp.unpack(get("stamp", ())), get("ends", 0))
        if not HAS_MODES and state.kind == FILE:
            # Earlier releases stored the rights that Python makes up.
            state = state._replace(mode=_as_on_windows(state.mode))
        owner, attributes = get("owner", ()), get("attributes", ())
        return state._with_owner_and_attributes(owner, attributes) if owner or attributes else state

    def _with_owner_and_attributes(
        self, owner: Sequence[int], attributes: Sequence[Sequence[str]]
    ) -> FileState:
        """Returns this state with a stored owner and attributes.

        JSON gives lists where a state has tuples.
        """
        pairs = tuple((name, value) for name, value in attributes)
        return self._replace(owner=tuple(owner), attributes=pairs)


ABSENT = FileState("absent")
UNKNOWN = FileState("unknown")


def look(path: str, status: os.stat_result | None = None) -> FileState:
    """Returns the present state of a path: ABSENT if nothing is there, and UNKNOWN if that cannot be told.

    It follows no link at the end of the path, and reads no content. `status` is the path's `lstat`, if at
    hand.
    """
    try:
        status = status or despite_modes(os.lstat, path)
        if stat.S_ISLNK(status.st_mode) or (stat.S_ISDIR(status.st_mode) and is_junction(status)):
            return FileState(LINK, target=despite_modes(os.readlink, path), owner=owner_of(status))
    except (FileNotFoundError, NotADirectoryError):
        return ABSENT
    except (OSError, ValueError):
        return UNKNOWN
    mode = stat.S_IMODE(status.st_mode)
    if stat.S_ISDIR(status.st_mode):
        # A folder gets no copy, so this is the one time at which its attributes can be noted.
        return FileState(FOLDER, mode, owner=owner_of(status), attributes=attributes_of(path))
    if not stat.S_ISREG(status.st_mode):
        return FileState(SPECIAL)
    stamp = Stamp(status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
    if system.is_in_cloud(status):
        stamp = stamp._replace(changed=IN_CLOUD)
    elif is_size_of_database(status.st_size):
        for log in logs_of(path):
            if os.path.isfile(log):
                stamp = stamp._replace(wal=look(log).stamp._replace(wal=None) or None)
                break
    return FileState(FILE, mode if HAS_MODES else _as_on_windows(mode), stamp=stamp, owner=owner_of(status))


def _as_on_windows(mode: int) -> int:
    """Reduces a mode to what Windows keeps: the file is read-only or not.

    Python adds rights to execute by the file's name, as for `.bat`, which are dropped here.
    """
    return 0o666 if mode & 0o200 else 0o444


class Blockers(dict[str, str | None]):
    """A blocker is a link or a file that stands where a folder, or a folder above it, should be.

    This cache maps each folder to its blocker, or to None.
    """

    def __missing__(self, folder: str) -> str | None:
        """Finds and caches the uppermost link or file that stands in the place of the folder or of one above
        it.
        """
        parent = os.path.dirname(folder)
        above = None if parent == folder else self[parent]
        self[folder] = above or (None if _is_folder_or_absent(folder) else folder)
        return self[folder]

    def of(self, path: str) -> str | None:
        """Returns the link or file that stands where a folder above the path should be, or None."""
        return self[parent_of(path)]

    def look(self, path: str) -> FileState:
        """Returns the state of a path, without going through a link or a file that has replaced a folder
        above it.

        What lies behind a link is not at this path, so it is ABSENT. Below what cannot be read, it is
        UNKNOWN.
        """
        if (blocker := self.of(path)) is None:
            return look(path)
        return UNKNOWN if look(blocker) == UNKNOWN else ABSENT


def _is_folder_or_absent(path: str) -> bool:
    """Tells whether the path is a real folder, and no link to one, or does not exist at all."""
    try:
        status = despite_modes(os.lstat, path)
        return stat.S_ISDIR(status.st_mode) and not is_junction(status)
    except (FileNotFoundError, NotADirectoryError):
        return True
    except (OSError, ValueError):
        return False


def from_git(mode: str, blob: str) -> FileState:
    """Returns the state for a mode and a blob as git lists them. Anything but a file or a link is ABSENT."""
    if mode == _GIT_LINK_MODE:
        return FileState(LINK, blob=blob)
    if not mode.startswith(_GIT_FILE_MODE_START):
        return ABSENT
    permissions = int(mode, 8) & 0o777 if HAS_MODES else 0o666
    return FileState(FILE, permissions, blob=blob)


def is_since(file_time: int, moment: int) -> bool:
    """Tells whether a file's time may be after `moment`, given that the disk's clock ticks more slowly than
    ours.

    Both are in nanoseconds. A time of whole seconds is taken to be from a disk with a coarse clock.
    """
    return file_time >= moment - (_TICK_NS if file_time % 1_000_000_000 else _COARSE_TICK_NS)


def is_recent(file_time: int, moment: int) -> bool:
    """Tells whether a write at `moment` could leave a file with the time that it has already.

    That is so within one tick of the disk's clock, which is coarse if the file's time is whole seconds.
    """
    return abs(moment - file_time) <= (_TICK_NS if file_time % 1_000_000_000 else _COARSE_TICK_NS)


def changed_at(path: str) -> int:
    """Returns when the path last changed in any way, in nanoseconds since the epoch.

    If the path is gone, it returns that time for the nearest folder above it that exists.
    """
    while True:
        try:
            status = os.lstat(path)
        except OSError:
            path = os.path.dirname(path)
            continue
        return last_change_of(status)


def last_change_of(status: os.stat_result) -> int:
    """Returns when the file with that status last changed in any way, in nanoseconds since the epoch."""
    return max(status.st_ctime_ns, status.st_mtime_ns if CTIME_IS_CREATION else 0)


def is_untouched(earlier: FileState, now: FileState) -> bool:
    """Tells from two states, without reading the file, whether nothing has touched it in between.

    If it says no, the content may still be the same.
    """
    if earlier.kind != now.kind or earlier.mode != now.mode or earlier.target != now.target:
        return False
    if earlier.stamp == now.stamp:
        return True
    # A move to the cloud or back changes the stamp, and leaves the content as it was.
    is_or_was_in_cloud = IN_CLOUD in (earlier.stamp.changed, now.stamp.changed)
    return is_or_was_in_cloud and earlier.stamp.has_size_and_time_of(now.stamp)
