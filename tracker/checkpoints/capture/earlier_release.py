"""Finishes a call that release 0.1.0 began, which kept no baseline and left the clean files to git."""

from __future__ import annotations

from tracker.base.files import UNKNOWN, FileState, changed_at, is_since
from tracker.checkpoints.capture.authors import STATUS_SECONDS
from tracker.checkpoints.capture.watches import Watch
from tracker.git.commands import GitError
from tracker.git.status import status_of


def clean_files_changed(watch: Watch) -> dict[str, FileState]:
    """The earlier state of each."""
    found = {}
    for top, tree in watch.trees.items():
        try:
            dirty = status_of(top, [tree.scope], STATUS_SECONDS).dirty
        except GitError:
            continue
        for path, each in dirty.items():
            if is_since(changed_at(path), watch.started):
                found[path] = UNKNOWN if each.is_conflict else each.committed
    return found
