"""This module lays out one file's diff so that any hunk of it, or any part of a hunk, can be shown again."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator
from typing import IO, NamedTuple

from tracker.checkpoints import patches

_PIECE_BYTES = 64 * 1024


class _LineBoundary(NamedTuple):
    """A line boundary lies between two lines of a diff.

    `offset` is its byte in the spool. `old` and `new` count the lines before it in each version of the file.
    """

    offset: int
    old: int
    new: int


class _Surroundings(NamedTuple):
    """A block's surroundings reach to the blocks on either side of it, or to the ends of its hunk."""

    start: _LineBoundary
    end: _LineBoundary


class HunkSheet:
    """A hunk sheet holds one file's diff, and can give any run of its blocks as a hunk.

    The lines wait in the file `spool`, since a diff may be larger than the memory that it should take.
    """

    def __init__(self, pieces: Iterable[patches.Piece], spool: IO[bytes]) -> None:
        self.header: list[patches.Piece] = []
        # The numbers of each hunk's blocks.
        self.hunks: list[range] = []
        self._spool = spool
        self._blocks: list[_Surroundings] = []
        self._boundary = self._after_block = _LineBoundary(0, 0, 0)
        self._is_in_block = False
        for kind, text in pieces:
            if kind == patches.HEADER:
                self.header.append((kind, text))
            elif kind == patches.RANGE:
                self._begin_hunk(text)
            else:
                spool.write(text)
                for line in io.BytesIO(text):
                    self._pass_line(line)
        self._end_surroundings()

    def pieces_of(self, blocks: range) -> Iterator[patches.Piece]:
        """Yields some blocks of one hunk as a hunk of their own."""
        start, end = self._blocks[blocks[0]].start, self._blocks[blocks[-1]].end
        yield patches.range_piece(range(start.old, end.old), range(start.new, end.new))
        self._spool.seek(start.offset)
        while (left := end.offset - self._spool.tell()) > 0:
            text = self._spool.read(min(left, _PIECE_BYTES))
            yield patches.LINES, text if text.endswith(b"\n") else text + self._spool.readline()

    def _begin_hunk(self, line: bytes) -> None:
        """Starts a new hunk, at the line numbers that its `@@` line gives."""
        self._end_surroundings()
        old, new = map(_lines_before, line.split()[1:3])
        self._boundary = self._after_block = _LineBoundary(self._boundary.offset, old, new)
        self._is_in_block = False
        self.hunks.append(range(len(self._blocks), len(self._blocks)))

    def _pass_line(self, line: bytes) -> None:
        """Moves past one line of a hunk, and notes whether a block of changed lines starts or ends there."""
        sign = line[:1]
        if sign in b"+-" and not self._is_in_block:
            self._end_surroundings()
            self._blocks.append(_Surroundings(self._after_block, self._boundary))
            self.hunks[-1] = range(self.hunks[-1].start, len(self._blocks))
            self._is_in_block = True
        elif sign == b" " and self._is_in_block:
            self._after_block, self._is_in_block = self._boundary, False
        offset, old, new = self._boundary
        if sign in b" -":
            old += 1
        if sign in b" +":
            new += 1
        self._boundary = _LineBoundary(offset + len(line), old, new)

    def _end_surroundings(self) -> None:
        """Lets the lines shown with the latest block reach up to here, if this hunk has a block yet."""
        if self.hunks and self.hunks[-1]:
            self._blocks[-1] = self._blocks[-1]._replace(end=self._boundary)


def _lines_before(word: bytes) -> int:
    """Returns how many lines come before a hunk's range such as `-3,7`.

    An empty range names the line before it.
    """
    first, _, count = word[1:].partition(b",")
    return int(first) if count == b"0" else int(first) - 1
