"""Finds the brace expansions among the parts of a word."""

from __future__ import annotations

import re

from grammar.bash.nodes import BraceList, BraceRange, Literal, Part, Word
from grammar.node import between

_RANGE = r"(?:([-+]?\d{1,18})\.\.([-+]?\d{1,18})|([A-Za-z])\.\.([A-Za-z]))(?:\.\.([-+]?\d{1,18}))?"


def with_braces(parts: list[Part], depth: int) -> list[Part]:
    pieces: list[Part] = []
    # For each brace that is still open: where it and its commas are in `pieces`, and how deep its content is.
    opened: list[list[int]] = []
    heights: list[int] = []
    found = False
    for piece in _split(parts):
        text = piece.text if isinstance(piece, Literal) else ""
        pieces.append(piece)
        if text == "{":
            opened.append([len(pieces) - 1])
            heights.append(1)
        elif text == "," and opened:
            opened[-1].append(len(pieces) - 1)
        elif text == "}" and opened:
            marks, height = [*opened.pop(), len(pieces) - 1], heights.pop()
            expansion = _list(pieces, marks) if len(marks) > 2 else _range(pieces, marks[0])
            if expansion:
                piece.span[0].check_nesting(depth + height, piece.span[1])
                pieces[marks[0] :] = [expansion]
                found = True
            if heights:
                heights[-1] = max(heights[-1], height + bool(expansion))
    return _merge(pieces) if found else parts


def _split(parts: list[Part]) -> list[Part]:
    pieces: list[Part] = []
    for part in parts:
        if isinstance(part, Literal):
            source, start, end = part.span
            for match in re.finditer(r"[{,}]|[^{,}]+", part.text):
                span = source, start + match.start(), min(start + match.end(), end)
                pieces.append(Literal(span, match[0]))
        else:
            pieces.append(part)
    return pieces


def _list(pieces: list[Part], marks: list[int]) -> Part:
    alternatives = []
    for number, left in enumerate(marks[:-1]):
        right = marks[number + 1]
        source, _, start = pieces[left].span
        alternatives.append(Word((source, start, pieces[right].span[1]), _merge(pieces[left + 1 : right])))
    return BraceList(between(pieces[marks[0]], pieces[-1]), alternatives)


def _range(pieces: list[Part], left: int) -> Part | None:
    content = pieces[-2]
    match = len(pieces) - left == 3 and isinstance(content, Literal) and re.fullmatch(_RANGE, content.text)
    if not match:
        return None
    return BraceRange(
        between(pieces[left], pieces[-1]), match[1] or match[3], match[2] or match[4], match[5] or ""
    )


def _merge(pieces: list[Part]) -> list[Part]:
    from itertools import groupby

    merged: list[Part] = []
    for kind, group in groupby(pieces, type):
        run = list(group)
        if kind is Literal:
            text = "".join(piece.text for piece in run if isinstance(piece, Literal))
            run = [Literal(between(run[0], run[-1]), text)]
        merged += run
    return merged
