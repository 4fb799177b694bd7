"""This module has the widget that shows the outline's rows.

It draws only those in view, however many there are.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import ClassVar

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from tracker.review.screen.labels import fold_column
from tracker.review.screen.outline import Key, TreeRow

CURSOR = ">"

_CURSOR_STYLE = Style(reverse=True, dim=False, color="default")
_IDLE_CURSOR_STYLE = Style(bold=True)


class ReviewTree(ScrollView, can_focus=True, inherit_bindings=False):
    """The review tree is a list of rows with a cursor.

    `draw` gives a row's line for a width, and `moved` hears when the user moves the cursor. Folding and
    marking are left to the app, since they may have to read a task.
    """

    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,j", "move(1)"),
        Binding("up,k", "move(-1)"),
        Binding("pagedown,ctrl+f", "pages(1)"),
        Binding("pageup,ctrl+b", "pages(-1)"),
        Binding("ctrl+d", "pages(0.5)"),
        Binding("ctrl+u", "pages(-0.5)"),
        Binding("home,g", "go(0)"),
        Binding("end,G", "go(-1)"),
        Binding("right_square_bracket", "project(1)"),
        Binding("left_square_bracket", "project(-1)"),
        Binding("right,l", "app.unfold"),
        Binding("left,h", "app.fold"),
        Binding("enter", "app.enter"),
        Binding("space", "app.mark"),
        Binding("n", "app.find(True)"),
        Binding("N", "app.find(False)"),
    ]

    def __init__(self, draw: Callable[[TreeRow, int], Text], moved: Callable[[], None]) -> None:
        super().__init__()
        self.rows: list[TreeRow] = []
        self.cursor = 0
        self._draw = draw
        self._moved = moved

    @property
    def row(self) -> TreeRow | None:
        return self.rows[self.cursor] if self.rows else None

    def set_rows(self, rows: list[TreeRow], wanted: Key | None = None) -> None:
        """Replaces the rows, and puts the cursor at `wanted`.

        By default it stays on its row, at the same height on the screen.
        """
        height = self.cursor - self.scroll_offset.y
        key = wanted or (self.row.key if self.row else ())
        indexes = {row.key: index for index, row in enumerate(rows)}
        # A row that has gone leaves the cursor to the one in its place.
        self.cursor = indexes.get(key, max(min(self.cursor, len(rows) - 1), 0))
        self.rows = rows
        self.virtual_size = Size(0, len(rows))
        if self.scroll_offset.y or self.cursor >= self.size.height > 0:
            self.scroll_to(y=self.cursor - height, animate=False, immediate=True, force=True)
        if wanted:
            self._show_cursor()
        self.refresh()

    def action_go(self, index: int) -> None:
        if self.rows:
            self.cursor = index % len(self.rows)
            self._show_cursor()
            self.refresh()
            self._moved()

    def action_move(self, rows: int) -> None:
        self.action_go(max(min(self.cursor + rows, len(self.rows) - 1), 0))

    def action_pages(self, pages: float) -> None:
        self.action_move(round(pages * max(self.size.height - 1, 2)))

    def action_project(self, direction: int) -> None:
        """Goes to the next row of the top level, or with a `direction` of -1 to the one before."""
        for index in range(self.cursor + direction, len(self.rows) if direction > 0 else -1, direction):
            if len(self.rows[index].key) == 1:
                self.action_go(index)
                return

    def _show_cursor(self) -> None:
        around = Region(0, max(self.cursor - 1, 0), 1, 3)
        self.scroll_to_region(around, animate=False, immediate=True, force=True)

    def on_resize(self) -> None:
        self._show_cursor()

    async def on_click(self, event: events.Click) -> None:
        """A click moves the cursor. At the left edge it also marks, and on the arrow it folds or unfolds."""
        offset = event.get_content_offset(self)
        if offset is None or offset.y + self.scroll_offset.y >= len(self.rows):
            return
        self.cursor = offset.y + self.scroll_offset.y
        row = self.rows[self.cursor]
        self.refresh()
        self._moved()
        is_on_arrow = row.is_open is not None and 0 <= offset.x - fold_column(row) <= 1
        if offset.x < 2:
            await self.run_action("app.mark")
        elif is_on_arrow or event.chain == 2:
            await self.run_action("app.fold" if row.is_open else "app.unfold")

    def render_line(self, y: int) -> Strip:
        index, width = y + self.scroll_offset.y, self.scrollable_content_region.width
        if index >= len(self.rows):
            return Strip.blank(width, self.rich_style)
        line = Text(CURSOR if index == self.cursor else " ") + self._draw(self.rows[index], width)
        segments = line.render(self.app.console)
        if index == self.cursor:
            style = _CURSOR_STYLE if self.has_focus else _IDLE_CURSOR_STYLE
            segments = Segment.apply_style(segments, post_style=style)
        return Strip(segments).adjust_cell_length(width, Style()).apply_style(self.rich_style)
