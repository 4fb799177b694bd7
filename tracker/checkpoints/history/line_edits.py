"""Compares two texts line by line, a window at a time, so that memory does not grow with their size.

Where both fit in a window, the result has the fewest edits that are possible. Else it is right, and may be
longer.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import BinaryIO

from rapidfuzz.distance import Indel

KEPT = b" "
REMOVED = b"-"
ADDED = b"+"

WINDOW_LINES = 8192
_WINDOW_BYTES = 2 * 1024 * 1024
_READ_BYTES = 64 * 1024
# Lines such as `}` match by chance. Two windows with less than this share in common have lost each other.
_CHANCE_SHARE = 1 / 8

Edit = tuple[bytes, list[bytes]]


class _Window:
    """A window is the next lines of a file, up to a limit, which can be looked at before they are taken."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._lines: list[bytes] = []
        self.bytes_left = file.seek(0, os.SEEK_END)
        file.seek(0)

    def peek(self) -> list[bytes]:
        """Reads ahead until the window is full, and returns its lines without taking them."""
        size = sum(map(len, self._lines))
        while len(self._lines) < WINDOW_LINES and size < _WINDOW_BYTES:
            if not (more := self._file.readlines(_READ_BYTES)):
                break
            self._lines += more
            size += sum(map(len, more))
        return self._lines[:WINDOW_LINES]

    def take(self, count: int) -> list[bytes]:
        """Removes that many lines from the start of the window, and returns them."""
        taken = self._lines[:count]
        del self._lines[:count]
        self.bytes_left -= sum(map(len, taken))
        return taken

    def ends_with(self, lines: list[bytes]) -> bool:
        """Tells whether these lines, which `peek` has returned, are all that is left of the file."""
        return sum(map(len, lines)) >= self.bytes_left


def line_edits(before: BinaryIO, after: BinaryIO) -> Iterator[Edit]:
    """Yields the diff of two texts as runs of lines, each with the sign KEPT, REMOVED or ADDED. No run is
    empty.
    """
    old, new = _Window(before), _Window(after)
    while runs := _next_runs(old, new):
        for sign, count in runs:
            if count:
                if sign == KEPT:
                    new.take(count)
                yield sign, (new if sign == ADDED else old).take(count)


def _next_runs(old: _Window, new: _Window) -> list[tuple[bytes, int]]:
    """Compares the lines in the two windows, and returns the next runs of the diff as a sign and a length
    each.

    It takes no lines. The list is empty when both files are at their end.
    """
    old_lines, new_lines = old.peek(), new.peek()
    if not (old_lines and new_lines):
        return [(REMOVED, len(old_lines)), (ADDED, len(new_lines))] if old_lines or new_lines else []
    if same := _same_start(old_lines, new_lines):
        return [(KEPT, same)]
    blocks = _matching_blocks(old_lines, new_lines)
    is_last_window = old.ends_with(old_lines) and new.ends_with(new_lines)
    if (
        not is_last_window
        and sum(size for _, _, size in blocks) <= min(len(old_lines), len(new_lines)) * _CHANCE_SHARE
    ):
        # A long insertion or removal makes its side the longer one.
        sign, lines = (REMOVED, old_lines) if old.bytes_left >= new.bytes_left else (ADDED, new_lines)
        return [(sign, (len(lines) + 1) // 2)]
    runs: list[tuple[bytes, int]] = []
    at_old = at_new = 0
    for old_start, new_start, size in blocks:
        # What lies near the end of a window may match better with what comes after it.
        if (
            runs
            and not is_last_window
            and (not size or old_start > len(old_lines) / 2 or new_start > len(new_lines) / 2)
        ):
            break
        runs += [(REMOVED, old_start - at_old), (ADDED, new_start - at_new), (KEPT, size)]
        at_old, at_new = old_start + size, new_start + size
    return runs


def _same_start(old_lines: list[bytes], new_lines: list[bytes]) -> int:
    """Returns how many lines at the start of the two lists are the same."""
    shorter = min(len(old_lines), len(new_lines))
    if old_lines[:shorter] == new_lines[:shorter]:
        return shorter
    return next(index for index in range(shorter) if old_lines[index] != new_lines[index])


def _matching_blocks(old_lines: list[bytes], new_lines: list[bytes]) -> list[tuple[int, int, int]]:
    """Returns the stretches of lines that both lists have: the start in each list, and the length.

    The last stretch is empty, and stands at the two ends.
    """
    if set(old_lines).isdisjoint(new_lines):
        return [(len(old_lines), len(new_lines), 0)]
    # The library would take two lines with one hash for the same.
    numbers: dict[bytes, int] = {}
    first, second = (
        [numbers.setdefault(line, len(numbers)) for line in lines] for lines in (old_lines, new_lines)
    )
    return [(block.a, block.b, block.size) for block in Indel.editops(first, second).as_matching_blocks()]
