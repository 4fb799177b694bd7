"""The door to the store of file contents. Callers put and get a content by its SHA-256, the digest.

Only this module knows how a copy is kept: as a plain file, `copies/<two digits>/<the other digits>`.
No caller gets the path of a copy, and a stream that it gets may only be read from its start to its end.
"""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, NamedTuple, Self

from tracker.base.storage import make_state_folder, state_folder, write_atomically
from tracker.checkpoints.store.reading import digest_of, digest_of_stream, open_file
from tracker.checkpoints.store.writing import create_private, write_chunks, write_copy

_PLACE = "checkpoints", "copies"
_SCRATCH = "drafts"


class DamagedCopy(OSError):
    """A copy no longer has the content that its digest names."""


class Listed(NamedTuple):
    """One copy, as retention sees it."""

    digest: str
    # The room that it takes.
    size: int
    # When it was last put or renewed, in seconds since the epoch.
    renewed: float


class Batch:
    """Puts many contents, and enters the room that they take in the ledger once, at the end."""

    def __init__(self, *, durable: bool = False) -> None:
        # The bytes that the ledger does not have yet.
        self.added = 0
        self._durable = durable
        self._folder = state_folder(*_PLACE)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.count_up()

    def count_up(self) -> None:
        if self.added:
            count_usage(self.added)
        self.added = 0

    def put(self, source: BinaryIO, deadline: float = float("inf")) -> str:
        """Stores a seekable stream and returns its digest. Past the deadline it raises TimeoutError."""
        digest = digest_of_stream(source, deadline)
        if self._can_rely_on(digest):
            return digest
        source.seek(0)
        with self._draft() as draft:
            digest = write_copy(source, draft, durable=self._durable, deadline=deadline)
            self._take(draft, digest)
        return digest

    def put_chunks(self, chunks: Iterable[bytes]) -> str:
        """Stores a content that can be read only once. If the chunks end in an error, nothing is stored."""
        with self._draft() as draft:
            with create_private(draft) as file:
                digest = write_chunks(chunks, file)
            self._take(draft, digest)
        return digest

    def put_unchanging(self, path: str) -> str:
        """Stores a file that nobody will write to again. A hard link to it costs no room, however large."""
        with open_file(path) as source:
            digest = digest_of_stream(source)
            if self._can_rely_on(digest):
                return digest
            with suppress(OSError), self._draft() as draft:
                os.link(path, draft)
                self._take(draft, digest)
                renew(digest)
                return digest
            source.seek(0)
            return self.put(source)

    def _can_rely_on(self, digest: str) -> bool:
        """A copy is read before it is relied on again, since it may have been damaged meanwhile."""
        return os.path.exists(_place_in(self._folder, digest)) and is_sound(digest) and renew(digest)

    @contextmanager
    def _draft(self) -> Iterator[str]:
        """Yields a free name in the scratch folder, and leaves nothing there after an error."""
        folder = f"{self._folder}{os.sep}{_SCRATCH}"
        if not os.path.isdir(folder):
            scratch_folder()
        draft = f"{folder}{os.sep}{os.urandom(8).hex()}"
        try:
            yield draft
        except BaseException:
            with suppress(OSError):
                os.unlink(draft)
            raise

    def _take(self, draft: str, digest: str) -> None:
        size, place = os.path.getsize(draft), _place_in(self._folder, digest)
        try:
            os.replace(draft, place)
        except FileNotFoundError:
            make_state_folder(*_PLACE, digest[:2])
            os.replace(draft, place)
        self.added += size


def put(source: BinaryIO) -> str:
    """Stores one seekable stream, whatever its size, and returns its digest. A `Saver` minds the limits."""
    with Batch() as batch:
        return batch.put(source)


def open_copy(digest: str) -> BinaryIO:
    """Raises OSError if there is no such copy. The content is not checked: `is_sound` does that."""
    return open_file(_place_of(digest))


def has(digest: str) -> bool:
    """Tells whether there is such a copy, without reading it."""
    return os.path.isfile(_place_of(digest))


def is_sound(digest: str) -> bool:
    """Reads the whole copy, and tells whether it still has the content that the digest names."""
    return digest_of(_place_of(digest)) == digest


def size_of(digest: str) -> int:
    """Returns the length of the content. It raises OSError if there is no such copy."""
    return os.path.getsize(_place_of(digest))


def write_out(digest: str, path: str) -> None:
    """Makes a new, private file with the content. It raises DamagedCopy rather than leave a wrong one."""
    with open_copy(digest) as source:
        written = write_copy(source, path)
    if written != digest:
        os.unlink(path)
        raise DamagedCopy(f"the copy {digest} is damaged")


def renew(digest: str) -> bool:
    """Starts the copy's retention again. It returns False if there is no such copy."""
    try:
        os.utime(_place_of(digest))
    except OSError:
        return False
    return True


def scratch_folder() -> str:
    """Makes and returns the private folder for drafts. Retention clears away what is left there."""
    return make_state_folder(*_PLACE, _SCRATCH)


def clear_scratch(older_than: float) -> None:
    """Removes the drafts that have not been written to for that many seconds."""
    now = time.time()
    for folder, _, names in os.walk(state_folder(*_PLACE, _SCRATCH)):
        for name in names:
            path = os.path.join(folder, name)
            with suppress(OSError):
                if abs(now - os.lstat(path).st_mtime) >= older_than:
                    os.unlink(path)


def shown_file(digest: str) -> str:
    """Writes the content to the scratch folder, for a person to open, and returns that file's path."""
    path = os.path.join(scratch_folder(), digest)
    if digest_of(path) != digest:
        with suppress(FileNotFoundError):
            os.unlink(path)
        write_out(digest, path)
    return path


def listing() -> Iterator[Listed]:
    for folder, _, names in os.walk(state_folder(*_PLACE)):
        first_digits = os.path.basename(folder)
        if os.path.dirname(folder) != state_folder(*_PLACE) or first_digits == _SCRATCH:
            continue
        for name in names:
            with suppress(FileNotFoundError):
                status = os.stat(os.path.join(folder, name))
                yield Listed(first_digits + name, status.st_size, status.st_mtime)


def remove(copy: Listed) -> bool:
    """Removes the copy, unless a call has come to rely on it since it was listed. Returns whether it did."""
    with suppress(FileNotFoundError):
        os.unlink(state_folder(*_PLACE, _SCRATCH, copy.digest))
    try:
        if os.stat(_place_of(copy.digest)).st_mtime != copy.renewed:
            return False
        os.unlink(_place_of(copy.digest))
    except FileNotFoundError:
        return False
    return True


def used_bytes() -> int:
    try:
        with open(_ledger_path(), "rb") as ledger:
            return sum(int(line) for line in ledger if line.strip().isdigit())
    except FileNotFoundError:
        return 0


def count_usage(size: int) -> None:
    """Adds to the store's size. If that fails, the next pruning counts again."""
    with suppress(OSError), open(_ledger_path(), "ab") as ledger:
        ledger.write(b"%d\n" % size)


def reset_usage(size: int) -> None:
    write_atomically(_ledger_path(), b"%d\n" % size, durable=False)


def _ledger_path() -> str:
    """The ledger has a number of bytes on each line. Their sum is the size, and appending needs no lock."""
    return state_folder("checkpoints", "usage")


def _place_of(digest: str) -> str:
    return _place_in(state_folder(*_PLACE), digest)


def _place_in(folder: str, digest: str) -> str:
    return f"{folder}{os.sep}{digest[:2]}{os.sep}{digest[2:]}"
