"""Scans what stands in square brackets: types and attributes."""

from __future__ import annotations

from grammar.powershell import expressions
from grammar.powershell.cursor import EDGE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from grammar.powershell.cursor import Cursor


def scan_type_or_attribute(cursor: Cursor) -> bool:
    """Makes the tokens of `[type]` or `[attribute(arguments)]`, and tells whether it was an attribute."""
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
    """Tells whether an attribute, `[name(`, starts at the cursor, without moving."""
    if not cursor.sees("["):
        return False
    start = cursor.position
    cursor.position += 1
    cursor.skip_lines()
    cursor.position += _length_of_name(cursor)
    has_arguments = cursor.peek() == "("
    cursor.position = start
    return has_arguments


def scan_type_name(cursor: Cursor) -> None:
    """Makes the tokens of a type's name, with any generic arguments and array brackets, as in
    `List[int][]`.
    """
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
    """Makes the tokens of generic arguments such as `[string, int]`, with these kinds for the brackets."""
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
    """Returns the length of the type's name at the cursor, with its dots, or 0 if there is none."""
    if not cursor.name():
        return 0
    plain, end = cursor.plain, cursor.position
    while plain[end].isalnum() or plain[end] in "._`+#\\":
        end += 1
    return end - cursor.position


def _scan_rank(cursor: Cursor) -> bool:
    """Makes a token of an array type's `[]` or `[,]`, and tells whether the `[` at the cursor was one."""
    end = cursor.position + 1
    while cursor.plain[end] in ", \t":
        end += 1
    is_rank = cursor.plain[end] == "]"
    if is_rank:
        cursor.emit("_RANK", end + 1 - cursor.position)
    return is_rank


def _scan_attribute_arguments(cursor: Cursor) -> None:
    """Makes the tokens of an attribute's parentheses, in which each argument is a value, a name, or both."""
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
