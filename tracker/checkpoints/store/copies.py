"""The private store of file contents. Each is a plain copy, named by its SHA-256."""

from __future__ import annotations

import errno
import hashlib
import os
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from io import BufferedReader, BufferedWriter
from typing import Self
from zlib import crc32

from tracker.base.files import FILE, LINK, FileState, is_recent, is_untouched, look
from tracker.base.modes import despite_modes
from tracker.base.storage import make_state_folder, state_folder

MIB = 1024 * 1024
MAX_FILE_BYTES = 100 * MIB
MAX_STORE_BYTES = 4096 * MIB
SAVING_SECONDS = 5.0
_SPARE_DISK_BYTES = 256 * MIB
# Below this, a copy takes less time than a clone.
_SMALL_BYTES = 64 * 1024
_CHUNK_BYTES = 64 * 1024
_END_BYTES = 4096
_SQLITE_HEADER = b"SQLite format 3\0"
_LINUX_CLONE = 0x40049409


def copies_folder() -> str:
    return state_folder("checkpoints", "copies")


def path_of(digest: str) -> str:
    return os.path.join(copies_folder(), digest[:2], digest[2:])


def ledger_path() -> str:
    """A number of bytes on each line. Their sum is the store's size, and appending needs no lock."""
    return state_folder("checkpoints", "usage")


def used_bytes() -> int:
    try:
        with open(ledger_path(), "rb") as ledger:
            return sum(int(line) for line in ledger if line.strip().isdigit())
    except FileNotFoundError:
        return 0


def renew(digest: str) -> bool:
    """Starts the copy's retention again. False if there is no such copy."""
    try:
        os.utime(path_of(digest))
    except OSError:
        return False
    return True


class Saver:
    """Copies files into the store within one call's limits, or with `at_any_cost` beyond all limits.

    `failures` says why a file has no copy. Those that are `late` only lacked the time.
    """

    def __init__(self, *, at_any_cost: bool = False, durable: bool = False) -> None:
        self.failures: dict[str, str] = {}
        self.late: set[str] = set()
        self.deadline = float("inf") if at_any_cost else time.monotonic() + SAVING_SECONDS
        self._at_any_cost = at_any_cost
        self._durable = durable
        self._folder = copies_folder()
        self._added = 0
        self._used: int | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.count_up()

    def count_up(self) -> None:
        """Enters what it has added in the ledger. It will read the store's size anew."""
        try:
            if self._added:
                with open(ledger_path(), "ab") as ledger:
                    ledger.write(b"%d\n" % self._added)
        except OSError:
            pass  # The next pruning counts again.
        self._added, self._used = 0, None

    def save(
        self, path: str, state: FileState | None = None, *, at_stake: bool = False, any_size: bool = False
    ) -> FileState:
        """The path's state, with a `copy` unless `failures` says why not.

        The last quarter of the store is kept for small files, and for what is `at_stake`.
        """
        state = look(path) if state is None else state
        if state.kind != FILE:
            return state
        began = time.time_ns()
        try:
            if not self._at_any_cost:
                self._check_limits(state.size, at_stake, any_size)
            with content_of(path, state, self.deadline) as content:
                digest = self._copy(content, state.size)
        except TimeoutError:
            self.failures[path] = "saving took more than the few seconds that a call may wait"
            self.late.add(path)
            return state
        except OSError as error:
            self.failures[path] = error.strerror or str(error)
            return state
        stamp = state.stamp
        # A write during the copy, or one later in the same tick, must not pass for the saved version.
        times = (*stamp[1:3], *stamp[5:7])
        if any(is_recent(each, began) for each in times) or look(path).stamp != stamp:
            state = state.distrusted()
        return state._replace(copy=digest, ends=0)

    def _check_limits(self, size: int, at_stake: bool, any_size: bool) -> None:
        if not any_size:
            if size > MAX_FILE_BYTES:
                raise OSError(f"it is larger than {MAX_FILE_BYTES // MIB} MiB")
            if self._used is None:
                self._used = used_bytes()
            if self._used + self._added + size > MAX_STORE_BYTES * (1 if at_stake or size <= MIB else 0.75):
                raise OSError("the store is full")
        if size > MIB:
            from shutil import disk_usage

            if disk_usage(make_state_folder()).free < size + _SPARE_DISK_BYTES:
                raise OSError(errno.ENOSPC, "the disk is nearly full")
        if time.monotonic() > self.deadline:
            raise TimeoutError

    def _copy(self, path: str, size: int) -> str:
        with open_file(path) as source:
            digest = _digest(source, self.deadline)
            place = self._place_of(digest)
            # A copy is read before it is relied on again, since it may have been damaged meanwhile.
            if os.path.exists(place) and digest_of(place) == digest and renew(digest):
                return digest
            source.seek(0)
            draft = f"{self._folder}{os.sep}drafts{os.sep}{os.urandom(8).hex()}"
            _make_folder_for(draft)
            try:
                digest = write_copy(source, draft, durable=self._durable, deadline=self.deadline)
                _make_folder_for(place := self._place_of(digest))
                os.replace(draft, place)
            except BaseException:
                if os.path.exists(draft):
                    os.unlink(draft)
                raise
        self._added += size
        return digest

    def _place_of(self, digest: str) -> str:
        return f"{self._folder}{os.sep}{digest[:2]}{os.sep}{digest[2:]}"


