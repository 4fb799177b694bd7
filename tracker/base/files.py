"""What is at a path: a file, a link, a folder or nothing, with its mode and time stamps."""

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
_TICK_NS = 20_000_000
_COARSE_TICK_NS = 2_000_000_000


class Stamp(NamedTuple):
    """What `lstat` tells of one version of a file. A write gives the file another stamp."""

    size: int
    # The times of the last write and of the last change of any kind, in nanoseconds since the epoch.
    modified: int
    changed: int
    inode: int
    # The stamp of a database's write-ahead log or journal, if it has one.
    wal: Stamp | None = None

    def __bool__(self) -> bool:
        """Only NO_STAMP is false."""
        return self.inode != _NO_INODE

    @property
    def times(self) -> tuple[int, ...]:
        """Both times of the file, and those of its write-ahead log."""
        return (self.modified, self.changed, *(self.wal.times if self.wal else ()))

    def has_size_and_time_of(self, other: Stamp) -> bool:
        return self.size == other.size and self.modified == other.modified

    def packed(self) -> tuple[int, ...]:
        """Records hold a stamp as a flat list: no number, four, or eight with those of the log."""
        size, modified, changed, inode, wal = self
        if inode == _NO_INODE:
            return ()
        return (
            (size, modified, changed, inode)
            if wal is None
            else (size, modified, changed, inode, *wal.packed())
        )

    @staticmethod
    def unpack(numbers: Sequence[int]) -> Stamp:
        if not numbers:
            return NO_STAMP
        size, modified, changed, inode, *of_wal = numbers
        return Stamp(size, modified, changed, inode, Stamp.unpack(of_wal) if of_wal else None)


# What is no file has no stamp, and neither has a version that only git or a merge has given.
NO_STAMP = Stamp(0, 0, 0, _NO_INODE)


class FileState(NamedTuple):
    """A file's content is the `copy` of that digest in the store, or git's `blob`, or it was not saved.

    `ends` is a checksum of the first and last bytes of a file that was not saved. A file's `attributes` are
    read when it is saved. Neither they nor the `owner` make two versions differ.
    """

    kind: str
    mode: int = 0
    copy: str = ""
    blob: str = ""
    target: str = ""
    stamp: Stamp = NO_STAMP
    ends: int = 0
    owner: Owner = ()
    attributes: Attributes = ()

    @property
    def size(self) -> int:
        return self.stamp.size

    @property
    def has_companion(self) -> bool:
        """Tells whether a write-ahead log or a journal lies beside it."""
        return self.stamp.wal is not None

    @property
    def is_saved(self) -> bool:
        return bool(self.copy or self.blob) if self.kind == FILE else self != UNKNOWN

    @property
    def is_in_cloud(self) -> bool:
        return self.stamp.changed == IN_CLOUD

    def distrusted(self) -> FileState:
        """With a stamp that no file has, so that only its content can show it unchanged."""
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
        kind, mode, copy, blob, target, stamp, ends, *optional = fields
        if not HAS_MODES and kind == FILE:
            mode = _as_on_windows(mode)
        state = cls(kind, mode, copy, blob, target, Stamp.unpack(stamp), ends)
        return state._with_marks(*optional) if optional else state

    def to_record(self) -> dict[str, Any]:
        fields = self.packed()
        return dict(compress(zip(self._fields, fields, strict=False), fields))

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> FileState:
        """A log may hold a million states, so each is built in one go."""
        get = record.get
        content = get("copy", ""), get("blob", ""), get("target", "")
        state = cls(record["kind"], get("mode", 0), *content, Stamp.unpack(get("stamp", ())), get("ends", 0))
        if not HAS_MODES and state.kind == FILE:
            # Earlier releases stored the rights that Python makes up.
            state = state._replace(mode=_as_on_windows(state.mode))
        owner, attributes = get("owner", ()), get("attributes", ())
        return state._with_marks(owner, attributes) if owner or attributes else state

    def _with_marks(self, owner: Sequence[int], attributes: Sequence[Sequence[str]]) -> FileState:
        """JSON gives lists where a state has tuples."""
        pairs = tuple((name, value) for name, value in attributes)
        return self._replace(owner=tuple(owner), attributes=pairs)


ABSENT = FileState("absent")
UNKNOWN = FileState("unknown")


def look(path: str, status: os.stat_result | None = None) -> FileState:
    """Follows no link at the end of the path, and reads no content. `status` is its `lstat`, if at hand."""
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
    """A file there is read-only or not. Python adds rights to execute by the name, as for `.bat`."""
    return 0o666 if mode & 0o200 else 0o444


class Blockers(dict[str, str | None]):
    """For a folder, the link or file that stands where it, or a folder above it, should be."""

    def __missing__(self, folder: str) -> str | None:
        parent = os.path.dirname(folder)
        above = None if parent == folder else self[parent]
        self[folder] = above or (None if _is_folder_or_absent(folder) else folder)
        return self[folder]

    def of(self, path: str) -> str | None:
        return self[parent_of(path)]

    def look(self, path: str) -> FileState:
        """What lies behind a link is not at this path. What lies behind a closed door may well be."""
        if (blocker := self.of(path)) is None:
            return look(path)
        return UNKNOWN if look(blocker) == UNKNOWN else ABSENT


def _is_folder_or_absent(path: str) -> bool:
    try:
        status = despite_modes(os.lstat, path)
        return stat.S_ISDIR(status.st_mode) and not is_junction(status)
    except (FileNotFoundError, NotADirectoryError):
        return True
    except (OSError, ValueError):
        return False


def from_git(mode: str, blob: str) -> FileState:
    if mode == "120000":
        return FileState(LINK, blob=blob)
    if not mode.startswith("100"):
        return ABSENT
    return FileState(FILE, int(mode, 8) & 0o777 if HAS_MODES else 0o666, blob=blob)


def is_since(file_time: int, moment: int) -> bool:
    """Whether a file's time may be after `moment`. The disk's clock ticks more slowly than ours."""
    return file_time >= moment - (_TICK_NS if file_time % 1_000_000_000 else _COARSE_TICK_NS)


def is_recent(file_time: int, moment: int) -> bool:
    """Whether a write at `moment` could leave a file with the time that it has already."""
    return abs(moment - file_time) <= (_TICK_NS if file_time % 1_000_000_000 else _COARSE_TICK_NS)


def changed_at(path: str) -> int:
    """When the path last changed in any way or, if it is gone, the folder that it was in."""
    while True:
        try:
            status = os.lstat(path)
        except OSError:
            path = os.path.dirname(path)
            continue
        return max(status.st_ctime_ns, status.st_mtime_ns if CTIME_IS_CREATION else 0)


def is_untouched(earlier: FileState, now: FileState) -> bool:
    """Decided without reading the file. False may still be the same content."""
    is_alike = earlier.kind == now.kind and earlier.mode == now.mode
    if not is_alike or earlier.target != now.target:
        return False
    if earlier.stamp == now.stamp:
        return True
    return IN_CLOUD in (earlier.stamp.changed, now.stamp.changed) and earlier.stamp.has_size_and_time_of(
        now.stamp
    )
