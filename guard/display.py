"""Prepares text to be shown: makes it safe and short enough, and puts a count into words."""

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


def counted(number: int, noun: str, plural: str = "") -> str:
    """Returns words such as "1 file" or "1,200 files". `plural` is for an irregular noun."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
