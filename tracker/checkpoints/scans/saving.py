"""Saves files in the order in which they would be missed, until the time is up."""

from __future__ import annotations

import os
import time
from collections.abc import Container

from tracker.base.files import FILE, FileState
from tracker.base.paths import is_within
from tracker.checkpoints.scans.coverage import Coverage
from tracker.checkpoints.store.copies import is_sound
from tracker.checkpoints.store.reading import ends_of
from tracker.checkpoints.store.saver import MIB, Saver

MAX_BASELINE_BYTES = 2048 * MIB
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
    held: int = 0,
) -> None:
    """Gives each of the `files` a copy, or checks the one it has. `held` are the baseline's bytes so far."""
    paths, deadline = [path for path, state in files.items() if state.kind == FILE], saver.deadline
    in_git: Container[str] = ()
    if len(paths) > _FEW_FILES or (len(paths) > 1 and sum(files[path].size for path in paths) > _FEW_BYTES):
        from tracker.git.tracked import clean_among

        in_git = clean_among(paths)

    def urgency(path: str) -> tuple[int, ...]:
        # Among small files, size says little: a note in the root matters more than one of many far below.
        size_class = (files[path].size >> 16).bit_length()
        is_outside = not is_within(path, coverage.root)
        return path in in_git, path not in at_stake, is_outside, size_class, path.count(os.sep)

    for path in sorted(paths, key=urgency):
        state = files[path]
        if not coverage.is_skipped(path):
            if state.copy and (time.monotonic() > deadline or is_sound(state.copy)):
                continue
            state, is_kept = state._replace(copy=""), coverage.is_kept(path)
            if (
                state.size > MIB
                and held + state.size > MAX_BASELINE_BYTES
                and not (is_kept or path in at_stake)
            ):
                saver.failures[path] = f"a project's copies take at most {MAX_BASELINE_BYTES // MIB} MiB"
            else:
                saver.deadline = deadline + _KEPT_SECONDS * is_kept
                state = saver.save(path, state, at_stake=path in at_stake, any_size=is_kept)
                held += state.size * bool(state.copy)
        if not (state.copy or state.ends or path in saver.late):
            state = state._replace(ends=ends_of(path, state.size))
        files[path] = state
    saver.deadline = deadline
