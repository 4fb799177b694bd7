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
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._lines: list[bytes] = []
        self.bytes_left = file.seek(0, os.SEEK_END)
        file.seek(0)

    def peek(self) -> list[bytes]:
        size = sum(map(len, self._lines))
        while len(self._lines) < WINDOW_LINES and size < _WINDOW_BYTES:
            if not (more := self._file.readlines(_READ_BYTES)):
                break
            self._lines += more
            size += sum(map(len, more))
        return self._lines[:WINDOW_LINES]

    def take(self, count: int) -> list[bytes]:
        taken = self._lines[:count]
        del self._lines[:count]
        self.bytes_left -= sum(map(len, taken))
        return taken

    def ends_with(self, lines: list[bytes]) -> bool:
        return sum(map(len, lines)) >= self.bytes_left


def line_edits(before: BinaryIO, after: BinaryIO) -> Iterator[Edit]:
    """Runs of lines, each KEPT, REMOVED or ADDED. No run is empty."""
    old, new = _Window(before), _Window(after)
    while runs := _next_runs(old, new):
        for sign, count in runs:
            if count:
                if sign == KEPT:
                    new.take(count)
                yield sign, (new if sign == ADDED else old).take(count)


def _next_runs(old: _Window, new: _Window) -> list[tuple[bytes, int]]:
    one, other = old.peek(), new.peek()
    if not (one and other):
        return [(REMOVED, len(one)), (ADDED, len(other))] if one or other else []
    if same := _same_start(one, other):
        return [(KEPT, same)]
    blocks = _matching_blocks(one, other)
    is_all = old.ends_with(one) and new.ends_with(other)
    if not is_all and sum(size for _, _, size in blocks) <= min(len(one), len(other)) * _CHANCE_SHARE:
        # A long insertion or removal makes its side the longer one.
        sign, lines = (REMOVED, one) if old.bytes_left >= new.bytes_left else (ADDED, other)
        return [(sign, (len(lines) + 1) // 2)]
    runs: list[tuple[bytes, int]] = []
    at_old = at_new = 0
    for old_start, new_start, size in blocks:
        # What lies near the end of a window may match better with what comes after it.
        if runs and not is_all and (not size or old_start > len(one) / 2 or new_start > len(other) / 2):
            break
        runs += [(REMOVED, old_start - at_old), (ADDED, new_start - at_new), (KEPT, size)]
        at_old, at_new = old_start + size, new_start + size
    return runs


def _same_start(one: list[bytes], other: list[bytes]) -> int:
    shorter = min(len(one), len(other))
    if one[:shorter] == other[:shorter]:
        return shorter
    return next(at for at in range(shorter) if one[at] != other[at])


def _matching_blocks(one: list[bytes], other: list[bytes]) -> list[tuple[int, int, int]]:
    """Where each starts on either side, and its length. The last is empty, and stands at the two ends."""
    if set(one).isdisjoint(other):
        return [(len(one), len(other), 0)]
    # The library would take two lines with one hash for the same.
    numbers: dict[bytes, int] = {}
    first, second = ([numbers.setdefault(line, len(numbers)) for line in lines] for lines in (one, other))
    return [(block.a, block.b, block.size) for block in Indel.editops(first, second).as_matching_blocks()]
