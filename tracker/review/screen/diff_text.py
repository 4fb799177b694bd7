"""Turns raw text into rows that are safe to draw, and in which every character shows."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from rich.cells import cell_len, chop_cells
from rich.style import Style
from rich.text import Span, Text

from guard.display import printable

_TAB_WIDTH = 4
_ESCAPE_STYLE = Style(italic=True, underline=True)
# Python counts these fillers and variation selectors as printable, but they show as nothing and can hide
# code. The selector that emoji need is not among them.
_BLANKS = re.compile("[\u034f\u115f\u1160\u3164\uffa0\ufe00-\ufe0e\U000e0100-\U000e01ef]")
# The characters that stand for bytes which are not UTF-8.
_RAW_BYTES = range(0xDC80, 0xDD00)


def visible(raw: str, spans: Iterable[Span], changed: Sequence[tuple[int, int]] = ()) -> Text:
    """Returns the styled text with escapes for what a terminal would hide or obey, and spaces for tabs.

    A tab within a `changed` span starts with an arrow, to tell it from the spaces that it may replace.
    """
    if raw.isprintable() and not _BLANKS.search(raw):
        return Text(raw, spans=[span for span in spans if span.start < span.end], end="")
    forms: list[str] = []
    offsets = [0]
    escapes: list[Span] = []
    column = 0
    for at, char in enumerate(raw):
        if char == "\t":
            is_changed = any(start <= at < end for start, end in changed)
            form = ("→" if is_changed else " ").ljust(_TAB_WIDTH - column % _TAB_WIDTH)
        else:
            form = _form_of(char)
            if form != char:
                escapes.append(Span(at, at + 1, _ESCAPE_STYLE))
        forms.append(form)
        offsets.append(offsets[-1] + len(form))
        column += cell_len(form)
    moved = [
        Span(offsets[start], offsets[min(end, len(raw))], style)
        for start, end, style in (*spans, *escapes)
        if start < min(end, len(raw))
    ]
    return Text("".join(forms), spans=moved, end="")


def _form_of(char: str) -> str:
    """Returns the character, or an escape if it would not show or stands for a byte that is not UTF-8."""
    if ord(char) in _RAW_BYTES:
        return f"\\x{ord(char) & 0xFF:02x}"
    if _BLANKS.match(char):
        return char.encode("unicode_escape").decode()
    return printable(char)


def row_breaks(text: str, width: int) -> list[int]:
    """Returns the offset of each row but the first. A row ends after a space, if one is near its end."""
    breaks: list[int] = []
    start = 0
    while True:
        # Accents take no cell, so a row may have more characters than cells.
        rows = chop_cells(text[start : start + 4 * width], width)
        length = len(rows[0]) if rows and rows[0] else width
        if start + length >= len(text):
            return breaks
        space = text.rfind(" ", start + length // 2, start + length)
        start = space + 1 if space >= 0 else start + length
        breaks.append(start)
