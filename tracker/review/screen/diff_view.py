"""Which rows of a document are in view, and where the cursor is among them."""

from __future__ import annotations

from itertools import islice

from tracker.review.screen.diff_document import TITLE, Stop
from tracker.review.screen.diff_rows import Layout, WrappedRow

# How far one key scrolls through what is taller than the pane.
_STRIDE = 3


class View:
    """A view keeps its cursor on the screen: each of the two follows when the other moves."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.document = layout.document
        self.height = 1
        self.top = WrappedRow(0)
        # The first lines of the hunks whose blocks are stops of their own.
        self.split_hunks: set[int] = set()
        # A line of the cursor's stop, once the user has moved it.
        self._cursor_line: int | None = None

    @property
    def cursor(self) -> Stop | None:
        """Returns the stop that the cursor is on, or None if there is no file.

        It starts on the first file's first hunk, or on its title if that file is marked only whole.
        """
        if self._cursor_line is not None:
            return self.stop_at(self._cursor_line)
        if not self.document.sections:
            return None
        first = self.document.sections[0]
        title = self.stop_at(first.start)
        if title and first.block_count and not first.is_indivisible and title.end < len(self.document):
            return self.stop_at(title.end)
        return title

    def stop_at(self, index: int) -> Stop | None:
        """Returns the stop of that line."""
        return self.document.stop_at(index, self.split_hunks)

    def places(self) -> list[WrappedRow]:
        """Returns the rows that are in view."""
        return list(islice(self.layout.places_from(self.top), self.height))

    def shows(self, stop: Stop) -> bool:
        """Tells whether any of the stop is in view."""
        places = self.places()
        return bool(places) and places[0].line < stop.end and stop.start <= places[-1].line

    def resize(self, width: int, height: int) -> None:
        """Keeps the top line at the top."""
        if width != self.layout.width:
            self.layout.width = width
            self.layout.forget()
            self.top = WrappedRow(self.top.line)
        self.height = max(height, 1)
        if self.document.is_complete:
            self._set_top(self.top)

    def put_cursor(self, index: int) -> None:
        """Puts the cursor on the stop of that line, without scrolling."""
        if self.stop_at(index):
            self._cursor_line = index

    def step_down(self) -> None:
        """Goes to the next stop, once the end of this one has been in view."""
        cursor = self.cursor
        if cursor is None or self.places()[-1] < self.layout.last_place(cursor.end - 1):
            self._set_top(self.layout.moved(self.top, _STRIDE) if len(self.document) else self.top)
        elif cursor.end < len(self.document):
            self.go_to(cursor.end)

    def step_up(self) -> None:
        """Goes to the stop before, once the start of this one has been in view."""
        cursor = self.cursor
        previous = self.stop_at(cursor.start - 1) if cursor else None
        if cursor and previous and self.top <= WrappedRow(cursor.start):
            self._cursor_line = previous.start
            end = self.layout.last_place(previous.end - 1)
            # A tall stop is entered at its end, so that reading upwards skips nothing.
            self.top = min(self.top, max(WrappedRow(previous.start), self._top_that_ends_with(end)))
        elif len(self.document):
            self.top = self.layout.moved(self.top, -_STRIDE)

    def go_to(self, index: int) -> None:
        """Puts the cursor on the stop of that line, and shows as much of it as fits, from its start."""
        stop = self.stop_at(index)
        if stop is None:
            return
        self._cursor_line = index
        end = self.layout.last_place(stop.end - 1)
        top = min(WrappedRow(stop.start), max(self.top, self._top_that_ends_with(end)))
        is_below_title = stop.start > 0 and self.document[stop.start - 1].kind == TITLE
        if is_below_title and top == WrappedRow(stop.start) and self.top < top:
            top = self.layout.moved(top, -1)
        self.top = top

    def go_to_file(self, is_forward: bool) -> None:
        """Goes to the next title below or above the cursor, and scrolls it to the top."""
        cursor = self.cursor
        if cursor is None:
            return
        if is_forward:
            starts = (section.start for section in self.document.sections if section.start > cursor.start)
            start = next(starts, None)
        else:
            section = self.document.section_at(cursor.start - 1)
            start = section.start if section else None
        if start is not None:
            self._cursor_line = start
            self._set_top(WrappedRow(start))

    def show_place(self, place: WrappedRow) -> None:
        """Brings the row into view with some rows above it, and puts the cursor on it."""
        if place not in self.places():
            self._set_top(self.layout.moved(place, -(self.height // 3)))
        self.put_cursor(place.line)

    def scroll(self, rows: int) -> None:
        """Scrolls down, or up if negative."""
        if len(self.document):
            self.scroll_to(self.layout.moved(self.top, rows))

    def scroll_to(self, place: WrappedRow) -> None:
        """Puts the row at the top, as far as the document's end allows."""
        self._set_top(place)
        cursor, places = self.cursor, self.places()
        if cursor and not self.shows(cursor):
            self.put_cursor(places[0].line if cursor.start < places[0].line else places[-1].line)

    def go_home(self) -> None:
        """Goes to the start, with the cursor on the first title."""
        self.top = WrappedRow(0)
        if self.document.sections:
            self.put_cursor(self.document.sections[0].start)

    def go_to_end(self) -> None:
        """Goes to the last row that has been read."""
        if length := len(self.document):
            self._set_top(self.layout.last_place(length - 1))
            self.put_cursor(length - 1)

    def toggle_split(self) -> None:
        """Splits the hunk under the cursor into its blocks, or joins them again."""
        cursor = self.cursor
        hunk = self.document.part_at(cursor.start) if cursor else None
        if hunk is None:
            return
        self.split_hunks ^= {hunk.start}
        # A tall hunk is split where it is being read.
        self.put_cursor(min(max(hunk.start, self.top.line), hunk.end - 1))

    def has_caught_up_with(self, other: View) -> bool:
        """Tells whether enough has been read to show the rows that a view of an earlier state shows."""
        if self.document.is_complete:
            return True
        if not self.document.sections:
            return False
        last_line = other.top.line + other.height
        old, new = other.document.section_at(last_line), self.document.sections[-1]
        if old is None:
            return True
        # Files are read in the order of their paths.
        return (new.paths[0], len(self.document) - new.start) > (old.paths[0], last_line - old.start)

    def take_place_of(self, other: View) -> None:
        """Goes to where a view of an earlier state is: to the same files, and as far into them."""
        sections = {section.paths[0]: section for section in self.document.sections}

        def counterpart(index: int) -> int:
            old = other.document.section_at(index)
            if old and old.paths[0] in sections:
                index += sections[old.paths[0]].start - old.start
            return min(index, len(self.document) - 1)

        if not len(self.document):
            return
        self.split_hunks = set(map(counterpart, other.split_hunks))
        if other._cursor_line is not None:
            self.put_cursor(counterpart(other._cursor_line))
        line = counterpart(other.top.line)
        if other.top != WrappedRow(0):
            self.scroll_to(min(WrappedRow(line, other.top.row), self.layout.last_place(line)))

    def _set_top(self, place: WrappedRow) -> None:
        """Puts the row at the top, or an earlier one if the view would run past the document's end."""
        self.top = place
        if len(self.document) and len(self.places()) < self.height:
            self.top = self._top_that_ends_with(self.layout.last_place(len(self.document) - 1))

    def _top_that_ends_with(self, place: WrappedRow) -> WrappedRow:
        """Returns the row that is at the top when that one is at the bottom."""
        return self.layout.moved(place, 1 - self.height)
