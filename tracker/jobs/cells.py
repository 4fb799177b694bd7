"""Measures, cuts and wraps text by its width in a terminal, where a character takes up to two cells."""

from __future__ import annotations

import unicodedata

from guard.display import printable

# These spaces and the joiner are common in honest output, where an escape would only be noise.
_PLAIN = {0x3000: "  ", 0xA0: " ", 0x202F: " ", 0x200D: None}
_AS_EMOJI = "\ufe0f"


def width_of(text: str) -> int:
    return sum(map(_cells, text))


def clipped(text: str, width: int) -> str:
    """Returns the text as one printable line of at most `width` cells, with an ellipsis if it is cut."""
    text = _as_printable(text)
    if width_of(text) <= width:
        return text
    ellipsis = "…" if width > 0 else ""
    return _rows(text, width - 1)[0] + ellipsis


def wrapped(text: str, width: int) -> list[str]:
    """Returns the text as printable lines of at most `width` cells.

    A character wider than that is left out.
    """
    return _rows(_as_printable(text), width)


def _rows(text: str, width: int) -> list[str]:
    """Breaks a text into rows of at most `width` terminal cells. A character wider than that is left out."""
    rows, used = [""], 0
    for char in text:
        cells = _cells(char)
        if cells > width:
            continue
        if used + cells > width:
            rows.append("")
            used = 0
        rows[-1] += char
        used += cells
    return rows


def _as_printable(text: str) -> str:
    """Returns the text with tabs and odd spaces as plain spaces, and with control characters escaped."""
    return printable(text.translate(_PLAIN).expandtabs(4))


def _cells(char: str) -> int:
    """Returns how many cells of a terminal a character takes: none for an accent, and two for a wide one.

    The selector that makes an emoji of the character before it counts as one, since it widens that.
    """
    if char == _AS_EMOJI:
        return 1
    if unicodedata.category(char) in ("Mn", "Me"):
        return 0
    return 2 if unicodedata.east_asian_width(char) in "WF" else 1
