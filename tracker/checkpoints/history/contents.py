"""Opens the two versions of a changed file, from the store, from git or from the disk."""

from __future__ import annotations

import io
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from hashlib import sha256
from itertools import islice
from typing import BinaryIO

from tracker.base.files import ABSENT, FILE, LINK, UNKNOWN, FileState, is_untouched, look
from tracker.checkpoints.store.blobs import with_copies
from tracker.checkpoints.store.changes import FileChange, identity_of
from tracker.checkpoints.store.copies import has, is_sound, open_copy
from tracker.checkpoints.store.reading import open_file
from tracker.checkpoints.store.saver import MIB

BINARY = "binary"
LONG_LINES = "its lines are too long"
MAX_TEXT_BYTES = 128 * MIB
TOO_LARGE = f"it is larger than {MAX_TEXT_BYTES // MIB} MiB"
NOT_SAVED = "its content was not saved"
NOT_KEPT = "its copy is missing from the store, or damaged"

# git looks this far for a NUL byte, to tell whether a file is binary.
_SNIFFED_BYTES = 8000
_LONGEST_LINE = 2 * MIB
_FETCHED_AT_ONCE = 200


class NoText(Exception):
    """A version cannot be shown as lines. The argument is one of the reasons above."""


def file_changes(
    changes: dict[str, FileChange], renames: Mapping[str, str] | None = None
) -> Iterator[tuple[str, FileChange]]:
    """Yields each path with its change, sorted by path, with the contents that git has copied into the store.

    A folder counts as no file, and what is in a git folder is left out. `renames` has the old path of each
    change that joins the two halves of a move.
    """
    renames = renames or {}
    paths = (path for path in sorted(changes) if not is_in_git_folder(path))
    while batch := list(islice(paths, _FETCHED_AT_ONCE)):
        moved = {path for path in batch if path in renames and is_only_moved(changes[path])}
        read = [path for path in batch if path not in moved]
        old = with_copies({renames.get(path, path): _as_file(changes[path].before) for path in read})
        new = with_copies({path: _as_file(changes[path].after) for path in read})
        for path in batch:
            if path in moved:
                yield path, changes[path]
            elif path in renames or old[path] != new[path]:
                yield path, changes[path]._replace(before=old[renames.get(path, path)], after=new[path])


def is_only_moved(change: FileChange) -> bool:
    """Tells whether the two halves of a move are known to have the same content."""
    old, new = change.before, change.after
    if old.copy and old.copy == new.copy:
        return True
    if old.kind == LINK and not (old.blob or new.blob):
        return old.target == new.target
    if old.blob and new.blob:
        return old.blob == new.blob
    return bool(old.stamp) and identity_of(old) == identity_of(new) and not (old.copy and new.copy)


def is_in_git_folder(path: str) -> bool:
    return ".git" in path.split(os.sep)


def why_missing(state: FileState) -> str:
    """Returns why a version cannot be had, or "" if the store or git should have it. It reads no content."""
    if state.copy:
        return "" if has(state.copy) else NOT_KEPT
    return "" if state.is_saved else NOT_SAVED


def open_text(path: str, state: FileState) -> BinaryIO:
    """Opens one version of a file as text: from its copy in the store, or else from the disk if it is
    unchanged.

    A link's text is its target, as in git, and an absent file's is empty. It raises NoText for a version that
    is binary, too large or not to be had.
    """
    if state == ABSENT or (state.kind == LINK and not state.blob):
        return io.BytesIO(os.fsencode(state.target))
    if state.size > MAX_TEXT_BYTES:
        raise NoText(TOO_LARGE)
    start = _start_of(state.copy)
    if start is not None and sha256(start).hexdigest() == state.copy:
        # Most copies are small, and to find one in a pack costs more than to read it.
        if b"\0" in start[:_SNIFFED_BYTES]:
            raise NoText(BINARY)
        return io.BytesIO(start)
    if start and len(start) == MIB and b"\0" in start[:_SNIFFED_BYTES]:
        # Each version of a database would otherwise be read through, only to learn that.
        raise NoText(BINARY)
    if state.copy and is_sound(state.copy):
        open_version: Callable[[], BinaryIO] = partial(open_copy, state.copy)
    elif state.kind == FILE and is_untouched(state, look(path)):
        open_version = partial(open_file, path)
    else:
        raise NoText(NOT_KEPT if state.is_saved else NOT_SAVED)
    try:
        with open_version() as file:
            if reason := _why_no_text(file):
                raise NoText(reason)
        return open_version()
    except OSError:
        raise NoText(NOT_SAVED) from None


def _start_of(name: str) -> bytes | None:
    """Returns the copy's first mebibyte, or None if it cannot be read."""
    if name:
        with suppress(OSError), open_copy(name) as copy:
            return copy.read(MIB)
    return None


def _why_no_text(file: BinaryIO) -> str:
    """Reads an open file, and returns why it cannot be shown as lines, or "" if it can."""
    if b"\0" in file.read(_SNIFFED_BYTES):
        return BINARY
    while len(chunk := file.read(_LONGEST_LINE)) == _LONGEST_LINE:
        if b"\n" not in chunk:
            return LONG_LINES
    return ""


def _as_file(state: FileState) -> FileState:
    """Returns the state of a file, of a link or of something unknown as it is, and ABSENT for any other
    kind.
    """
    return state if state.kind in (FILE, LINK) or state == UNKNOWN else ABSENT
