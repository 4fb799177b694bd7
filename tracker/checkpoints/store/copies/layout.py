"""Says where the parts of the store lie, and how a new file gets there whole or not at all."""

from __future__ import annotations

import os
from contextlib import suppress
from zlib import crc32

from tracker.base.removals import remove_file
from tracker.base.storage import DraftFile, make_state_folder, state_folder

PLAIN = "copies"
CLONES = "clones"
PACKS = "packs"
LEASES = "leases"
INDEX = "index.sqlite"
LEDGER = "usage"
SPARE = "spare"
FIGURES = "store.json"
SCRATCH = PLAIN, "drafts"

BLOCK_BYTES = 4096


class DamagedCopy(OSError):
    """A copy no longer has the content that its name stands for."""


def path_of(*names: str) -> str:
    """Returns the path that those names lead to from the store's top folder."""
    return state_folder("checkpoints", *names)


def made(*names: str) -> str:
    """Makes that folder of the store if it is missing, and returns its path."""
    return make_state_folder("checkpoints", *names)


def names_in(*names: str) -> list[str]:
    """Returns the names in that folder of the store, or none if there is no such folder."""
    try:
        return os.listdir(path_of(*names))
    except (FileNotFoundError, NotADirectoryError):
        return []


def is_name(text: str) -> bool:
    """Tells a content's name from a damaged one, and from another program's file such as `.DS_Store`."""
    return len(text) == 64 and not text.strip("0123456789abcdef")


def scratch_folder() -> str:
    """Makes and returns the private folder for drafts. Upkeep clears away what is left there."""
    return made(*SCRATCH)


def new_scratch_path() -> str:
    """Returns a free path in the scratch folder."""
    return f"{scratch_folder()}{os.sep}{os.urandom(8).hex()}"


def new_draft() -> DraftFile:
    """Returns a draft with a free name in the scratch folder. Its file does not exist yet."""
    return DraftFile(new_scratch_path())


def remove(path: str) -> None:
    """Removes the file, if it is there."""
    with suppress(FileNotFoundError):
        remove_file(path)


def in_blocks(size: int) -> int:
    """Returns the bytes that a new file of that size takes on disk: its size, rounded up to whole blocks."""
    return -(-size // BLOCK_BYTES) * BLOCK_BYTES


def blocks_of(status: os.stat_result) -> int:
    """Returns the bytes that the file takes on the disk. Windows does not tell, so there it is rounded up."""
    blocks: int | None = getattr(status, "st_blocks", None)
    return in_blocks(status.st_size) if blocks is None else blocks * 512


def packs_stamp(until: int) -> int:
    """Returns a number that changes when a pack from before that time is removed or written to.

    It is 0 if there is none. The time is in nanoseconds since the epoch.
    """
    stamp = 0
    for name in sorted(names_in(PACKS)):
        with suppress(FileNotFoundError):
            status = os.lstat(path_of(PACKS, name))
            if status.st_mtime_ns <= until:
                stamp = crc32(f"{name} {status.st_size} {status.st_mtime_ns}".encode(), stamp)
    return stamp
