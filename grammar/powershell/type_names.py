"""Scans what stands in square brackets: types and attributes."""

from __future__ import annotations

from grammar.powershell import expressions
from grammar.powershell.cursor import EDGE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from grammar.powershell.cursor import Cursor


def scan_type_or_attribute(cursor: Cursor) -> bool:
    """Returns whether it was an attribute."""
    cursor.emit("LEFT_BRACKET", 1)
    cursor.skip_lines()
    scan_type_name(cursor)
    is_attribute = cursor.peek() == "("
    if is_attribute:
        _scan_attribute_arguments(cursor)
        cursor.skip_lines()
    elif cursor.sees(","):
        end = cursor.position + 1
        while cursor.plain[end] not in "]\r\n" + EDGE:
            end += 1
        if cursor.plain[cursor.position + 1 : end].strip():
            cursor.emit("_ASSEMBLY", end - cursor.position)
    if not cursor.accept("]", "RIGHT_BRACKET"):
        cursor.give_up()
    return is_attribute


def starts_attribute(cursor: Cursor) -> bool:
    if not cursor.sees("["):
        return False
    start = cursor.position
    cursor.position += 1
    cursor.skip_lines()
    cursor.position += _length_of_name(cursor)
    found = cursor.peek() == "("
    cursor.position = start
    return found


def scan_type_name(cursor: Cursor) -> None:
    cursor.peek()
    length = _length_of_name(cursor)
    if not length:
        cursor.give_up()
    cursor.emit("TYPE_WORD", length)
    if cursor.sees("[") and not _scan_rank(cursor):
        scan_type_arguments(cursor, "_GENERIC", "_END_GENERIC")
    while cursor.sees("[") and _scan_rank(cursor):
        pass


def scan_type_arguments(cursor: Cursor, opener: str, closer: str) -> None:
    cursor.open(opener)
    while True:
        if cursor.skip_lines() == "[":
            scan_type_or_attribute(cursor)
        else:
            scan_type_name(cursor)
        cursor.skip_lines()
        if not cursor.accept(",", "_COMMA"):
            break
    cursor.close("]", closer)


def _length_of_name(cursor: Cursor) -> int:
    if not cursor.name():
        return 0
    plain, end = cursor.plain, cursor.position
    while plain[end].isalnum() or plain[end] in "._`+#\\":
        end += 1
    return end - cursor.position


def _scan_rank(cursor: Cursor) -> bool:
    """The `[]` or `[,]` of an array type."""
    end = cursor.position + 1
    while cursor.plain[end] in ", \t":
        end += 1
    found = cursor.plain[end] == "]"
    if found:
        cursor.emit("_RANK", end + 1 - cursor.position)
    return found


def _scan_attribute_arguments(cursor: Cursor) -> None:
    cursor.open("_LEFT_PAREN")
    while True:
        cursor.skip_lines()
        if not expressions.scan_name(cursor) or cursor.accept("=", "EQUALS"):
            cursor.skip_lines()
            expressions.scan_expression(cursor, commas=False)
        cursor.skip_lines()
        if not cursor.accept(",", "_SEPARATOR"):
            break
    cursor.close(")", "_RIGHT_PAREN")
