"""How much text, and how deeply nested, Ringfence agrees to read."""

from __future__ import annotations

import sys

from grammar.errors import LimitError

MAX_BYTES = 1024 * 1024
MAX_NESTING = 100
TOO_DEEP = f"more than {MAX_NESTING} levels of nesting"

_FRAMES_PER_LEVEL = 40


def check_size(text: str) -> None:
    if len(text) > MAX_BYTES // 4 and len(text.encode(errors="replace")) > MAX_BYTES:
        raise LimitError("more than 1 MiB of text")


def may_nest(depth: int) -> bool:
    """Whether `depth` is within the limit. Makes room on Python's stack for the levels that are."""
    if depth >= 10:
        sys.setrecursionlimit(max(sys.getrecursionlimit(), 1000 + MAX_NESTING * _FRAMES_PER_LEVEL))
    return depth <= MAX_NESTING


class Effort:
    """What one parse has used up, shared by the readers of all its pieces."""

    __slots__ = ("deepest", "rereads_left")

    def __init__(self, size: int) -> None:
        self.deepest = 0
        # In characters. Text with two readings, such as `((a) )`, is read again at each level around it.
        self.rereads_left = 2 * size + 100_000
