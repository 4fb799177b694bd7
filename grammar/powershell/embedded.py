"""Reads a `$( ... )` inside a string or bareword.

PowerShell first finds its end by counting parentheses, with no regard to quotes or comments, and only then
parses what lies between. To end it anywhere else would take code for text, or text for code.
"""

from __future__ import annotations

import re

from grammar.errors import LimitError
from grammar.powershell import expressions
from grammar.powershell.cursor import Cursor
from grammar.powershell.nodes import ExpressionStatement
from grammar.source import Source

TYPE_CHECKING = False
if TYPE_CHECKING:
    from grammar.powershell.nodes import Expression, Script


def cut_subexpression(cursor: Cursor, in_here_string: bool) -> Source:
    """Moves past the `$( ... )` at the cursor inside a string, and returns its text, not yet parsed.

    Its end is found by counting parentheses. Outside here-strings, `""` and `` `" `` become `"`.
    """
    start = kept_from = cursor.position
    kept: list[str] = []
    removed: list[int] = []
    unclosed = 0
    for match in re.compile(r'[()]|[`"]"').finditer(cursor.plain, start):
        _spend_reading(cursor)
        if match[0] == "(":
            unclosed += 1
        elif match[0] == ")":
            unclosed -= 1
            if not unclosed:
                cursor.position = match.end()
                kept.append(cursor.text[kept_from : match.end()])
                return Source("".join(kept), cursor.source, start, tuple(removed))
        elif not in_here_string:
            kept.append(cursor.text[kept_from : match.start()])
            removed.append(match.start() - start - len(removed))
            kept_from = match.start() + 1
    raise cursor.source.error("`$(` has no `)`", start)


def parse_subexpression(outer: Cursor, source: Source) -> Expression:
    """Parses the text of a `$( ... )` that was cut out of a string, and returns its node."""
    cursor = Cursor(source, outer.parser, outer.depth, outer.effort)
    # Where a quoted parenthesis misled the count, text is left over. PowerShell drops it.
    expressions.scan_primary(cursor)
    cursor.end_statement()
    script: Script = cursor.build()
    (statement,) = script.body
    assert isinstance(statement, ExpressionStatement)
    return statement.expression


def _spend_reading(cursor: Cursor) -> None:
    """Takes one step from the budget for rereading, and raises a LimitError once that is used up.

    Each level of strings counts the parentheses of all the levels inside it again.
    """
    cursor.effort.rereads_left -= 1
    if cursor.effort.rereads_left < 0:
        source, position = cursor.source, cursor.position
        message = "too many parentheses in nested strings"
        raise LimitError(message, source.absolute(position), *source.locate(position))
