"""Holds text to parse, and works out positions in it."""

from __future__ import annotations

import re

from grammar.errors import LimitError, ParseError
from grammar.limits import TOO_DEEP, may_nest


class Source:
    """A source is text to parse: a whole command, or a piece of its `parent` that starts at `offset`.

    `removed` lists, in order, the places in the piece where one character of the parent was left out,
    such as the backslashes inside backquotes.
    """

    __slots__ = ("text", "parent", "offset", "removed", "_line_starts")

    def __init__(
        self, text: str, parent: Source | None = None, offset: int = 0, removed: tuple[int, ...] = ()
    ) -> None:
        self.text = text
        self.parent = parent
        self.offset = offset
        self.removed = removed
        self._line_starts: list[int] = []

    def piece(self, start: int, end: int) -> Source:
        """Returns a slice of this text as a source whose positions still lead back to the whole command."""
        return Source(self.text[start:end], self, start)

    def without(self, pattern: str) -> Source:
        """Returns this source less some text: what the last matching group holds in each match of `pattern`.

        The gaps are noted, so that positions still lead back to the whole command.
        """
        kept: list[str] = []
        removed: list[int] = []
        position = 0
        for match in re.finditer(pattern, self.text):
            if match.lastindex:
                start, end = match.span(match.lastindex)
                kept.append(self.text[position:start])
                removed += [start - len(removed)] * (end - start)
                position = end
        return Source("".join(kept) + self.text[position:], self, 0, tuple(removed)) if removed else self

    def absolute(self, position: int) -> int:
        """Returns the offset in the whole command of a position in this text."""
        source = self
        while source.parent is not None:
            position += source.offset + _count_up_to(source.removed, position - 1)
            source = source.parent
        return position

    def locate(self, position: int) -> tuple[int, int]:
        """Returns the line and column in the whole command, both from 1, of a position in this text."""
        offset = self.absolute(position)
        whole = self
        while whole.parent is not None:
            whole = whole.parent
        if not whole._line_starts:
            starts = [0]
            for line in whole.text.split("\n")[:-1]:
                starts.append(starts[-1] + len(line) + 1)
            whole._line_starts = starts
        number = _count_up_to(whole._line_starts, offset)
        return number, offset - whole._line_starts[number - 1] + 1

    def error(self, message: str, position: int) -> ParseError:
        """Returns a ParseError that points at a position in this text."""
        return ParseError(message, self.absolute(position), *self.locate(position))

    def check_nesting(self, depth: int, position: int) -> None:
        """Raises a LimitError that points at `position` if `depth` is past the limit of nesting."""
        if not may_nest(depth):
            raise LimitError(TOO_DEEP, self.absolute(position), *self.locate(position))


def _count_up_to(ordered: list[int] | tuple[int, ...], limit: int) -> int:
    """Returns how many numbers of a sorted sequence are at most `limit`."""
    if not ordered or ordered[-1] <= limit:
        return len(ordered)
    from bisect import bisect_right

    return bisect_right(ordered, limit)
