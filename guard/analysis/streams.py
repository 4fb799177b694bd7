"""Describes what is known of the text in a pipe, a substitution or a file."""

from __future__ import annotations

from guard.analysis.values import INHERITED, SECRET, UNKNOWN, Values, concatenate, union

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

_MAX_LINES = 256
_MAX_EXACT_TEXTS = 16


class Stream:
    """A stream is what is known of some text. If it is `exact`, the text is one of `texts`.

    Otherwise the text is any number of lines, in any order, each of them one of `texts`.
    """

    __slots__ = ("texts", "exact")

    def __init__(self, texts: Values, exact: bool = True) -> None:
        self.texts = texts
        self.exact = exact

    def lines(self) -> Values:
        """Returns every line that may occur in the text. A NUL ends a line too."""
        if not self.exact:
            return self.texts
        split = (text.replace("\0", "\n").removesuffix("\n").split("\n") for text in self.texts if text)
        return union([line for lines in split for line in lines], _MAX_LINES)

    def shuffled(self) -> Stream:
        """Returns what is known of the text after a filter that picks or reorders whole lines, such as
        `sort`.
        """
        return Stream(self.lines(), False) if self.exact else self

    def then(self, following: Stream) -> Stream:
        """Returns the stream of this text followed by another."""
        if self is EMPTY or following is EMPTY:
            return following if self is EMPTY else self
        if self.exact and following.exact:
            return Stream(concatenate(self.texts, following.texts))
        return some_lines(self.lines() + following.lines())

    def join(self, other: Stream, widening: int = 0) -> Stream:
        """Returns a stream that may be either of the two. That is `self`, if `other` adds nothing.

        With `widening`, or with many texts, only the possible lines are kept.
        """
        if self is other:
            return self
        if self.exact and other.exact:
            if set(other.texts) <= set(self.texts):
                return self
            if not widening and len(self.texts) + len(other.texts) <= _MAX_EXACT_TEXTS:
                return Stream(union(self.texts + other.texts))
        joined = some_lines(self.lines() + other.lines())
        return self if not self.exact and set(joined.texts) == set(self.texts) else joined

    def trimmed(self) -> Values:
        """Returns the possible values of a command substitution of this text, which drops the final newlines.

        If the stream is not exact, one line stands for however many there are.
        """
        if not self.exact:
            return union(self.texts) or ("",)
        return union([text.replace("\0", "").rstrip("\n") for text in self.texts])


def some_lines(lines: Iterable[str]) -> Stream:
    """Returns a stream of any number of these lines, in any order."""
    return Stream(union(lines, _MAX_LINES), False)


def one_line(values: Iterable[str]) -> Stream:
    """Returns a stream of one line, which is any one of these values. With no values it is empty."""
    return Stream(union([value + "\n" for value in values]) or ("",))


EMPTY = Stream(("",))
UNKNOWN_TEXT = Stream((UNKNOWN,))
INHERITED_TEXT = Stream((INHERITED,))
# The same two, where the text comes from a secret file.
UNKNOWN_SECRET = Stream((UNKNOWN + SECRET,))
INHERITED_SECRET = Stream((INHERITED + SECRET,))
