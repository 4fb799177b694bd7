"""Reads a content by its name. It may be a plain file or packed, and may be packed meanwhile."""

from __future__ import annotations

import os
from hashlib import sha256
from typing import BinaryIO

from tracker.base.clones import clone
from tracker.base.removals import remove_file
from tracker.base.storage import create_private
from tracker.checkpoints.store.copies import layout, loose
from tracker.checkpoints.store.reading import chunks_of, digest_of, digest_of_stream

# Below this, a copy takes less time than a clone.
_CLONED_BYTES = 2**20


def open_copy(name: str) -> BinaryIO:
    """Opens the saved content of that name for reading. It raises OSError if there is no such copy.

    The content is not checked: `is_sound` does that.
    """
    if file := loose.open_loose(name):
        return file
    _require_packs(name)
    from tracker.checkpoints.store.copies import packed

    return packed.open_packed(name)


def is_loose(name: str) -> bool:
    """Tells whether the copy is a plain file, not yet packed, whose reading needs no index and no codec."""
    return loose.has(name)


def has(name: str) -> bool:
    """Tells whether there is such a copy, without reading it."""
    try:
        size_of(name)
    except OSError:
        return False
    return True


def size_of(name: str) -> int:
    """Returns the length of the content. It raises OSError if there is no such copy."""
    if file := loose.open_loose(name):
        with file:
            return os.fstat(file.fileno()).st_size
    _require_packs(name)
    from tracker.checkpoints.store.copies import packed

    return packed.find(name).size


def digest_of_copy(name: str) -> str:
    """Returns the content's SHA-256. That is the name itself, but for a file that was taken in unread."""
    if loose.is_digest(name):
        return name
    if file := loose.open_loose(name):
        with file:
            return digest_of_stream(file)
    _require_packs(name)
    from tracker.checkpoints.store.copies import packed

    return packed.digest_in(packed.find(name))


def is_sound(name: str) -> bool:
    """Reads the whole copy, and tells whether it still has the content that the name stands for."""
    if not loose.is_digest(name) and loose.has(name):
        return True  # There is nothing to compare it with.
    try:
        with open_copy(name) as copy:
            return digest_of_stream(copy) == digest_of_copy(name)
    except OSError:
        return False


def can_rely_on(name: str, deadline: float) -> bool:
    """Tells whether the copy is there and undamaged.

    What cannot be checked before the deadline counts as sound.
    """
    try:
        if file := loose.open_loose(name):
            with file:
                return not loose.is_digest(name) or digest_of_stream(file, deadline) == name
        _require_packs(name)
        from tracker.checkpoints.store.copies import packed

        return packed.is_intact(name, deadline)
    except TimeoutError:
        return True
    except OSError:
        return False


def write_out(name: str, path: str) -> None:
    """Writes the copy `name` to a new, private file at `path`.

    It raises DamagedCopy rather than leave a wrong one.
    """
    plain = loose.open_loose(name)
    with plain or open_copy(name) as source:
        if plain and os.fstat(plain.fileno()).st_size >= _CLONED_BYTES and clone(plain.fileno(), path):
            is_right = not loose.is_digest(name) or digest_of(path) == name
        else:
            is_right = _write_stream(source, path) == digest_of_copy(name)
    if not is_right:
        remove_file(path)
        raise layout.DamagedCopy(f"the copy {name} is damaged")


def shown_file(name: str) -> str:
    """Writes the content to the scratch folder, for a person to open, and returns that file's path."""
    path = os.path.join(layout.scratch_folder(), name)
    if digest_of(path) != name:
        layout.remove(path)
        write_out(name, path)
    return path


def _write_stream(source: BinaryIO, path: str) -> str:
    """Writes the stream to a new file, and returns its digest, or empty text if the source is a damaged copy.

    Long runs of zeros become holes, as a disk image has them.
    """
    digest = sha256()
    with create_private(path) as target:
        try:
            ends_in_hole = False
            for block in chunks_of(source):
                digest.update(block)
                ends_in_hole = len(block) >= _CLONED_BYTES and block == bytes(len(block))
                if ends_in_hole:
                    target.seek(len(block), os.SEEK_CUR)
                else:
                    target.write(block)
            if ends_in_hole:
                target.truncate()
        except layout.DamagedCopy:
            return ""
    return digest.hexdigest()


def _require_packs(name: str) -> None:
    """Raises FileNotFoundError if no pack can have that name, which spares the caller the packs' imports."""
    if not (name and os.path.isdir(layout.path_of(layout.PACKS))):
        raise FileNotFoundError(f"the store has no {name}")
