"""Text that is safe to show."""

from __future__ import annotations


def printable(text: str) -> str:
    """The text on one line, with an escape such as `\\x1b` for each character that a terminal would not show.

    Commands, paths and settings come from strangers. Raw, their control and bidi characters could
    redraw or reorder the very warning that quotes them.
    """
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)
