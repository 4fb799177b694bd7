"""Reads `$name`, `${name}` and `@name`."""

from __future__ import annotations

import re

from grammar.powershell.escapes import decode_escape
from grammar.powershell.nodes import Variable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from grammar.powershell.cursor import Cursor

_NAME = re.compile(r"[$?^]|[\w:](?>(?:[\w?]+|:(?!:))*)")


def starts_variable(cursor: Cursor) -> bool:
    """Tells whether a variable's name follows the `$` or `@` at the cursor."""
    following = cursor.plain[cursor.position + 1]
    return following.isalnum() or following in "_:$?^" or cursor.sees("${")


def end_of_variable(cursor: Cursor) -> int:
    """Returns the position just past the variable at the cursor, without moving."""
    return _read_name(cursor)[1]


def read_variable(cursor: Cursor) -> Variable:
    """Reads `$name`, `${name}` or `@name`. A name that is empty, or is only a scope, raises a ParseError."""
    start = cursor.position
    name, cursor.position = _read_name(cursor)
    if not name or name.find(":") == len(name) - 1:
        raise cursor.source.error("a variable has no name; write `${name}:` for one before a colon", start)
    return Variable(cursor.span_from(start), name, cursor.plain[start] == "@")


def _read_name(cursor: Cursor) -> tuple[str, int]:
    """Returns the name of the variable at the cursor and the position after it, without moving.

    A name in braces has its backtick escapes decoded.
    """
    text, position = cursor.text, cursor.position + 1
    if match := _NAME.match(text, position):
        return match[0], match.end()
    position += 1
    characters: list[str] = []
    while position < len(text) and text[position] != "{":
        character = text[position]
        if character == "}":
            return "".join(characters), position + 1
        if character == "`":
            character, position = decode_escape(text, position)
        else:
            position += 1
        characters.append(character)
    raise cursor.source.error("`${` has no `}`", cursor.position)
