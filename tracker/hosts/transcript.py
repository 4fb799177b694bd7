"""A host's transcript: one JSON Lines file, read a row at a time."""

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
    """`advance` is told the size of each piece that is read."""

    def __init__(self, path: str, advance: Callable[[int], object] = int) -> None:
        self.path = path
        self.damaged_lines = 0
        self.long_lines = 0
        self._advance = advance

    def rows(self, *marks: bytes) -> Iterator[Row]:
        """The rows that hold one of `marks`. Most of a transcript is output, which is not worth parsing."""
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
        is_rest = False
        while piece := file.readline(MAX_LINE_BYTES):
            self._advance(len(piece))
            is_cut = len(piece) == MAX_LINE_BYTES and not piece.endswith(b"\n")
            if is_cut or is_rest:
                self.long_lines += not is_rest
            elif line := piece.removeprefix(BOM_UTF8).strip():
                yield line
            is_rest = is_cut


def opening_rows(path: str, mark: bytes = b"{") -> Iterator[Row]:
    """A look at the start of a file, which counts towards neither progress nor damage."""
    return islice(Transcript(path).rows(mark), _OPENING_ROWS)
