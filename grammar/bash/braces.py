"""Finds the brace expansions among the parts of a word."""

from __future__ import annotations

import re
from itertools import groupby

from grammar.bash.nodes import BraceList, BraceRange, Literal, Part, Word
from grammar.limits import Effort
from grammar.node import between

_RANGE = r"(?a)(?:([-+]?\d{1,18})\.\.([-+]?\d{1,18})|([A-Za-z])\.\.([A-Za-z]))(?:\.\.([-+]?\d{1,18}))?"


class _Opening:
    """An opening is a `{` that is not closed yet."""

    __slots__ = ("marks", "height", "has_dots")

    def __init__(self, index: int) -> None:
        # Where the brace and its commas are among the pieces.
        self.marks = [index]
        # The levels of brace expansion inside it.
        self.height = 0
        self.has_dots = False


def with_braces(parts: list[Part], effort: Effort) -> list[Part]:
    """Returns a word's parts with each brace expansion, such as `{a,b}` or `{1..9}`, made into a node.

    `effort.deepest` is how deep the parts reach. It grows by the levels of the braces around them.
    """
    depth = effort.deepest
    pieces: list[Part] = []
    opened: list[_Opening] = []
    for piece in _split(parts):
        text = piece.text if isinstance(piece, Literal) else ""
        pieces.append(piece)
        if text == "{":
            opened.append(_Opening(len(pieces) - 1))
        elif not opened:
            continue
        elif text == ",":
            opened[-1].marks.append(len(pieces) - 1)
        elif ".." in text:
            opened[-1].has_dots = True
        elif text == "}":
            opening = opened.pop()
            expansion = _expansion(pieces, opening)
            if expansion:
                opening.height += 1
                effort.deepest = max(effort.deepest, depth + opening.height)
                piece.span[0].check_nesting(effort.deepest, piece.span[1])
                pieces[opening.marks[0] :] = [expansion]
            if opened:
                opened[-1].height = max(opened[-1].height, opening.height)
            elif not expansion and not opening.has_dots and _stays_open(pieces, opening.marks[0]):
                opened.append(opening)
    return merge_literals(pieces) if effort.deepest > depth else parts


def _expansion(pieces: list[Part], opening: _Opening) -> Part | None:
    """Returns the list or range for the braces that the last piece has closed, or None if they are text."""
    # To bash, `{../{a,b}}` is a list of one.
    if len(opening.marks) > 1 or (opening.has_dots and opening.height):
        return _list(pieces, [*opening.marks, len(pieces) - 1])
    return _range(pieces, opening.marks[0])


def _stays_open(pieces: list[Part], left: int) -> bool:
    """Tells whether the `{` at index `left` still waits for a `}`, though one has just come with no comma.

    Bash looks past such a `}`: `{a},b}` is `a}` and `b`. A leading `{}` is text.
    """
    return len(pieces) - left > 2 or (left > 0 and not isinstance(pieces[left - 1], BraceList | BraceRange))


def _split(parts: list[Part]) -> list[Part]:
    """Returns the parts with each unquoted `{`, `,` and `}` cut out as a piece of its own."""
    pieces: list[Part] = []
    for part in parts:
        if isinstance(part, Literal) and re.search("[{,}]", part.text):
            source, start, end = part.span
            for match in re.compile(r"[{,}]|[^{,}]+").finditer(source.text, start, end):
                if text := match[0].replace("\\\n", ""):
                    pieces.append(Literal((source, *match.span()), text))
        else:
            pieces.append(part)
    return pieces


def _list(pieces: list[Part], marks: list[int]) -> Part:
    """Returns the node for `{a,b}`. `marks` are the indexes of its braces and commas among the pieces."""
    alternatives = []
    for number, left in enumerate(marks[:-1]):
        right = marks[number + 1]
        source, _, start = pieces[left].span
        alternatives.append(
            Word((source, start, pieces[right].span[1]), merge_literals(pieces[left + 1 : right]))
        )
    return BraceList(between(pieces[marks[0]], pieces[-1]), alternatives)


def _range(pieces: list[Part], left: int) -> Part | None:
    """Returns the node for a range such as `{1..9}` from index `left` to the last piece, or None if it is
    none.
    """
    content = pieces[-2]
    match = len(pieces) - left == 3 and isinstance(content, Literal) and re.fullmatch(_RANGE, content.text)
    if not match:
        return None
    return BraceRange(
        between(pieces[left], pieces[-1]), match[1] or match[3], match[2] or match[4], match[5] or ""
    )


def merge_literals(pieces: list[Part]) -> list[Part]:
    """Returns the pieces with each run of unquoted text joined into one Literal."""

    merged: list[Part] = []
    for kind, group in groupby(pieces, type):
        run = list(group)
        if kind is Literal:
            text = "".join(piece.text for piece in run if isinstance(piece, Literal))
            run = [Literal(between(run[0], run[-1]), text)]
        merged += run
    return merged
