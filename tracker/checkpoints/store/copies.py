"""The private store of file contents. Each is a plain copy, named by its SHA-256."""

from __future__ import annotations

import errno
import hashlib
import os
import time
from collections.abc import Iterator
from io import BufferedReader

from tracker.base.files import FILE, LINK, FileState, is_since, is_untouched, look
from tracker.base.storage import make_state_folder, state_folder

MIB = 1024 * 1024
MAX_FILE_BYTES = 100 * MIB
MAX_CALL_BYTES = 512 * MIB
MAX_STORE_BYTES = 4096 * MIB
SAVING_SECONDS = 5.0
_SPARE_DISK_BYTES = 256 * MIB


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

    `known` has earlier results, so that a file which is untouched since is not read again.
    """

    def __init__(
        self, known: dict[str, FileState] | None = None, *, at_any_cost: bool = False, durable: bool = False
    ) -> None:
        self.known = known or {}
        self.saved: dict[str, FileState] = {}
        self.failures: dict[str, str] = {}
        self.deadline = float("inf") if at_any_cost else time.monotonic() + SAVING_SECONDS
        self._at_any_cost = at_any_cost
        self._durable = durable
        self._read = 0
        self._added = 0
        self._used: int | None = None

    def __enter__(self) -> Saver:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            if self._added:
                with open(ledger_path(), "ab") as ledger:
                    ledger.write(b"%d\n" % self._added)
        except OSError:
            pass  # The next pruning counts again.

    def save(self, path: str, state: FileState | None = None, *, at_stake: bool = False) -> FileState:
        """The path's state, with a `copy` unless `failures` says why not.

        The last quarter of the store is kept for what is `at_stake`.
        """
        state = look(path) if state is None else state
        if state.kind != FILE:
            return state
        earlier = self.saved.get(path) or self.known.get(path)
        if earlier and earlier.copy and is_untouched(earlier, state) and renew(earlier.copy):
            self.saved[path] = earlier
            return earlier
        began = time.time_ns()
        try:
            if not self._at_any_cost:
                self._check_limits(state.stamp[0], at_stake)
            digest = self._copy(path, state.stamp[0])
        except OSError as error:
            self.failures[path] = error.strerror or str(error)
            return state
        size, modified, changed, inode = state.stamp
        # Another write within the same tick would leave the same stamp, so such a stamp must match nothing.
        stamp = size, modified, -1 if is_since(changed, began) else changed, inode
        self.saved[path] = state._replace(copy=digest, stamp=stamp)
        return self.saved[path]

    def _check_limits(self, size: int, at_stake: bool) -> None:
        if size > MAX_FILE_BYTES:
            raise OSError(f"it is larger than {MAX_FILE_BYTES // MIB} MiB")
        if self._read + size > MAX_CALL_BYTES:
            raise OSError(f"one call saves at most {MAX_CALL_BYTES // MIB} MiB")
        if time.monotonic() > self.deadline:
            raise OSError(f"saving took more than {SAVING_SECONDS:g} seconds")
        if self._used is None:
            self._used = used_bytes()
        if self._used + self._added + size > MAX_STORE_BYTES * (1 if at_stake else 0.75):
            raise OSError("the store is full")
        if size > MIB:
            from shutil import disk_usage

            if disk_usage(make_state_folder()).free < size + _SPARE_DISK_BYTES:
                raise OSError(errno.ENOSPC, "the disk is nearly full")

    def _copy(self, path: str, size: int) -> str:
        self._read += size
        with open_file(path) as source:
            digest = hashlib.file_digest(source, "sha256").hexdigest()
            if self._has(digest, source.tell()):
                return digest
            source.seek(0)
            draft = os.path.join(make_state_folder("checkpoints", "copies", "drafts"), os.urandom(8).hex())
            try:
                digest = write_copy(source, draft, durable=self._durable)
                make_state_folder("checkpoints", "copies", digest[:2])
                os.replace(draft, path_of(digest))
            except BaseException:
                if os.path.exists(draft):
                    os.unlink(draft)
                raise
        self._added += size
        return digest

    def _has(self, digest: str, size: int) -> bool:
        if self._at_any_cost:
            return is_sound(digest) and renew(digest)
        return renew(digest) and os.path.getsize(path_of(digest)) == size


def open_file(path: str) -> BufferedReader:
    """Neither follows a link nor waits on a pipe that has taken the file's place."""
    extra = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
    return open(path, "rb", opener=lambda name, flags: os.open(name, flags | extra))


def write_copy(source: BufferedReader, path: str, *, durable: bool = False) -> str:
    """Makes a new, private file. Returns the digest of what it wrote, even if the source was changing."""
    digest = hashlib.sha256()
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as target:
        for chunk in _chunks(source):
            digest.update(chunk)
            target.write(chunk)
        if durable:
            target.flush()
            os.fsync(target.fileno())
    return digest.hexdigest()


def digest_of(path: str) -> str:
    """Empty if the file cannot be read."""
    try:
        with open_file(path) as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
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
    return bool(state.copy) and state.mode == now.mode and digest_of(path) == state.copy


def _blob_hash(like: str, size: int) -> hashlib._Hash:
    return hashlib.new("sha1" if len(like) == 40 else "sha256", b"blob %d\0" % size, usedforsecurity=False)


def _chunks(file: BufferedReader) -> Iterator[bytes]:
    return iter(lambda: file.read(MIB), b"")
