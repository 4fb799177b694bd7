"""Saves files in the order in which they would be missed, until the time is up."""

from __future__ import annotations

import os
import time
from collections.abc import Collection, Container

from tracker.base.files import FILE, FileState
from tracker.base.paths import is_covered, is_within
from tracker.checkpoints.scans.coverage import Coverage
from tracker.checkpoints.store.copies import can_rely_on
from tracker.checkpoints.store.reading import ends_of
from tracker.checkpoints.store.saver import MIB, Saver

# What the user has said to keep may take this much longer. A hook has 25 seconds in all.
_KEPT_SECONDS = 12.0
# Up to here, copying everything is quicker than asking git what it has.
_FEW_FILES = 2000
_FEW_BYTES = 256 * MIB


def save_files(
    files: dict[str, FileState],
    coverage: Coverage,
    saver: Saver,
    at_stake: Container[str] = (),
    ignored: Collection[str] = (),
) -> None:
    """Gives each of the `files` a copy in the store, or checks the one it has, and updates its state in
    place.

    The most urgent come first, in case time runs out. Files that are `at_stake` are about to be destroyed.
    The folders that git has `ignored` are taken to hold data, which can wait.
    """
    paths = [path for path, state in files.items() if state.kind == FILE]
    deadline = saver.deadline
    in_git: Container[str] = ()
    if len(paths) > _FEW_FILES or (len(paths) > 1 and sum(files[path].size for path in paths) > _FEW_BYTES):
        from tracker.git.tracked import clean_among

        # git reads each file whose stamp is new, which would download those that are only in the cloud.
        if not any(files[path].is_in_cloud for path in paths):
            in_git = clean_among(paths)

    data = {path for path in paths if is_covered(path, ignored)} if ignored else set()

    def urgency(path: str) -> tuple[int, ...]:
        """Returns a key by which the files that would be missed most sort first."""
        # All files under 64 KiB are one class: a note in the root matters more than one of many far below.
        size_class = (files[path].size >> 16).bit_length()
        is_outside = not is_within(path, coverage.root)
        return path in in_git, path not in at_stake, is_outside, path in data, size_class, path.count(os.sep)

    for path in sorted(paths, key=urgency):
        state = files[path]
        if not coverage.is_skipped(path):
            if state.copy and _needs_no_saving(state, deadline):
                continue
            is_kept = coverage.is_kept(path)
            saver.deadline = deadline + (_KEPT_SECONDS if is_kept else 0)
            options = {"at_stake": path in at_stake, "any_size": is_kept, "is_data": path in data}
            saved = saver.save(path, state._replace(copy=""), **options)
            if state.copy and not saved.copy and can_rely_on(state.copy, deadline):
                del saver.failures[path]
                saver.late.discard(path)
                continue
            state = saved
        is_one_of_many = path in saver.late and state.size <= MIB
        if not (state.copy or state.ends or is_one_of_many):
            state = state._replace(ends=ends_of(path, state.size))
        files[path] = state
    saver.deadline = deadline


def _needs_no_saving(state: FileState, deadline: float) -> bool:
    """Tells whether a file can keep its copy: the time is up, or it is large and its copy is sound.

    A small file is simply saved again, which checks its copy and spares a hook the packs' imports.
    """
    return time.monotonic() > deadline or (state.size > MIB and can_rely_on(state.copy, deadline))
