"""Finds a file's other names. No system call tells them, so it is a search, and a short one."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from stat import S_IRUSR

from tracker.base.modes import despite_modes
from tracker.base.paths import ancestors
from tracker.recorder.views import is_at

_SECONDS_FOR_ONE = 0.2
# For many in a row, it may take this much at first, and then a part of the time that passes.
_SECONDS_IN_HAND = 1.0
_PART_OF_THE_TIME = 0.1


class HardLinkSearch:
    """Searches for hard links, within a budget of time that all searches share and that slowly refills."""

    def __init__(self) -> None:
        self._seconds, self._counted_at = _SECONDS_IN_HAND, time.monotonic()

    def other_names(self, path: str, status: os.stat_result) -> list[str]:
        """Returns the other hard links to the file at `path`, as far as they are found in the time that is
        left.
        """
        began = time.monotonic()
        self._seconds = min(self._seconds + (began - self._counted_at) * _PART_OF_THE_TIME, _SECONDS_IN_HAND)
        found = list(_outwards(path, status, began + min(self._seconds, _SECONDS_FOR_ONE)))
        self._counted_at = time.monotonic()
        self._seconds -= self._counted_at - began
        return found


def _outwards(path: str, status: os.stat_result, deadline: float) -> Iterator[str]:
    """Yields the file's other hard links, searching its own folder first and then each folder above it.

    It stops at the deadline, or once it has found as many as the file's status says that it has.
    """
    missing = status.st_nlink - 1 if is_at(path, status) else status.st_nlink
    searched = ""
    for top in ancestors(path):
        pending = [top]
        for folder in pending:
            if not missing or time.monotonic() > deadline:
                return
            for entry in _entries_of(folder):
                if entry.is_dir(follow_symlinks=False) and entry.path != searched:
                    pending.append(entry.path)
                elif entry.inode() == status.st_ino and entry.path != path and is_at(entry.path, status):
                    missing -= 1
                    yield entry.path
        searched = top


def _entries_of(folder: str) -> list[os.DirEntry[str]]:
    """Returns the folder's entries, also where a mode of the user's own is in the way, or none if it is
    unreadable.
    """
    with suppress(OSError):
        return despite_modes(lambda path: list(os.scandir(path)), folder, S_IRUSR)
    return []
