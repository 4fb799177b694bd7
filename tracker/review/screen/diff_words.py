"""Finds the words in which a changed line differs from the line that it replaces, or that replaces it."""

from __future__ import annotations

import re
from itertools import accumulate

from tracker.review.screen.diff_document import ADDED, PIECE_LENGTH, REMOVED, DiffDocument

Span = tuple[int, int]

_WORD = re.compile(r"\w+| +|.", re.DOTALL)
# How many lines up and down a counterpart is looked for.
_REACH = 6
# Lines with less in common are two different lines, and nearly all of their words would stand out.
_LEAST_SIMILARITY = 0.5
# How many characters stay at either end of a stretch that is left out.
_KEPT_ENDS = 60


def changed_words(document: DiffDocument, index: int) -> list[Span]:
    """Returns the spans of the line's text that its counterpart does not have."""
    # The library is slow to load, and the first screen does not need it.
    from rapidfuzz.distance import Indel

    text = document[index].text

    def similarity(other: str) -> float:
        return Indel.normalized_similarity(text.strip(), other.strip())

    counterpart = max(_candidates(document, index), key=similarity, default=None)
    if counterpart is None or similarity(counterpart) < _LEAST_SIMILARITY:
        return []
    words = _WORD.findall(text)
    offsets = [0, *accumulate(map(len, words))]
    spans: list[Span] = []
    for edit in Indel.opcodes(words, _WORD.findall(counterpart)):
        if edit.tag == "equal" or edit.src_start == edit.src_end:
            continue
        start, end = offsets[edit.src_start], offsets[edit.src_end]
        if spans and not text[spans[-1][1] : start].strip():
            start = spans.pop()[0]
        spans.append((start, end))
    return spans


def without_shared_ends(old: str, new: str) -> tuple[str, str]:
    """Returns two very long lines with most of what both start and end with left out.

    One word that changed in a minified file would otherwise be lost among thousands of rows.
    """
    from rapidfuzz.distance import Postfix, Prefix

    head = Prefix.similarity(old, new)
    tail = Postfix.similarity(old[head:], new[head:])

    def shortened(text: str) -> str:
        end = len(text) - tail
        return _folded(text[:head]) + text[head:end] + _folded(text[end:])

    return shortened(old), shortened(new)


def _folded(text: str) -> str:
    """Returns a very long text with its middle replaced by a count. A shorter one stays as it is."""
    if len(text) <= PIECE_LENGTH:
        return text
    return f"{text[:_KEPT_ENDS]} [··· {len(text) - 2 * _KEPT_ENDS:,} unchanged ···] {text[-_KEPT_ENDS:]}"


def _candidates(document: DiffDocument, index: int) -> list[str]:
    """Returns the lines near the same place on the block's other side, the nearest first."""
    block = document.block_at(index)
    if block is None:
        return []
    removed, added = range(block.start, block.middle), range(block.middle, block.end)
    own, other, kind = (removed, added, ADDED) if index in removed else (added, removed, REMOVED)
    if document[index].kind == kind:
        return []
    place = index - own.start
    places = range(max(place - _REACH, 0), min(place + _REACH + 1, len(other)))
    lines = (document[other[at]] for at in sorted(places, key=lambda at: abs(at - place)))
    return [line.text for line in lines if line.kind == kind]
