"""The pane that shows a diff, with a cursor on its hunks."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, ClassVar

from rich.segment import Segment
from rich.style import Style
from rich.text import Span, Text
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget
from textual.worker import get_current_worker

from tracker.review.screen.diff_document import (
    PIECE_LENGTH,
    PROSE,
    TITLE,
    DiffDocument,
    FileSection,
    PaneLine,
    Stop,
)
from tracker.review.screen.diff_pace import Cancelled, Pace
from tracker.review.screen.diff_rows import Layout, WrappedRow
from tracker.review.screen.diff_search import find_line, matches_in, pattern_for
from tracker.review.screen.diff_syntax import load_lexer
from tracker.review.screen.diff_view import View

if TYPE_CHECKING:
    from re import Pattern

    from pygments.lexer import Lexer

    from tracker.base.files import FileState
    from tracker.checkpoints import FileChange

# A file's marked blocks, or None if it is marked whole. An empty set is the same as no entry.
Mark = frozenset[int] | None
Marks = Mapping[str, Mark]

CURSOR = "▌"
# The cursor while another widget has the keys.
IDLE_CURSOR = "│"
MARKED = "x"
PARTLY_MARKED = "~"
TAKEN_BACK = "u"
READING = "Reading..."

_UNMARKED: Mark = frozenset()
_THUMB = "▐"
_WHEEL_ROWS = 3
_MARK_STYLE = Style(bold=True, reverse=True)
_TAKEN_BACK_STYLE = Style(bold=True, color="green")
_CURSOR_STYLE = Style(bold=True)
_DIM = Style(dim=True)
_READER, _SEARCHER, _LEXER_LOADER = "diff reader", "diff searcher", "lexer loader"


class DiffPane(Widget, can_focus=True):
    """The pane shows changes below a heading, or only text. All of it is wrapped, and none is markup.

    The cursor is on a file's title, on a hunk, or on one block of a split hunk. A title stands for the whole
    file, and so does any part of a file that cannot be taken back in parts. The pane reads in a thread and
    draws only the rows in view, so no call here waits for a file.
    """

    DEFAULT_CSS = "DiffPane { width: 1fr; height: 1fr; }"
    # A drag would select the gutter and the line numbers too.
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,j", "step_down", "Next hunk", show=False),
        Binding("up,k", "step_up", "Previous hunk", show=False),
        Binding("shift+down,J", "rows(1)", "One row down", show=False),
        Binding("shift+up,K", "rows(-1)", "One row up", show=False),
        Binding("pagedown,ctrl+f", "pages(1)", "Page down", show=False),
        Binding("pageup,ctrl+b", "pages(-1)", "Page up", show=False),
        Binding("ctrl+d", "pages(0.5)", "Half a page down", show=False),
        Binding("ctrl+u", "pages(-0.5)", "Half a page up", show=False),
        Binding("home,g", "home", "Start", show=False),
        Binding("end,G", "end", "End", show=False),
        Binding("right_square_bracket", "file(True)", "Next file", show=False),
        Binding("left_square_bracket", "file(False)", "Previous file", show=False),
        Binding("space", "mark", "Mark"),
        Binding("s", "split", "Split"),
        Binding("n", "match(True)", "Next match", show=False),
        Binding("N", "match(False)", "Previous match", show=False),
    ]

    class Marked(Message):
        """The user has marked or unmarked something among `changes`, as given to `show_changes`.

        `marks` has the new state of one file: its blocks, None for all of it, or an empty set for nothing.
        A renamed file has it under both paths, the new one first. The pane already shows it.
        """

        def __init__(self, changes: dict[str, FileChange], marks: dict[str, Mark]) -> None:
            super().__init__()
            self.changes = changes
            self.marks = marks

    class NotFound(Message):
        """A search has been through all that the pane holds, and has found nothing."""

        def __init__(self, text: str) -> None:
            super().__init__()
            self.text = text

    class Progressed(Message, bubble=False):
        """A thread has more to draw."""

    class Searched(Message, bubble=False):
        """A search has ended, at `line` if it found a match."""

        def __init__(self, view: View, pattern: Pattern[str], line: int | None) -> None:
            super().__init__()
            self.view = view
            self.pattern = pattern
            self.line = line

    def __init__(self, *, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id=id, classes=classes)
        self._changes: dict[str, FileChange] = {}
        # These are what the rows show. They lag behind while a newer state is read.
        self._shown_changes = self._changes
        self._root = ""
        self._heading: list[Text | str] = []
        self._marks: dict[str, Mark] = {}
        self._taken_back: Marks = {}
        self._search_text = ""
        self._lexers: dict[str, Lexer | None] = {}
        # Each selection has a document of its own, so a thread that is late writes where nobody looks.
        self._view = View(Layout(DiffDocument(), self._lexer_for))
        self._view.document.is_complete = True
        # It takes the place of the view once it has caught up, so that the rows do not jump meanwhile.
        self._next_view: View | None = None
        # A line of each stop that was marked before enough of its file had been read.
        self._waiting_marks: list[int] = []
        self._is_following_end = False
        self._places: list[WrappedRow] = []

    def show_changes(
        self,
        changes: dict[str, FileChange],
        root: str,
        marked: Marks,
        heading: Iterable[Text | str] = (),
        keep_place: bool = False,
    ) -> None:
        """Shows the heading, and below it the files' diffs, named from `root`. A rename needs both paths.

        The view starts at the top, unless the same is shown already. `keep_place` is for a newer state of
        the same task or step: the cursor then stays where it is in its file.
        """
        heading = list(heading)
        self.set_marks(marked)
        is_same = (changes, root, heading) == (self._changes, self._root, self._heading)
        self._changes, self._root, self._heading = changes, root, heading
        if is_same:
            return
        self.workers.cancel_group(self, _READER)
        view = View(Layout(DiffDocument(), self._lexer_for))
        _add_heading(view.layout, heading)
        view.document.is_complete = not changes
        if keep_place and changes:
            self._next_view = view
        else:
            self._replace_view(view, keep_place)
        if changes:
            self._start(_READER, partial(self._read, view.document, dict(changes), root))
            # With this head start, the first rows are seldom drawn before their colours are known.
            self._lexer_for(min(changes))

    def show_text(self, lines: Iterable[Text | str], keep_place: bool = False) -> None:
        """Shows only those lines. A `Text` keeps its styles."""
        self.show_changes({}, "", {}, lines, keep_place)

    def set_marks(self, marked: Marks) -> None:
        """Shows those marks in the gutter, and posts no message."""
        self._marks = dict(marked)
        self.refresh()

    def set_taken_back(self, taken_back: Marks) -> None:
        """Shows in the gutter which files and blocks have been taken back."""
        self._taken_back = taken_back
        self.refresh()

    def search(self, text: str) -> None:
        """Goes to the first match from the top of the view on. An empty text ends the search."""
        self._search_text = text
        layout = self._view.layout
        layout.pattern = pattern_for(text) if text else None
        layout.found_line = None
        layout.forget()
        self.refresh()
        self.search_next()

    def search_next(self) -> None:
        """Goes to the next line with a match, and from the last to the first."""
        self.action_match(is_forward=True)

    def search_previous(self) -> None:
        """Goes to the previous line with a match, and from the first to the last."""
        self.action_match(is_forward=False)

    @property
    def current_path(self) -> str | None:
        """Returns the path of the file that the cursor is in, or None if there is no file."""
        cursor = self._view.cursor
        section = self._view.document.section_at(cursor.start) if cursor else None
        return section.paths[0] if section else None

    @property
    def is_reading(self) -> bool:
        """Tells whether more lines are still to come."""
        return self._next_view is not None or not self._view.document.is_complete

    def _start(self, group: str, work: Callable[[], None]) -> None:
        """Runs `work` in a thread of that group."""
        # Without a description, Textual would make one of the work's arguments, however many they are.
        self.run_worker(work, group=group, description=group, thread=True)

    def _read(self, document: DiffDocument, changes: dict[str, FileChange], root: str) -> None:
        """Fills the document with the diffs of the changes, until it is done or cancelled.

        It runs in a thread.
        """
        # This brings in the store's code, which the first screen need not wait for.
        from tracker.review.screen.diff_reading import read_changes

        pace = Pace(get_current_worker().cancelled_event, lambda: self.post_message(self.Progressed()))
        with suppress(Cancelled):
            read_changes(document, changes, root, pace)
            self.post_message(self.Progressed())

    def _lexer_for(self, path: str) -> Lexer | None:
        """Returns the file's lexer, or None until a thread has loaded it.

        The lines are drawn plain meanwhile.
        """
        if path not in self._lexers:
            self._lexers[path] = None
            self._start(_LEXER_LOADER, partial(self._load_lexer, path))
        return self._lexers[path]

    def _load_lexer(self, path: str) -> None:
        if lexer := load_lexer(path):
            self._lexers[path] = lexer
            self.post_message(self.Progressed())

    def _replace_view(self, view: View, keep_place: bool) -> None:
        """Shows that view from now on. With `keep_place`, it starts where the present one is."""
        self.workers.cancel_group(self, _SEARCHER)
        view.layout.pattern = self._view.layout.pattern
        view.resize(self.size.width - 1, self.size.height)
        if keep_place:
            view.take_place_of(self._view)
        self._view, self._next_view = view, None
        self._shown_changes = self._changes
        self._waiting_marks = []
        self._is_following_end = False
        self.refresh()

    def on_diff_pane_progressed(self) -> None:
        """Draws what a thread has added, and carries out the marks and the jump to the end that waited for
        it.
        """
        waiting, self._waiting_marks = self._waiting_marks, []
        for index in waiting:
            self._toggle_mark(index)
        if self._next_view and self._next_view.has_caught_up_with(self._view):
            self._replace_view(self._next_view, keep_place=True)
        self._view.layout.forget()
        if self._is_following_end:
            self._view.go_to_end()
        self.refresh()

    def on_resize(self) -> None:
        self._view.resize(self.size.width - 1, self.size.height)

    def _steered(self) -> View:
        """Returns the view for the user to move, which ends any motion that is still under way."""
        self._is_following_end = False
        self.workers.cancel_group(self, _SEARCHER)
        self.refresh()
        return self._view

    def action_step_down(self) -> None:
        self._steered().step_down()

    def action_step_up(self) -> None:
        self._steered().step_up()

    def action_rows(self, rows: int) -> None:
        self._steered().scroll(rows)

    def action_pages(self, pages: float) -> None:
        self._steered().scroll(round(pages * max(self.size.height - 1, 2)))

    def action_home(self) -> None:
        self._steered().go_home()

    def action_end(self) -> None:
        self._steered().go_to_end()
        self._is_following_end = not self._view.document.is_complete

    def action_file(self, is_forward: bool) -> None:
        self._steered().go_to_file(is_forward)

    def action_split(self) -> None:
        self._steered().toggle_split()

    def action_mark(self) -> None:
        view = self._steered()
        if cursor := view.cursor:
            if not view.shows(cursor):
                view.go_to(cursor.start)
            self._toggle_mark(cursor.start)

    def action_match(self, is_forward: bool) -> None:
        """Starts to look for the next or the previous match, from the last one if that is in view."""
        view = self._steered()
        pattern, found = view.layout.pattern, view.layout.found_line
        if pattern is None:
            return
        start = view.top.line
        if found is not None and view.shows(Stop(found, found + 1)):
            start = found + (1 if is_forward else -1)
        self._start(_SEARCHER, partial(self._find, view, pattern, start, is_forward))

    def _find(self, view: View, pattern: Pattern[str], start: int, is_forward: bool) -> None:
        """Searches the view's document from the line `start`, and posts the outcome. It runs in a thread."""
        with suppress(Cancelled):
            pace = Pace(get_current_worker().cancelled_event)
            line = find_line(view.document, pattern, start, is_forward, pace)
            self.post_message(self.Searched(view, pattern, line))

    def on_diff_pane_searched(self, message: Searched) -> None:
        """Goes to the line that a search has found, unless the view or the pattern has changed since."""
        view = self._view
        if message.view is not view or message.pattern != view.layout.pattern:
            return
        if message.line is None:
            self.post_message(self.NotFound(self._search_text))
            return
        view.layout.found_line = message.line
        view.layout.forget()
        offset, _ = matches_in(view.document, message.line, message.pattern)[0]
        view.show_place(view.layout.place_of(message.line, offset))
        self.refresh()

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        event.stop()
        self.action_rows(_WHEEL_ROWS)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        event.stop()
        self.action_rows(-_WHEEL_ROWS)

    def on_click(self, event: events.Click) -> None:
        """A click moves the cursor. Left of the text it also marks, and in the last column it scrolls."""
        offset = event.get_content_offset(self)
        if offset is None:
            return
        view = self._steered()
        places = view.places()
        if offset.x == self.size.width - 1 and self._thumb(places):
            view.scroll_to(WrappedRow((len(view.document) - 1) * offset.y // max(view.height - 1, 1)))
        elif offset.y < len(places):
            index = places[offset.y].line
            view.put_cursor(index)
            if offset.x < view.layout.margin_width(view.document[index]):
                self._toggle_mark(index)

    def _toggle_mark(self, index: int) -> None:
        """Marks or unmarks the file, hunk or block that has the line at `index`, and posts `Marked`."""
        document = self._view.document
        stop, section = self._view.stop_at(index), document.section_at(index)
        if stop is None or section is None:
            return
        if any(
            _versions_at(self._shown_changes, path) != _versions_at(self._changes, path)
            for path in section.paths
        ):
            # The file has changed again, and the numbers of these blocks would name other lines.
            self.app.bell()
            return
        mark = self._mark_of(section)
        if stop.start == section.start or section.is_indivisible:
            mark = _UNMARKED if mark is None else None
        elif not section.is_complete and (mark is None or stop.end == len(document)):
            # The blocks that this concerns are not all known yet.
            self._waiting_marks.append(index)
            return
        else:
            mark = _toggled(mark, frozenset(document.blocks_in(stop)), section)
        marks: dict[str, Mark] = dict.fromkeys(section.paths, mark)
        self._marks |= marks
        self.post_message(self.Marked(self._changes, marks))

    def _mark_of(self, section: FileSection) -> Mark:
        return self._marks.get(section.paths[0], _UNMARKED)

    def render_lines(self, crop: Region) -> list[Strip]:
        self._view.resize(self.size.width - 1, self.size.height)
        self._places = self._view.places()
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        view, places = self._view, self._places
        segments: list[Segment] = []
        if y < len(places):
            segments = [*self._gutter(places[y]), *view.layout.segments(places[y], self.app.console)]
        if y == min(len(places), view.height - 1) and not view.document.is_complete:
            is_at_end = not places or places[-1].line == len(view.document) - 1
            segments = [Segment(READING, _DIM)] if is_at_end else segments
        row = Strip(segments).adjust_cell_length(self.size.width - 1, Style())
        thumb = Segment(_THUMB if y in self._thumb(places) else " ", _DIM)
        return Strip([*row, thumb]).apply_style(self.rich_style)

    def _gutter(self, place: WrappedRow) -> list[Segment]:
        """Returns the two columns before a row: the cursor's bar, and the sign for marked or taken back."""
        document = self._view.document
        line, section, cursor = document[place.line], document.section_at(place.line), self._view.cursor
        if section is None:
            return []
        bar = " "
        if cursor and cursor.start <= place.line < cursor.end:
            bar = CURSOR if self.has_focus else IDLE_CURSOR
        mark = self._mark_of(section)
        taken_back = self._taken_back.get(section.paths[0], _UNMARKED)
        sign = Segment(" ", Style())
        if line.kind == TITLE and mark != _UNMARKED:
            sign = Segment(MARKED if mark is None else PARTLY_MARKED, _MARK_STYLE)
        elif _covers(mark, line):
            sign = Segment(MARKED, _MARK_STYLE)
        elif _covers(taken_back, line):
            sign = Segment(TAKEN_BACK, _TAKEN_BACK_STYLE)
        return [Segment(bar, _CURSOR_STYLE), sign]

    def _thumb(self, places: list[WrappedRow]) -> range:
        """Returns the rows of the scroll bar's thumb. It reaches an end only if the view does."""
        view, length = self._view, len(self._view.document)
        if not places:
            return range(0)
        is_at_start, is_at_end = places[0] == WrappedRow(0), places[-1] == view.layout.last_place(length - 1)
        if is_at_start and is_at_end:
            return range(0)
        lines_in_view = places[-1].line - places[0].line + 1
        size = max(min(view.height * lines_in_view // length, view.height - 2), 1)
        start = min(max(view.height * places[0].line // length, 1), view.height - size - 1)
        if is_at_start or is_at_end:
            start = 0 if is_at_start else view.height - size
        return range(start, start + size)


def _covers(mark: Mark, line: PaneLine) -> bool:
    """Tells whether the line is a changed one in the mark's blocks, or the title of a file marked whole."""
    if mark is None:
        return line.kind == TITLE or line.block is not None
    return line.block in mark


def _versions_at(changes: dict[str, FileChange], path: str) -> tuple[FileState, FileState] | None:
    """Returns the path's versions before and after its change, or None if it has no change."""
    change = changes.get(path)
    return (change.before, change.after) if change else None


def _toggled(mark: Mark, blocks: frozenset[int], section: FileSection) -> Mark:
    """Returns the file's mark with those blocks, or without them if it has them all already."""
    marked = frozenset(range(section.block_count)) if mark is None else mark
    if blocks <= marked:
        return marked - blocks
    marked |= blocks
    is_whole = section.is_complete and not section.has_remarks and len(marked) == section.block_count
    return None if is_whole else marked


def _add_heading(layout: Layout, heading: list[Text | str]) -> None:
    """Adds the heading's lines to the layout's document, with their styles, and long ones in pieces."""
    for text in heading:
        if isinstance(text, str):
            for line in text.split("\n"):
                layout.document.add(PaneLine(PROSE, line))
            continue
        for row in text.split(allow_blank=True):
            for piece in row.divide(range(PIECE_LENGTH, len(row), PIECE_LENGTH)):
                layout.prose_spans[len(layout.document)] = [Span(0, len(piece), piece.style), *piece.spans]
                layout.document.add(PaneLine(PROSE, piece.plain))
