"""Searches a document, which may still be growing."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tracker.review.screen.diff_document import GAP, PIECE_LENGTH, DiffDocument
from tracker.review.screen.diff_pace import Pace

_WAIT_SECONDS = 0.05


def pattern_for(text: str) -> re.Pattern[str]:
    """Returns a pattern for the literal text. Case matters only if the text has a capital letter."""
    return re.compile(re.escape(text), re.IGNORECASE if text == text.lower() else re.NOFLAG)


def matches_in(document: DiffDocument, index: int, pattern: re.Pattern[str]) -> list[tuple[int, int]]:
    """Returns the spans of the matches that start in the line, even if they end in its next piece."""
    line = document[index]
    if line.kind == GAP:
        return []
    text, length = line.text, len(line.text)
    if length == PIECE_LENGTH and index + 1 < len(document) and document[index + 1].continues:
        text += document[index + 1].text
    matches = pattern.finditer(text)
    return [(match.start(), min(match.end(), length)) for match in matches if match.start() < length]


def find_line(
    document: DiffDocument, pattern: re.Pattern[str], start: int, is_forward: bool, pace: Pace
) -> int | None:
    """Returns the nearest line with a match from `start` on. The search goes on around the document's end."""
    indexes = _forward(document, start, pace) if is_forward else _backward(document, start, pace)
    for index in indexes:
        pace.step()
        if matches_in(document, index, pattern):
            return index
    return None


def _forward(document: DiffDocument, start: int, pace: Pace) -> Iterator[int]:
    """Yields each line's index from `start` to the end, and then from the top.

    It waits for lines that are still being read.
    """
    index = start
    while not document.is_complete:
        # The last line waits, since its next piece may be on its way.
        if index < len(document) - 1:
            yield index
            index += 1
        else:
            pace.rest(_WAIT_SECONDS)
    yield from range(index, len(document))
    yield from range(min(start, len(document)))


def _backward(document: DiffDocument, start: int, pace: Pace) -> Iterator[int]:
    """Yields each line's index from `start` up to the top, and then, once all has been read, from the end."""
    yield from range(min(start, len(document) - 1), -1, -1)
    while not document.is_complete:
        pace.rest(_WAIT_SECONDS)
    yield from range(len(document) - 1, start, -1)
