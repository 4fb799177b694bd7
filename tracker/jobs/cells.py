"""Measures, cuts and wraps text by its width in a terminal, where a character takes up to two cells."""

from __future__ import annotations

import unicodedata

from guard.display import printable

# Common in honest output, where an escape would only be noise.
_PLAIN = {0x3000: "  ", 0xA0: " ", 0x202F: " ", 0x200D: None}
_AS_EMOJI = "\ufe0f"


def width_of(text: str) -> int:
    return sum(map(_cells, text))


def clipped(text: str, width: int) -> str:
    """One printable line."""
    text = _shown(text)
    return text if width_of(text) <= width else _rows(text, width - 1)[0] + "…" * (width > 0)


def wrapped(text: str, width: int) -> list[str]:
    """Printable lines. A character that no line can hold is left out."""
    return _rows(_shown(text), width)


def _rows(text: str, width: int) -> list[str]:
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


def _shown(text: str) -> str:
    return printable(text.translate(_PLAIN).expandtabs(4))


def _cells(char: str) -> int:
    if char == _AS_EMOJI:
        return 1
    if unicodedata.category(char) in ("Mn", "Me"):
        return 0
    return 2 if unicodedata.east_asian_width(char) in "WF" else 1
