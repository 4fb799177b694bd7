"""Contents that are plain files, as yet unpacked: `copies/ab/cdef…`, and `clones/abcdef…` for large ones."""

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
    name: str
    path: str
    # The room that it takes, if it shares no block.
    blocks: int
    is_clone: bool


def is_digest(name: str) -> bool:
    return not name.endswith(_UNREAD)


def name_without_reading(path: str) -> str:
    """Returns a name for this version of the file. Any write gives the file another."""
    return _name_for(os.lstat(path))


def _name_for(status: os.stat_result) -> str:
    stamp = status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return sha256(ascii(stamp).encode()).hexdigest()[: -len(_UNREAD)] + _UNREAD


def open_loose(name: str) -> BinaryIO | None:
    for path in (_plain_path(name), layout.path_of(layout.CLONES, name)):
        with suppress(FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return open_file(path)
    return None


def has(name: str) -> bool:
    return os.path.isfile(_plain_path(name)) or os.path.isfile(layout.path_of(layout.CLONES, name))


def has_bytes(name: str, content: bytes) -> bool:
    """A copy is read before it is relied on again, since it may have been damaged meanwhile."""
    with suppress(OSError), open_file(_plain_path(name)) as file:
        return file.read(len(content) + 1) == content
    return False


def put_bytes(name: str, content: bytes, *, durable: bool) -> None:
    with layout.new_draft() as draft:
        draft.write(content, durable=durable)
        put_draft(name, draft)


def put_draft(name: str, draft: DraftFile) -> None:
    # Upkeep removes a folder that it has emptied, and may do so just after this has made it.
    for _ in range(3):
        with suppress(FileNotFoundError):
            return draft.move_to(_plain_path(name))
        layout.made(layout.PLAIN, name[:2])
    return draft.move_to(_plain_path(name))


def put_clone(source: BinaryIO, deadline: float, *, durable: bool) -> str | None:
    """Returns the name of the clone, or None if the file system cannot make one."""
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
    """A file with a second name could still be written to through that."""
    status = os.lstat(path)
    return status.st_nlink == 1 and status.st_dev == os.stat(layout.made(layout.CLONES)).st_dev


def move_in(path: str, name: str) -> None:
    """Takes the file itself for the copy, which needs no room. `name` is from `name_without_reading`."""
    status, target = os.lstat(path), os.path.join(layout.made(layout.CLONES), name)
    rename(path, target)
    with suppress(PermissionError):
        os.chmod(target, 0o600)
    room.count_usage(layout.blocks_of(status), layout.blocks_of(status))


def listing() -> Iterator[LooseFile]:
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
