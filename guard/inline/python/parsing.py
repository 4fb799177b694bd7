"""Parses Python that may have the analysis's marks in it."""

from __future__ import annotations

import ast
import re
import warnings

from grammar.text import split_mark
from guard.analysis.values import MARKS, is_known, without_marks

# Nobody uses these letters. In place of the marks, they make a shell value outside a string parse as a name.
_STAND_INS = {ord(mark): 0x2A6A0 + index for index, mark in enumerate(sorted(MARKS))}
_MARKS = {letter: mark for mark, letter in _STAND_INS.items()}
_MAX_REPAIRS = 4


class ParsedPython:
    """This is parsed Python code.

    `body` is None if the code is not valid for the Python that runs the guard. `has_gaps` says that it has
    unknown shell values in it.
    """

    __slots__ = ("body", "has_gaps", "_code", "_starts")

    def __init__(self, code: str, *, dedent: bool) -> None:
        self._code = code
        self._starts: list[int] = []
        self.has_gaps = not is_known(code)
        _, text = split_mark(code)
        if dedent and text.lstrip("\r\n").startswith((" ", "\t")):
            from textwrap import dedent as without_margin

            text = without_margin(text)
        if self.has_gaps:
            self.body = _parse(text.translate(_STAND_INS), _MAX_REPAIRS)
        else:
            self.body = _parse(text, 0)

    def restored(self, text: str) -> str:
        """Returns the text of a literal or a name, with the marks for shell values back in place of their
        stand-ins.

        An escape that spells a mark is no mark.
        """
        if text.isascii():
            return text
        text = without_marks(text.encode(errors="replace").decode())
        return text.translate(_MARKS) if self.has_gaps else text

    def extent(self, node: ast.expr | ast.stmt) -> tuple[int, int]:
        """Returns where a node starts and ends in the code, as offsets of characters."""
        start = self._offset(node.lineno, node.col_offset)
        return start, max(start, self._offset(node.end_lineno or node.lineno, node.end_col_offset or 0))

    def _offset(self, line: int, column: int) -> int:
        """Returns the offset in the code of a line and a column as Python's parser gives them."""
        self._starts = self._starts or [0, *(match.end() for match in re.finditer("\r\n?|\n", self._code))]
        start = self._starts[min(line, len(self._starts)) - 1]
        if column < 1000:
            # Python counts columns in bytes.
            before = self._code[start : start + column].encode(errors="replace")[:column]
            column = len(before.decode(errors="ignore"))
        return min(start + column, len(self._code))


def _parse(code: str, repairs: int) -> list[ast.stmt] | None:
    """Returns the statements of Python code, or None if it does not parse after at most `repairs` repairs."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code).body
    except SyntaxError as error:
        return _repair(code, (error.lineno or 0) - 1, repairs) if repairs else None
    except (ValueError, RecursionError, MemoryError):
        return None


def _repair(code: str, faulty: int, repairs: int) -> list[ast.stmt] | None:
    """Parses code again with the shell values in line `faulty` left out, or else replaced by a digit.

    Where no name can stand, as in `1.$MINOR` or `$PREFIX import os`, one of those may. It returns None if
    neither helps.
    """
    lines = code.split("\n")
    line = lines[faulty] if 0 <= faulty < len(lines) else ""
    gaps = f"[{chr(min(_MARKS))}-{chr(max(_MARKS))}]+"
    # A string is matched too, so that the gaps in it are left alone.
    pattern = rf"""('[^']*'|"[^"]*")|{gaps}[ \t]*"""
    for filler in ("", "0"):
        repaired = "".join(filler if piece is None else piece for piece in re.split(pattern, line))
        if repaired == line:
            return None
        lines[faulty] = repaired
        if (body := _parse("\n".join(lines), repairs - 1)) is not None:
            return body
    return None
