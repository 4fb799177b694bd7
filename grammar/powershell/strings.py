"""Reads strings, here-strings and barewords, with the variables and subexpressions in them."""

from __future__ import annotations

import re

from grammar.powershell import embedded
from grammar.powershell.cursor import ENDS_WORD
from grammar.powershell.escapes import decode_escape
from grammar.powershell.nodes import ExpandableString, Expression, String
from grammar.powershell.variables import read_variable, starts_variable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from grammar.powershell.cursor import Cursor

_ORDINARY_IN_WORD = re.compile(r"""[^ \t\f\v\r\n&(),;{|}\0'"`$]*""")
_SPECIAL_IN_STRING = re.compile(r'["`$]')


class _StringParts:
    """This collects the pieces of one string as it is read. Text that follows text joins it."""

    __slots__ = ("cursor", "start", "expands", "nodes", "texts", "text_start")

    def __init__(self, cursor: Cursor, expands: bool = True) -> None:
        self.cursor = cursor
        self.start = self.text_start = cursor.position
        self.expands = expands
        self.nodes: list[Expression] = []
        self.texts: list[str] = []

    def copy_to(self, end: int) -> None:
        """Takes the text from the cursor up to `end` as it stands, and moves the cursor there."""
        cursor = self.cursor
        self.texts.append(cursor.text[cursor.position : end])
        cursor.position = end

    def read_escape(self) -> None:
        """Takes the character that the backtick escape at the cursor stands for, and moves past it."""
        character, self.cursor.position = decode_escape(self.cursor.text, self.cursor.position)
        self.texts.append(character)

    def read_dollar(self, in_here_string: bool = False) -> None:
        """Reads what the `$` at the cursor starts: a subexpression, a variable, or just a dollar sign.

        Where this string does not expand, the first two are kept as text.
        """
        cursor = self.cursor
        start = cursor.position
        node: Expression
        if cursor.sees("$("):
            source = embedded.cut_subexpression(cursor, in_here_string)
            if not self.expands:
                self.texts.append(cursor.text[start : cursor.position])
                return
            node = embedded.parse_subexpression(cursor, source)
        elif starts_variable(cursor):
            node = read_variable(cursor)
            if not self.expands:
                self.texts.append(node.spelling)
                return
        else:
            self.copy_to(start + 1)
            return
        self._end_text(start)
        self.nodes.append(node)
        self.text_start = cursor.position

    def _end_text(self, end: int) -> None:
        """Turns the plain text that has gathered so far into a node that ends at `end`."""
        if text := "".join(self.texts):
            self.nodes.append(String((self.cursor.source, self.text_start, end), text, False))
        self.texts.clear()

    def finish(self, bare: bool) -> String | ExpandableString:
        """Returns the string's node: a plain String, or an ExpandableString if it has anything to expand."""
        span = self.cursor.span_from(self.start)
        if not self.nodes:
            return String(span, "".join(self.texts), bare)
        self._end_text(self.cursor.position)
        return ExpandableString(span, self.nodes, bare)


def read_bareword(cursor: Cursor, literal_length: int = 0, expands: bool = True) -> String | ExpandableString:
    """Reads a command's word that does not start with a quote, with the quotes and variables inside it.

    Its first `literal_length` characters mean nothing special.
    """
    parts = _StringParts(cursor, expands)
    plain = cursor.plain
    parts.copy_to(cursor.position + literal_length)
    while (character := plain[cursor.position]) not in ENDS_WORD:
        if character == "`":
            parts.read_escape()
        elif character == "$":
            parts.read_dollar()
        elif character == "'":
            _read_single_quoted(cursor, parts)
        elif character == '"':
            _read_double_quoted(cursor, parts)
        else:
            match = _ORDINARY_IN_WORD.match(plain, cursor.position)
            assert match
            parts.copy_to(match.end())
    return parts.finish(bare=True)


def read_string(cursor: Cursor) -> String | ExpandableString:
    """Reads the string or here-string at the cursor, in either kind of quotes."""
    parts = _StringParts(cursor)
    if cursor.sees("'"):
        _read_single_quoted(cursor, parts)
    elif cursor.sees('"'):
        _read_double_quoted(cursor, parts)
    else:
        _read_here_string(cursor, parts)
    return parts.finish(bare=False)


def _read_single_quoted(cursor: Cursor, parts: _StringParts) -> None:
    """Reads `'...'` into `parts`. Two quotes in a row stand for one."""
    start = cursor.position
    cursor.position += 1
    while (end := cursor.plain.find("'", cursor.position)) >= 0:
        parts.copy_to(end)
        cursor.position += 1
        if not cursor.sees("'"):
            return
        parts.copy_to(end + 2)
    raise cursor.source.error("a string has no closing `'`", start)


def _read_double_quoted(cursor: Cursor, parts: _StringParts) -> None:
    """Reads a string in double quotes into `parts`, with its escapes and expansions.

    Two quotes stand for one.
    """
    start = cursor.position
    cursor.position += 1
    while match := _SPECIAL_IN_STRING.search(cursor.plain, cursor.position):
        parts.copy_to(match.start())
        if match[0] == "`":
            parts.read_escape()
        elif match[0] == "$":
            parts.read_dollar()
        else:
            cursor.position += 1
            if not cursor.sees('"'):
                return
            parts.copy_to(cursor.position + 1)
    raise cursor.source.error('a string has no closing `"`', start)


def _read_here_string(cursor: Cursor, parts: _StringParts) -> None:
    """Reads a here-string into `parts`, without its first and last line end.

    Only one in double quotes has escapes and expansions.
    """
    plain, start = cursor.plain, cursor.position
    closer = plain[start + 1] + "@"
    position = start + 2
    while plain[position] in " \t\f\v":
        position += 1
    if plain[position] not in "\r\n":
        raise cursor.source.error(f"`@{closer[0]}` must be the last thing on its line", start)
    cursor.position = position + (2 if plain.startswith("\r\n", position) else 1)
    if cursor.sees(closer):
        cursor.position += 2
        return
    # This is compiled here, so that only a text with a here-string pays to compile it.
    special = re.compile(r"[\r\n]'@" if closer == "'@" else r'[\r\n]"@|[`$]')
    while match := special.search(plain, cursor.position):
        end = match.start()
        if match[0] == "`":
            parts.copy_to(end)
            parts.read_escape()
        elif match[0] == "$":
            parts.copy_to(end)
            parts.read_dollar(in_here_string=True)
        else:
            parts.copy_to(end - 1 if end > cursor.position and plain.startswith("\r\n", end - 1) else end)
            cursor.position = match.end()
            return
    raise cursor.source.error(f"a here-string has no `{closer}` at the start of a line", start)
