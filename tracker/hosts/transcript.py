"""Reads a host's transcript, which is one JSON Lines file, a row at a time."""

from __future__ import annotations

import json
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, BinaryIO

from grammar.errors import RingfenceError

Row = dict[str, Any]

MAX_LINE_BYTES = 8 * 1024 * 1024
_OPENING_ROWS = 200


class TranscriptError(RingfenceError):
    """A whole file cannot be replayed. The message says why."""


class Transcript:
    """A Transcript reads one file, and counts the lines that it has to skip.

    `advance` is told the size of each piece that is read.
    """

    def __init__(self, path: str, advance: Callable[[int], object] = int) -> None:
        self.path = path
        self.damaged_lines = 0
        self.long_lines = 0
        self._advance = advance

    def rows(self, *marks: bytes) -> Iterator[Row]:
        """Yields the parsed rows whose text holds one of `marks`, and counts the damaged lines.

        Most of a transcript is output, which is not worth parsing.
        """
        with open(self.path, "rb", buffering=1 << 16) as file:
            for line in self._lines(file):
                if not (line.startswith(b"{") and line.endswith(b"}")):
                    self.damaged_lines += 1
                elif any(mark in line for mark in marks):
                    try:
                        row = json.loads(line.decode(errors="replace"))
                    except (ValueError, RecursionError):
                        self.damaged_lines += 1
                    else:
                        yield row

    def _lines(self, file: BinaryIO) -> Iterator[bytes]:
        """Yields the file's lines, stripped. It skips blank ones, and counts and skips overlong ones."""
        is_in_long_line = False
        while piece := file.readline(MAX_LINE_BYTES):
            self._advance(len(piece))
            is_cut = len(piece) == MAX_LINE_BYTES and not piece.endswith(b"\n")
            if not is_in_long_line:
                if is_cut:
                    self.long_lines += 1
                elif line := piece.removeprefix(BOM_UTF8).strip():
                    yield line
            is_in_long_line = is_cut


def opening_rows(path: str, mark: bytes = b"{") -> Iterator[Row]:
    """Returns a transcript's first rows that hold `mark`. They count towards neither progress nor damage."""
    return islice(Transcript(path).rows(mark), _OPENING_ROWS)
