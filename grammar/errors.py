"""Defines the exceptions of Ringfence."""

from __future__ import annotations


class RingfenceError(Exception):
    """This is the base of every error that Ringfence raises on purpose."""


class ParseError(RingfenceError):
    """The text is not valid in its shell. `line` and `column` count from 1, `offset` from 0."""

    def __init__(self, message: str, offset: int = 0, line: int = 1, column: int = 1) -> None:
        super().__init__(f"line {line}, column {column}: {message}")
        self.message = message
        self.offset = offset
        self.line = line
        self.column = column


class LimitError(ParseError):
    """The text is too long or too deeply nested to be read."""
