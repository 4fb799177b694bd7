"""Gives restored files such times that make, cargo and their like rebuild what is stale.

These tools rebuild an output that is older than one of its sources. So there are three rules:

- A restored source gets a new time. What was built from the undone version may still be there, as in
  `target/`, and has to be older.
- A restored output gets back the time that it had. It may have been stale then, or its source may have been
  edited since.
- The new times are in the order of the earlier ones. So an output that was not recognised as one is as stale,
  or as fresh, beside the other restored files as it was.
"""

from __future__ import annotations

import os
import time
from collections.abc import Mapping
from contextlib import suppress

from tracker.base.files import FILE
from tracker.checkpoints.history.contents import is_in_git_folder
from tracker.checkpoints.restore.outputs import outputs_among
from tracker.checkpoints.store.changes import FileChange

_SECOND_NS = 1_000_000_000
# Every disk with a fine clock can tell two times apart that differ by this much.
_STEP_NS = 1000
# exFAT counts hundredths of a second, HFS+ and ext3 count seconds, and FAT counts every other one.
_COARSE_NS = 10_000_000
_LONGEST_TICK_SECONDS = 2.1
_POLL_SECONDS = 0.01
# Windows cannot be told to leave a link alone.
_FOLLOWS_LINKS = os.utime not in os.supports_follow_symlinks


def set_times(changes: Mapping[str, FileChange], root: str) -> None:
    """Sets the times of the files that were just written.

    Each change has the version that was replaced, and the restored one with the stamp that it was saved with.
    """
    restored = {
        path: change.after
        for path, change in changes.items()
        if change.after.kind == FILE and not is_in_git_folder(path)
    }
    outputs = outputs_among(restored, root)
    for path in outputs:
        if restored[path].stamp:
            _set_time(path, restored[path].stamp.modified)
    # A version from git or from a merge has no time. As an output it is the oldest, and else the newest.
    earlier = {path: -1.0 for path in outputs if not restored[path].stamp}
    for path, state in restored.items():
        if path not in outputs:
            earlier[path] = state.stamp.modified if state.stamp else float("inf")
    for on_one_disk in _by_disk(earlier):
        _renew_in_order(on_one_disk, changes)


def _by_disk(earlier: dict[str, float]) -> list[dict[str, float]]:
    """Splits the files, each with its earlier time, into one dict for each disk.

    Each disk has a clock of its own, which on a network may be ahead of ours or behind it.
    """
    disks: dict[int, dict[str, float]] = {}
    for path, modified in earlier.items():
        with suppress(OSError):
            disks.setdefault(os.lstat(path).st_dev, {})[path] = modified
    return list(disks.values())


def _renew_in_order(earlier: dict[str, float], changes: Mapping[str, FileChange]) -> None:
    """Gives files of one disk that disk's present time, in tiny steps that keep the order of their `earlier`
    times.

    It may first wait for the clock, so that no build tool takes a restored file for the one that it replaced.
    """
    probe = max(earlier, key=earlier.__getitem__)
    now = _disk_time(probe)
    if now is None:
        return
    is_coarse = now % _COARSE_NS == 0
    if is_coarse:
        # An output of this very tick would pass for fresh.
        now = _wait_for(probe, now + 1)
    if any(_would_pass_for_replaced(path, changes[path], now) for path in earlier):
        now = _wait_for(probe, (now // _SECOND_NS + 1) * _SECOND_NS)
    # A coarse clock would need a tick for each file, so there they all get the same time.
    step = 0 if is_coarse else _STEP_NS
    ranks = {modified: rank for rank, modified in enumerate(sorted(set(earlier.values())), 1)}
    for path, modified in earlier.items():
        _set_time(path, now + ranks[modified] * step)


def _would_pass_for_replaced(path: str, change: FileChange, now: int) -> bool:
    """Tells whether Python would take a restored source with the time `now` for the version that it replaced.

    Python takes a cached module for fresh while its source has the same size and the same second.
    """
    replaced = change.before
    if not path.endswith(".py") or not replaced.stamp:
        return False
    is_same_size = not change.after.stamp or change.after.size == replaced.size
    return is_same_size and replaced.stamp.modified // _SECOND_NS == now // _SECOND_NS


def _wait_for(probe: str, moment: int) -> int:
    """Waits until the disk's clock has reached the moment, or for one long tick. Returns the disk's time."""
    deadline = time.monotonic() + _LONGEST_TICK_SECONDS
    while (now := _disk_time(probe) or moment) < moment and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
    return now


def _disk_time(path: str) -> int | None:
    """Touches the file, and returns the time that the disk has given it."""
    try:
        os.utime(path, follow_symlinks=_FOLLOWS_LINKS)
        return os.lstat(path).st_mtime_ns
    except OSError:
        return None


def _set_time(path: str, modified: int) -> None:
    # Only the owner may choose a time. Another user's file keeps that of the write.
    with suppress(OSError):
        os.utime(path, ns=(modified, modified), follow_symlinks=_FOLLOWS_LINKS)