def _make_folder_for(place: str) -> None:
    if not os.path.isdir(folder := place.rpartition(os.sep)[0]):
        make_state_folder("checkpoints", "copies", os.path.basename(folder))


def content_of(path: str, state: FileState, deadline: float = float("inf")) -> AbstractContextManager[str]:
    """The file to read for what the path holds. A database and its write-ahead log are one thing."""
    if state.has_wal and is_database(path):
        from tracker.checkpoints.store.databases import snapshot

        return snapshot(path, deadline)
    return nullcontext(path)


def is_database(path: str) -> bool:
    try:
        with open_file(path) as file:
            return file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER
    except OSError:
        return False


def ends_of(path: str, size: int) -> int:
    """A checksum of both ends of the file's first `size` bytes, which an append leaves as they are."""
    try:
        with open_file(path) as file:
            first = file.read(min(size, _END_BYTES))
            file.seek(max(size - _END_BYTES, 0))
            return crc32(first + file.read(min(size, _END_BYTES)), 1)
    except OSError:
        return 0


def open_file(path: str) -> BufferedReader:
    """Neither follows a link nor waits on a pipe that has taken the file's place."""
    extra = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
    handle = despite_modes(lambda each: os.open(each, os.O_RDONLY | extra), path, 0o400)
    return open(path, "rb", opener=lambda *_: handle)


def write_copy(
    source: BufferedReader, path: str, *, durable: bool = False, deadline: float = float("inf")
) -> str:
    """Makes a new, private file. Returns the digest of what it wrote, even if the source was changing."""
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as target:
        digest = digest_of(path) if _clone(source, target) else _digest(source, deadline, target)
        if durable:
            target.flush()
            os.fsync(target.fileno())
    return digest


def _clone(source: BufferedReader, target: BufferedWriter) -> bool:
    """Where the file system can, the two share their blocks until one of them is written."""
    if sys.platform != "linux" or os.fstat(source.fileno()).st_size < _SMALL_BYTES:
        return False
    import fcntl

    try:
        fcntl.ioctl(target, _LINUX_CLONE, source.fileno())
    except OSError:
        return False
    return True


def _digest(source: BufferedReader, deadline: float, target: BufferedWriter | None = None) -> str:
    digest = hashlib.sha256()
    for chunk in _chunks(source):
        digest.update(chunk)
        if target:
            target.write(chunk)
        if len(chunk) == _CHUNK_BYTES and time.monotonic() > deadline:
            raise TimeoutError
    return digest.hexdigest()


def digest_of(path: str) -> str:
    """Empty if the file cannot be read."""
    try:
        with open_file(path) as file:
            return _digest(file, float("inf"))
    except OSError:
        return ""


def is_sound(digest: str) -> bool:
    return digest_of(path_of(digest)) == digest


def is_blob(path: str, blob: str, *, or_with_lf: bool = False) -> bool:
    """Whether git would give the file that id, with no filter or else with its line ends converted."""
    try:
        with open_file(path) as file:
            digest = _blob_hash(blob, os.fstat(file.fileno()).st_size)
            for chunk in _chunks(file):
                digest.update(chunk)
            if or_with_lf and digest.hexdigest() != blob:
                file.seek(0)
                digest = _blob_hash(blob, len(content := file.read().replace(b"\r\n", b"\n")))
                digest.update(content)
    except OSError:
        return False
    return digest.hexdigest() == blob


def is_same(one: FileState, other: FileState) -> bool:
    """Whether two states are known to have the same content and mode."""
    if one.kind != other.kind:
        return False
    if other.blob and not one.blob:
        one, other = other, one
    if one.blob and not other.blob and not (one.stamp and is_untouched(one, other)):
        if one.kind == LINK:
            digest = _blob_hash(one.blob, len(target := os.fsencode(other.target)))
            digest.update(target)
            return digest.hexdigest() == one.blob
        # git knows only the owner's right to execute.
        is_same_mode = not (one.mode ^ other.mode) & (0o7777 if one.stamp else 0o100)
        return is_same_mode and bool(other.copy) and is_blob(path_of(other.copy), one.blob)
    if (one.copy and other.copy) or (one.blob and other.blob):
        return (one.copy, one.blob, one.mode) == (other.copy, other.blob, other.mode)
    return is_untouched(one, other)


def is_still(path: str, state: FileState) -> bool:
    """Whether the path is in that state now. It saves nothing."""
    now = look(path)
    if is_untouched(state, now):
        return True
    if state.kind != FILE or now.kind != FILE:
        return is_same(state, now)
    if state.blob and not state.copy:
        return not (state.mode ^ now.mode) & 0o100 and is_blob(path, state.blob)
    if not state.copy or state.mode != now.mode:
        return False
    try:
        with content_of(path, now) as content:
            return digest_of(content) == state.copy
    except OSError:
        return False


def _blob_hash(like: str, size: int) -> hashlib._Hash:
    return hashlib.new("sha1" if len(like) == 40 else "sha256", b"blob %d\0" % size, usedforsecurity=False)


def _chunks(file: BufferedReader) -> Iterator[bytes]:
    return iter(lambda: file.read(_CHUNK_BYTES), b"")
