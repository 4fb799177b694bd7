"""Says how much text, and how deeply nested, Ringfence agrees to read."""

from __future__ import annotations

import sys

from grammar.errors import LimitError

MAX_BYTES = 1024 * 1024
MAX_NESTING = 100
TOO_DEEP = f"more than {MAX_NESTING} levels of nesting"

_FRAMES_PER_LEVEL = 40


def check_size(text: str) -> None:
    """Raises a LimitError if the text takes more than 1 MiB in UTF-8."""
    # A character takes at most four bytes, so a short text need not be encoded.
    if len(text) > MAX_BYTES // 4 and len(text.encode(errors="replace")) > MAX_BYTES:
        raise LimitError("more than 1 MiB of text")


def may_nest(depth: int) -> bool:
    """Tells whether `depth` is within the limit of nesting.

    For deep text it also raises Python's recursion limit, so that all allowed levels fit.
    """
    if depth >= 10:
        sys.setrecursionlimit(max(sys.getrecursionlimit(), 1000 + MAX_NESTING * _FRAMES_PER_LEVEL))
    return depth <= MAX_NESTING


class Effort:
    """An effort counts what one parse has used up. The readers of all its pieces share it."""

    __slots__ = ("deepest", "rereads_left")

    def __init__(self, size: int) -> None:
        self.deepest = 0
        # This counts characters. Text with two readings, like `((a) )`, is reread at each level around it.
        self.rereads_left = 2 * size + 100_000
