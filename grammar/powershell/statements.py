"""Scans lists of statements, and the places where a word is a keyword."""

from __future__ import annotations

from grammar.powershell import control, definitions, pipelines, type_names
from grammar.powershell.cursor import EDGE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from grammar.powershell.cursor import Cursor

_ENDS_LIST = ")}" + EDGE
_BLOCK_NAMES = frozenset(("begin", "process", "end", "clean", "dynamicparam"))
_OPENING_KEYWORDS = _BLOCK_NAMES | {"param"}
_RESERVED = ("from", "define", "var")


def scan_script(cursor: Cursor) -> None:
    """Makes the tokens of a whole script, which may open with `param` or with blocks such as `begin`."""
    scan_statements(cursor, _OPENING_KEYWORDS)


def scan_script_block(cursor: Cursor) -> None:
    """Makes the tokens of `{ ...

    }` as a script block, which may open with `param` or blocks such as `begin`.
    """
    scan_block(cursor, _OPENING_KEYWORDS)


def scan_block(cursor: Cursor, opening_keywords: frozenset[str] = frozenset()) -> None:
    """Makes the tokens of the `{ statements }` that has to come next.

    `opening_keywords` are the words, such as `param`, that are keywords at its start.
    """
    if cursor.skip_lines() != "{":
        cursor.give_up()
    cursor.open("LEFT_BRACE")
    scan_statements(cursor, opening_keywords)
    cursor.close("}", "RIGHT_BRACE")


def scan_statements(cursor: Cursor, opening_keywords: frozenset[str] = frozenset()) -> None:
    """Makes the tokens of statements, up to a closing bracket or the end of the text.

    The `opening_keywords`, such as `param` and `begin`, are keywords only before the first ordinary
    statement. After it they are names of commands.
    """
    depth = cursor.depth
    while cursor.skip_terminators() not in _ENDS_LIST:
        _scan_attributes(cursor)
        keyword = cursor.keyword() if opening_keywords else ""
        if keyword in opening_keywords and keyword != "param":
            opening_keywords = _BLOCK_NAMES
            cursor.emit("BLOCK_NAME", len(keyword))
            scan_block(cursor)
        elif keyword in opening_keywords and definitions.scan_param_block(cursor):
            opening_keywords = _BLOCK_NAMES
        else:
            if keyword != "using":
                opening_keywords = frozenset()
            scan_statement(cursor)
        cursor.depth = depth
        cursor.end_statement()


def scan_statement(cursor: Cursor, is_assigned: bool = False) -> None:
    """Makes the tokens of one statement: one that a keyword starts, or else a pipeline.

    `is_assigned` says that it is the value of an assignment.
    """
    depth = cursor.depth
    _scan_attributes(cursor)
    if cursor.sees(":"):
        control.scan_label(cursor)
    keyword = cursor.keyword()
    if scan_rest := control.KEYWORDS.get(keyword) or definitions.KEYWORDS.get(keyword):
        scan_rest(cursor, keyword)
    elif keyword in _RESERVED:
        raise cursor.source.error(f"`{keyword}` is a reserved word", cursor.position)
    else:
        pipelines.scan_pipeline(cursor, is_assigned)
    cursor.depth = depth


def _scan_attributes(cursor: Cursor) -> None:
    """Makes the tokens of the attributes at the cursor, such as `[CmdletBinding()]`.

    Only what follows them tells whether they belong to `param`, to a class or to an expression. Before an
    expression, each is a level of nesting.
    """
    while type_names.starts_attribute(cursor):
        type_names.scan_type_or_attribute(cursor)
        cursor.skip_lines()
        if cursor.keyword() not in ("param", "class", "enum"):
            cursor.descend()
