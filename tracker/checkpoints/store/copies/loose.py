"""A loose copy is a plain file, not yet packed: `copies/ab/cdef…`, or `clones/abcdef…` for a large one."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from typing import BinaryIO, NamedTuple

from tracker.base.clones import clone
from tracker.base.files import is_recent
from tracker.base.removals import rename
from tracker.base.storage import DraftFile
from tracker.checkpoints.store.copies import layout, room
from tracker.checkpoints.store.reading import digest_of, open_file

# A name that ends so is no digest. Its file was taken in without being read.
_UNREAD = "0" * 16
# A clone up to this size is read at once, which takes a hook a fraction of a second.
READ_AT_ONCE_BYTES = 128 * 2**20
_TICK_SECONDS = 0.025


class LooseFile(NamedTuple):
    """This is one content that lies in the store as a plain file, outside any pack."""

    name: str
    path: str
    # The room that it takes, if it shares no block.
    blocks: int
    is_clone: bool


def is_digest(name: str) -> bool:
    """Tells whether a copy's name is its SHA-256. It is not if the file was taken in without being read."""
    return not name.endswith(_UNREAD)


def name_without_reading(path: str) -> str:
    """Returns a name for the copy of this version of the file, made from its stamp. Any write changes it."""
    return _name_for(os.lstat(path))


def _name_for(status: os.stat_result) -> str:
    """Returns a hash of the file's identity, size and times, with the ending that marks it as no digest of
    content.
    """
    stamp = status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return sha256(ascii(stamp).encode()).hexdigest()[: -len(_UNREAD)] + _UNREAD


def open_loose(name: str) -> BinaryIO | None:
    """Opens the copy if it is a plain file or a clone, and returns None if it is packed or missing."""
    for path in (_plain_path(name), layout.path_of(layout.CLONES, name)):
        with suppress(FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return open_file(path)
    return None


def has(name: str) -> bool:
    """Tells whether the store has the content as a plain file or a clone. It does not look in packs."""
    return os.path.isfile(_plain_path(name)) or os.path.isfile(layout.path_of(layout.CLONES, name))


def has_bytes(name: str, content: bytes) -> bool:
    """Tells whether the plain copy of that name has exactly this content.

    A copy is read before it is relied on again, since it may have been damaged meanwhile.
    """
    with suppress(OSError), open_file(_plain_path(name)) as file:
        return file.read(len(content) + 1) == content
    return False


def put_bytes(name: str, content: bytes, *, durable: bool) -> None:
    """Stores the content as the plain copy of that name, whole or not at all."""
    with layout.new_draft() as draft:
        draft.write(content, durable=durable)
        put_draft(name, draft)


def put_draft(name: str, draft: DraftFile) -> None:
    """Moves a finished draft into place as the plain copy of that name, and makes its folder if need be."""
    # Upkeep removes a folder that it has emptied, and may do so just after this has made it.
    for _ in range(3):
        with suppress(FileNotFoundError):
            return draft.move_to(_plain_path(name))
        layout.made(layout.PLAIN, name[:2])
    return draft.move_to(_plain_path(name))


def put_clone(source: BinaryIO, deadline: float, *, durable: bool) -> str | None:
    """Clones the open file into the store, and returns the copy's name, or None if the file system cannot
    clone.

    The name is the content's digest. If the file is huge or the deadline has passed, it is made from the
    file's stamp instead, so that nothing is read.
    """
    status = os.fstat(source.fileno())
    is_in_haste = status.st_size > READ_AT_ONCE_BYTES or time.monotonic() > deadline
    if is_in_haste and is_recent(status.st_ctime_ns, time.time_ns()):
        # Within the same tick of the clock, another write could leave the stamp as it is.
        time.sleep(_TICK_SECONDS)
    with layout.new_draft() as draft:
        if not clone(source.fileno(), draft.path):
            return None
        if not is_in_haste:
            name = digest_of(draft.path)
        elif _name_for(os.fstat(source.fileno())) == _name_for(status):
            name = _name_for(status)
        else:
            name = name_without_reading(draft.path)
        if not name:
            raise layout.DamagedCopy("its clone cannot be read")
        if durable:
            with open(draft.path, "rb") as file:
                os.fsync(file.fileno())
        draft.move_to(os.path.join(layout.made(layout.CLONES), name))
    return name


def can_move_in(path: str) -> bool:
    """Tells whether the file itself can become a copy: it is on the store's disk, and has no other hard link.

    A file with a second name could still be written to through that.
    """
    status = os.lstat(path)
    return status.st_nlink == 1 and status.st_dev == os.stat(layout.made(layout.CLONES)).st_dev


def move_in(path: str, name: str) -> None:
    """Moves the file into the store as the copy `name`, which needs no room.

    That is from `name_without_reading`.
    """
    status, target = os.lstat(path), os.path.join(layout.made(layout.CLONES), name)
    rename(path, target)
    with suppress(PermissionError):
        os.chmod(target, 0o600)
    room.count_usage(layout.blocks_of(status), layout.blocks_of(status))


def listing() -> Iterator[LooseFile]:
    """Yields every plain copy and every clone in the store."""
    # A plain copy lies in a folder that is named after the first two characters of its name.
    folders = {(layout.PLAIN, start): start for start in layout.names_in(layout.PLAIN) if len(start) == 2}
    for folder, start in [*folders.items(), ((layout.CLONES,), "")]:
        for rest in layout.names_in(*folder):
            path = layout.path_of(*folder, rest)
            with suppress(FileNotFoundError):
                if layout.is_name(start + rest):
                    yield LooseFile(start + rest, path, layout.blocks_of(os.lstat(path)), is_clone=not start)


def remove_empty_folders() -> None:
    for start in layout.names_in(layout.PLAIN):
        if len(start) == 2:
            with suppress(OSError):
                os.rmdir(layout.path_of(layout.PLAIN, start))


def _plain_path(name: str) -> str:
    return layout.path_of(layout.PLAIN, name[:2], name[2:])
