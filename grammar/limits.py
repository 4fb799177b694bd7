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
    if depth == 10:
        sys.setrecursionlimit(max(sys.getrecursionlimit(), 1000 + MAX_NESTING * _FRAMES_PER_LEVEL))
    return depth <= MAX_NESTING
