"""Lays a document's lines out as rows of a given width, only as they come into view."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from rich.text import Span, Text
from textual.cache import LRUCache

from tracker.review.screen.diff_document import (
    ADDED,
    GAP,
    KEPT,
    PROSE,
    REMARK,
    REMOVED,
    TITLE,
    DiffDocument,
    PaneLine,
)
from tracker.review.screen.diff_search import matches_in
from tracker.review.screen.diff_syntax import syntax_spans
from tracker.review.screen.diff_text import row_breaks, visible
from tracker.review.screen.diff_words import changed_words

if TYPE_CHECKING:
    from pygments.lexer import Lexer

_DIM = Style(dim=True)
_BOLD = Style(bold=True)
_STYLES = {
    KEPT: Style(),
    REMOVED: Style(color="red"),
    ADDED: Style(color="green"),
    PROSE: Style(),
    TITLE: _BOLD,
    REMARK: Style(italic=True),
    GAP: _DIM,
}
_CHANGED_WORD = Style(reverse=True, dim=False)
_MATCH = Style(bold=True, underline=True, dim=False)
_CURRENT_MATCH = _MATCH + Style(color="default", reverse=True)

# The cursor and the marks have a column each, before all rows but the heading's.
GUTTER_WIDTH = 2
_NUMBER_WIDTH = 4
_WIDTH_FOR_BOTH_NUMBERS = 90
_LEXED_AT_ONCE = 64
# Some lexers take far more than linear time for a long line.
_LONGEST_LEXED_LINE = 300
_CACHED_LINES = 512


class WrappedRow(NamedTuple):
    """A wrapped row is one row of the screen, named by its line and its number within that.

    It needs no count of the rows above it.
    """

    line: int
    row: int = 0


class Layout:
    """A layout knows the rows of any line, and how to walk from one row to another."""

    def __init__(self, document: DiffDocument, lexer_for: Callable[[str], Lexer | None]) -> None:
        self.document = document
        self.width = 80
        # The styles of the heading, by line.
        self.prose_spans: dict[int, list[Span]] = {}
        self.pattern: re.Pattern[str] | None = None
        self.found_line: int | None = None
        self._lexer_for = lexer_for
        self._rows: LRUCache[int, list[list[Segment]]] = LRUCache(_CACHED_LINES)
        self._breaks: LRUCache[int, list[int]] = LRUCache(_CACHED_LINES)
        self._syntax: LRUCache[range, list[list[Span]]] = LRUCache(_CACHED_LINES // 8)

    def forget(self) -> None:
        """Drops what was laid out, after a change to the width, the search or the document."""
        self._rows.clear()
        self._breaks.clear()

    def height_of(self, index: int) -> int:
        """Returns how many rows the line takes."""
        return len(self._breaks_of(index)) + 1

    def last_place(self, index: int) -> WrappedRow:
        """Returns the last row of the line."""
        return WrappedRow(index, self.height_of(index) - 1)

    def place_of(self, index: int, offset: int) -> WrappedRow:
        """Returns the row that has the character at that offset of the line's raw text."""
        before = visible(self.document[index].text[:offset], ())
        return WrappedRow(index, bisect_right(self._breaks_of(index), len(before)))

    def places_from(self, place: WrappedRow) -> Iterator[WrappedRow]:
        """Yields that row and each one below it."""
        first_row = place.row
        for index in range(place.line, len(self.document)):
            for row in range(first_row, self.height_of(index)):
                yield WrappedRow(index, row)
            first_row = 0

    def moved(self, place: WrappedRow, rows: int) -> WrappedRow:
        """Returns the place that many rows below, or above if negative, within the document."""
        index, row = place.line, place.row + rows
        while row < 0 and index > 0:
            index -= 1
            row += self.height_of(index)
        while row >= self.height_of(index) and index < len(self.document) - 1:
            row -= self.height_of(index)
            index += 1
        return WrappedRow(index, max(min(row, self.height_of(index) - 1), 0))

    def margin_width(self, line: PaneLine) -> int:
        """Returns the number of columns before the line's text."""
        if line.kind == PROSE:
            return 0
        return GUTTER_WIDTH + sum(len(segment.text) for segment in self._margin(line, is_first=True))

    def segments(self, place: WrappedRow, console: Console) -> list[Segment]:
        """Returns the row without its gutter. A title's rule runs past the edge."""
        rows = self._rows.get(place.line)
        if rows is None:
            line = self.document[place.line]
            texts = self._styled(place.line, line).divide(self._breaks_of(place.line))
            rows = self._rows[place.line] = [
                [*self._margin(line, is_first=row == 0 and not line.continues), *text.render(console)]
                for row, text in enumerate(texts)
            ]
            if line.kind == TITLE:
                rows[-1].append(Segment(" " + "─" * self.width, _DIM))
        return rows[place.row]

    def _breaks_of(self, index: int) -> list[int]:
        """Returns the offsets at which the line wraps at the present width."""
        breaks = self._breaks.get(index)
        if breaks is None:
            line = self.document[index]
            width = max(self.width - self.margin_width(line), 2)
            breaks = self._breaks[index] = row_breaks(visible(line.text, ()).plain, width)
        return breaks

    def _margin(self, line: PaneLine, is_first: bool) -> list[Segment]:
        """Returns the line's numbers and its sign. Each row of a wrapped line repeats the sign."""
        if line.kind == PROSE:
            return []
        if line.kind not in (KEPT, REMOVED, ADDED):
            return [Segment(" ", Style())]
        numbers = [line.old_number, line.new_number]
        if self.width < _WIDTH_FOR_BOTH_NUMBERS:
            numbers = [line.new_number or line.old_number]
        digits = max(len(str(max(numbers))), _NUMBER_WIDTH)
        text = " ".join(str(number if number and is_first else "").rjust(digits) for number in numbers)
        style = _STYLES[line.kind]
        return [
            Segment(text, _DIM if line.kind == KEPT else style),
            Segment(f" {line.kind} ", style + _BOLD),
        ]

    def _styled(self, index: int, line: PaneLine) -> Text:
        """Returns the line's text with its colour, its syntax, its changed words and its search matches."""
        style = _STYLES[line.kind]
        spans = [Span(0, len(line.text), style), *self.prose_spans.get(index, ())]
        # Removed lines stay plain red, so that they are never taken for code that is still there.
        if line.kind in (KEPT, ADDED):
            spans += self._syntax_of(index)
        words = changed_words(self.document, index) if line.kind in (REMOVED, ADDED) else []
        spans += [Span(start, end, style + _CHANGED_WORD) for start, end in words]
        if self.pattern:
            match_style = _CURRENT_MATCH if index == self.found_line else _MATCH
            spans += [Span(*span, match_style) for span in matches_in(self.document, index, self.pattern)]
        return visible(line.text, spans, words)

    def _syntax_of(self, index: int) -> list[Span]:
        """Returns the syntax styles of the line. It is lexed together with its neighbours in the hunk."""
        section, hunk = self.document.section_at(index), self.document.part_at(index)
        lexer = self._lexer_for(section.paths[0]) if section else None
        if lexer is None or hunk is None:
            return []
        start = index - (index - hunk.start) % _LEXED_AT_ONCE
        indexes = range(start, min(start + _LEXED_AT_ONCE, hunk.end))
        spans = self._syntax.get(indexes)
        if spans is None:
            texts = [_lexed_text(self.document[at]) for at in indexes]
            spans = self._syntax[indexes] = syntax_spans(lexer, texts)
        return spans[index - start]


def _lexed_text(line: PaneLine) -> str:
    """Returns what the lexer gets of the line: its text if it is in the new version and not too long, and
    else "".
    """
    is_lexed = line.kind in (KEPT, ADDED) and len(line.text) <= _LONGEST_LEXED_LINE and not line.continues
    return line.text if is_lexed else ""
