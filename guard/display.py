"""Makes text safe to show, and short enough."""

from __future__ import annotations


def printable(text: str) -> str:
    """Returns the text on one line, with an escape such as `\\x1b` for each character that would not show.

    Commands, paths and settings come from strangers. Raw, their control and bidi characters could
    redraw or reorder the very warning that quotes them.
    """
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def shortened(text: str, limit: int, *, mark: str = "...", head: int | None = None, tail: int = 0) -> str:
    """Returns the text or, if it is longer than `limit`, its start and its end around a `mark`.

    Those are its first `head` and last `tail` characters. By default the head is as long as the limit lets it
    be.
    """
    if len(text) <= limit:
        return text
    head = limit - len(mark) - tail if head is None else head
    return text[:head] + mark + text[len(text) - tail :]
