"""Reads a few of a baseline's copies, others each time. A store that was emptied or damaged is so noticed."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

from tracker.base.files import FileState
from tracker.checkpoints.store.copies import has, is_loose, is_sound, packs_stamp
from tracker.checkpoints.store.saver import MIB

_SAMPLED_FILES = 8
_Item = TypeVar("_Item")

# When the packs were last taken for sound, and their stamp then.
Checked = tuple[int, int]
NEVER_CHECKED: Checked = 0, 0


def spot_check(
    folders: list[str], states_in: Callable[[str], Iterable[FileState]], last: Checked
) -> Checked | None:
    """Checks the copies of a few files in `folders`, and returns None if one is missing or damaged.

    Otherwise it returns a time and the packs' stamp then, to pass as `last` next time. To look in packs costs
    a hook their imports, so packed copies are left out while the packs stay as they were.
    """
    moment, stamp = last
    skips_packed = bool(stamp) and packs_stamp(moment) == stamp
    bytes_left = MIB
    for state in islice(_saved_states(folders, states_in), _SAMPLED_FILES):
        if skips_packed and not is_loose(state.copy):
            continue
        bytes_left -= state.size
        is_good = is_sound(state.copy) if bytes_left > 0 else has(state.copy)
        if not is_good:
            return None
    now = time.time_ns()
    new_stamp = packs_stamp(now)
    return last if new_stamp == stamp else (now, new_stamp)


def _saved_states(folders: list[str], states_in: Callable[[str], Iterable[FileState]]) -> Iterator[FileState]:
    """Yields the states that have a copy. The clock picks where it starts, so each call gets others."""
    turn = time.monotonic_ns() // 1000
    for folder in _rotated(folders, turn):
        yield from _rotated([state for state in states_in(folder) if state.copy], turn)


def _rotated(items: list[_Item], turn: int) -> list[_Item]:
    start = turn % max(len(items), 1)
    return items[start:] + items[:start]
