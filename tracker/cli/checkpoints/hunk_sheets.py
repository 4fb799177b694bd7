"""One file's diff, laid out so that any hunk of it, or any part of a hunk, can be shown again."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator
from typing import IO, NamedTuple

from tracker.checkpoints import patches

_PIECE_BYTES = 64 * 1024


class _Place(NamedTuple):
    """A place is between two lines of the diff. `old` and `new` count the lines before it in each version."""

    offset: int
    old: int
    new: int


class _Surroundings(NamedTuple):
    """A block's surroundings reach to the blocks on either side of it, or to the ends of its hunk."""

    start: _Place
    end: _Place


class HunkSheet:
    """The lines wait in `spool`, since a diff may be larger than the memory that it should take."""

    def __init__(self, pieces: Iterable[patches.Piece], spool: IO[bytes]) -> None:
        self.header: list[patches.Piece] = []
        # The numbers of each hunk's blocks.
        self.hunks: list[range] = []
        self._spool = spool
        self._blocks: list[_Surroundings] = []
        self._place = self._after_block = _Place(0, 0, 0)
        self._is_in_block = False
        for kind, text in pieces:
            if kind == patches.HEADER:
                self.header.append((kind, text))
            elif kind == patches.RANGE:
                self._begin_hunk(text)
            else:
                spool.write(text)
                for line in io.BytesIO(text):
                    self._note(line)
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
        self._end_surroundings()
        old, new = map(_lines_before, line.split()[1:3])
        self._place = self._after_block = _Place(self._place.offset, old, new)
        self._is_in_block = False
        self.hunks.append(range(len(self._blocks), len(self._blocks)))

    def _note(self, line: bytes) -> None:
        sign = line[:1]
        if sign in b"+-" and not self._is_in_block:
            self._end_surroundings()
            self._blocks.append(_Surroundings(self._after_block, self._place))
            self.hunks[-1] = range(self.hunks[-1].start, len(self._blocks))
            self._is_in_block = True
        elif sign == b" " and self._is_in_block:
            self._after_block, self._is_in_block = self._place, False
        offset, old, new = self._place
        self._place = _Place(offset + len(line), old + (sign in b" -"), new + (sign in b" +"))

    def _end_surroundings(self) -> None:
        if self.hunks and self.hunks[-1]:
            self._blocks[-1] = self._blocks[-1]._replace(end=self._place)


def _lines_before(word: bytes) -> int:
    """Reads a word such as `-3,7`. A range with no lines names the line before it."""
    first, _, count = word[1:].partition(b",")
    return int(first) if count == b"0" else int(first) - 1
