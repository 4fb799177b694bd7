"""This module has the line of keys at the bottom, and the window that shows a text and waits for a key."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widget import Widget

from tracker.checkpoints import FileChange
from tracker.review.screen.diff_pane import DiffPane

ESCAPE = "escape"

_KEY_NAMES = {ESCAPE: "esc", "question_mark": "?", "slash": "/"}
_GAP = "  "


class KeyBar(Widget):
    """The bar names keys, each with what it does. A click on one presses it."""

    ALLOW_SELECT = False
    DEFAULT_CSS = "KeyBar { height: auto; padding: 0 1; }"

    def __init__(self, keys: Mapping[str, str]) -> None:
        super().__init__()
        self._keys = keys

    def set_keys(self, keys: Mapping[str, str]) -> None:
        self._keys = keys
        self.refresh(layout=True)

    def render(self) -> Text:
        items = []
        for key, meaning in self._keys.items():
            item = Text.assemble((_KEY_NAMES.get(key, key), "bold"), f" {meaning}")
            item.apply_meta({"key": key})
            items.append(item)
        return Text(_GAP).join(items)

    def on_click(self, event: events.Click) -> None:
        if key := event.style.meta.get("key"):
            self.app.simulate_key(key)


class Dialog(ModalScreen[str]):
    """A dialog shows a text, and maybe a diff below it. It ends with the key of an answer, or with ESCAPE."""

    DEFAULT_CSS = """
    Dialog { align: center middle; background: transparent; }
    Dialog > Vertical { width: 100%; max-width: 110; border: heavy ansi_default; background: ansi_default; }
    Dialog DiffPane { margin-left: 1; }
    Dialog KeyBar { border-top: solid ansi_default; }
    """

    def __init__(
        self,
        title: str,
        lines: Sequence[Text | str],
        answers: Mapping[str, str],
        changes: dict[str, FileChange] | None = None,
        root: str = "",
    ) -> None:
        super().__init__()
        self._title = title
        self._lines = lines
        self._answers = answers
        self._changes = changes or {}
        self._root = root

    def compose(self) -> ComposeResult:
        with Vertical() as window:
            window.border_title = self._title
            yield DiffPane()
            yield KeyBar(self._answers)

    def on_mount(self) -> None:
        self.query_one(DiffPane).show_changes(self._changes, self._root, {}, self._lines)
        self.on_resize()

    def on_resize(self) -> None:
        """Fits the window to a short text. The frame and the keys take four rows, and one is to spare."""
        width, height = self.app.size
        room = max(min(width, 110) - 8, 1)
        rows = sum(len(line) // room + 1 for line in self._lines) + 5
        window = self.query_one(Vertical)
        window.styles.height = height if self._changes else min(rows, height)
        window.border_subtitle = "j k scroll" if self._changes or rows > height else ""

    def on_key(self, event: events.Key) -> None:
        """Closes the dialog at the key of an answer. Any other key for leaving counts as ESCAPE."""
        is_leaving = event.key in (ESCAPE, "q", "ctrl+c")
        if self.is_active and (event.key in self._answers or is_leaving):
            event.stop()
            self.dismiss(event.key if event.key in self._answers else ESCAPE)

    def on_diff_pane_marked(self, message: DiffPane.Marked) -> None:
        """Clears a mark at once, since nothing can be marked in a dialog."""
        message.stop()
        self.query_one(DiffPane).set_marks({})
