"""Cuts a line of source to fit the screen, and finds where a span lies in what is shown."""

from __future__ import annotations

import unicodedata
from typing import NamedTuple

from guard.display import printable

_TAB = "    "
_ELLIPSIS = "..."


class Excerpt(NamedTuple):
    """An excerpt is a piece of a line to show, with the `indent` and `length` of its marked part in terminal
    cells.
    """

    text: str
    indent: int
    length: int


def excerpt(line: str, start: int, end: int, width: int, encoding: str) -> Excerpt:
    """Returns at most `width` cells of `line` around the characters from `start` to `end`, with `...` where
    it is cut.
    """
    start = min(max(start, 0), len(line))
    # A line can be 1 MiB long and have thousands of findings, so only what could fit is looked at.
    first = max(0, start - width)
    before = [_shown(char, encoding) for char in line[first:start]]
    after = [_shown(char, encoding) for char in line[start : start + width]]

    room = width - 2 * len(_ELLIPSIS)
    kept_before = _fitting(before[::-1], max(room // 3, room - _cells("".join(after))))
    head = "".join(before[len(before) - kept_before :])
    kept_after = _fitting(after, room - _cells(head))
    marked = "".join(after[: min(kept_after, max(end - start, 1))])

    if kept_before < start:
        head = _ELLIPSIS + head
    tail = "".join(after[:kept_after]) + (_ELLIPSIS if start + kept_after < len(line) else "")
    return Excerpt(head + tail, _cells(head), max(_cells(marked), 1))


def _shown(char: str, encoding: str) -> str:
    """Returns a character as it is printed: a tab as spaces, and an escape for one that cannot be shown or
    encoded.
    """
    return _TAB if char == "\t" else printable(char).encode(encoding, "backslashreplace").decode(encoding)


def _fitting(pieces: list[str], room: int) -> int:
    """Returns how many of the first pieces fit into `room` terminal cells."""
    for count, piece in enumerate(pieces):
        room -= _cells(piece)
        if room < 0:
            return count
    return len(pieces)


def _cells(text: str) -> int:
    """Returns how many terminal cells the text is wide."""
    return len(text) if text.isascii() else sum(map(_cells_of_character, text))


def _cells_of_character(char: str) -> int:
    """Returns a character's width in a terminal: 0 for a combining mark, 2 for a wide one, and else 1."""
    if unicodedata.category(char) in ("Mn", "Me"):
        return 0
    return 2 if unicodedata.east_asian_width(char) in ("W", "F") else 1
