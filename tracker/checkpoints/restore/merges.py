"""Takes one change out of a text file, and keeps what has changed in it since."""

from __future__ import annotations

import os
import shutil
import tempfile
from itertools import islice

from tracker.base.files import ABSENT, FILE, FOLDER, FileState, look
from tracker.base.paths import shown
from tracker.checkpoints.history.contents import BINARY, NoText, open_text
from tracker.checkpoints.store.blobs import with_copies
from tracker.checkpoints.store.changes import FileChange
from tracker.checkpoints.store.copies import scratch_folder
from tracker.checkpoints.store.saver import MIB, Saver
from tracker.git import commands as git

# Only so much is tried for the sake of a hint.
_MAX_TRIED = 20
_MAX_TRIED_BYTES = MIB


class _Conflict(Exception):
    """The argument says why the file cannot be merged."""


def with_merges(
    wanted: dict[str, FileState], later: dict[str, FileChange], root: str
) -> tuple[dict[str, FileState], list[str]]:
    """What is wanted once the files that changed `later` are merged, and an obstacle for each conflict."""
    wanted, conflicts = dict(wanted), []
    for path, change in sorted(later.items()):
        try:
            wanted[path] = _merged(path, change)
        except _Conflict as reason:
            del wanted[path]
            conflicts.append(f"{shown(path, root)}: {reason}")
    return wanted, conflicts


def can_merge(later: dict[str, FileChange]) -> bool:
    """Whether a merge would keep the later work in any of them."""
    for path, change in islice(later.items(), _MAX_TRIED):
        try:
            if look(path).size > _MAX_TRIED_BYTES or _merged(path, change).kind == FILE:
                return True
        except (_Conflict, git.GitError, OSError):
            continue
    return False


def _merged(path: str, change: FileChange) -> FileState:
    before, after = (with_copies({path: state})[path] for state in (change.before, change.after))
    now = look(path)
    if now.kind == FOLDER and before.kind in (FOLDER, ABSENT.kind):
        return now
    if not before.kind == after.kind == now.kind == FILE:
        since = "deleted" if now == ABSENT else "made again" if after == ABSENT else "changed"
        raise _Conflict(f"it was {change.action} then and {since} since, and the two conflict")
    with tempfile.TemporaryDirectory(dir=scratch_folder()) as folder, Saver(at_any_cost=True) as saver:
        for name, state in (("now", now), ("after", after), ("before", before)):
            try:
                with open_text(path, state) as text, open(os.path.join(folder, name), "wb") as file:
                    shutil.copyfileobj(text, file)
            except NoText as reason:
                why = "it is binary" if str(reason) == BINARY else reason
                raise _Conflict(f"it has changed since, and cannot be merged, as {why}") from None
        try:
            git.run(folder, "merge-file", "--quiet", "now", "after", "before", seconds=600)
        except git.Refusal:
            raise _Conflict(
                "the later changes conflict with this undo, in the same or adjacent lines"
            ) from None
        copy = saver.save(os.path.join(folder, "now")).copy
    return FileState(FILE, before.mode if now.mode == after.mode else now.mode, copy)
