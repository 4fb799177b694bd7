"""This module finds the deleted files whose content git lacks, so that the store has the only copy."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress

from tracker.base.files import ABSENT, FILE, FileState
from tracker.checkpoints import LogEntry, log, open_copy
from tracker.git.commands import GitError
from tracker.git.folders import GitFolder
from tracker.git.objects import sizes_of
from tracker.git.repositories import Owners, git_folder_of

# A larger file is not read. It is seldom in git, and to name it needlessly does little harm.
_MAX_BYTES = 16 * 2**20


def deleted_in(entry: LogEntry) -> dict[str, FileState]:
    """Returns the last version of each file that the entry deleted, and did not just move.

    A file that has no copy is lost, which is another concern. What an undo, a restore or a rollback has
    removed does not count, since the user has agreed to that.
    """
    if entry.kind != log.TASK:
        return {}
    deleted = {
        path: change.before
        for path, change in entry.changes.items()
        if change.after == ABSENT and change.before.kind == FILE and change.before.copy
    }
    if not deleted:
        return {}
    present = {change.after.copy for change in entry.changes.values()}
    return {path: state for path, state in deleted.items() if state.copy not in present}


def copies_in_git(versions: Iterable[tuple[str, FileState]], fallback: str | None) -> set[str]:
    """Returns the names of the copies whose content git has. It asks each repository once.

    `fallback` is the work tree to ask about a file that is in none any more, as in a removed worktree.
    """
    owners = Owners()
    by_top: dict[str, dict[str, FileState]] = {}
    for path, state in versions:
        if top := owners.of(path) or fallback:
            by_top.setdefault(top, {})[state.copy] = state
    found: set[str] = set()
    for top, states in by_top.items():
        with suppress(GitError, OSError):
            found |= _held_by(GitFolder(git_folder_of(top)), states)
    return found


def _held_by(folder: GitFolder, states: Mapping[str, FileState]) -> set[str]:
    """Returns the names of those copies whose content the repository has, as a blob or in Git LFS."""
    # Git LFS names a content by its SHA-256, as the store does.
    large = os.path.join(folder.path, "lfs", "objects")
    held = {copy for copy in states if os.path.exists(os.path.join(large, copy[:2], copy[2:4], copy))}
    algorithm = folder.text("rev-parse", "--show-object-format")
    copy_of_blob = {}
    for copy, state in states.items():
        if copy not in held and state.size <= _MAX_BYTES:
            copy_of_blob.update(dict.fromkeys(_blob_ids(copy, algorithm), copy))
    return held | {copy_of_blob[blob] for blob in sizes_of(folder, copy_of_blob)}


def _blob_ids(copy: str, algorithm: str) -> list[str]:
    """Returns git's names for the content as it is, and with the line ends that git may have given it."""
    try:
        with open_copy(copy) as file:
            content = file.read(_MAX_BYTES + 1)
    except OSError:
        return []
    if len(content) > _MAX_BYTES:
        return []
    forms = {content, content.replace(b"\r\n", b"\n")}
    return [hashlib.new(algorithm, b"blob %d\0%b" % (len(form), form)).hexdigest() for form in forms]
