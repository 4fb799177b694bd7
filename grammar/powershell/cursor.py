"""Keeps a position in PowerShell text, the comments passed, and the tokens made so far."""

from __future__ import annotations

import re

from grammar.lalr import END, Parser
from grammar.node import Node, Token

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

    from grammar.limits import Effort
    from grammar.node import Span
    from grammar.source import Source

# This stands after the text, so that a look at the next character needs no check of the length.
EDGE = "\0"
ENDS_WORD = " \t\f\v\r\n&(),;{|}" + EDGE
ENDS_STATEMENT = "\r\n;)}" + EDGE

_LOOK_ALIKES = {
    **dict.fromkeys(range(0x2018, 0x201C), "'"),
    **dict.fromkeys(range(0x201C, 0x201F), '"'),
    **dict.fromkeys(range(0x2013, 0x2016), "-"),
    **dict.fromkeys(
        (0x85, 0xA0, 0x1680, *range(0x2000, 0x200B), 0x2028, 0x2029, 0x202F, 0x205F, 0x3000), " "
    ),
}
_BLANKS = re.compile(r"(?>(?:[ \t\f\v]+|`(?:\r\n|[ \t\f\v\r\n]))*)(#[^\r\n]*)?")
_NAME = re.compile(r"[^\W\d]\w*")


class Cursor:
    """A cursor moves through PowerShell text, and collects its tokens and comments.

    Syntax is matched in `plain`, which is `text` with ASCII for typographic quotes, dashes and spaces.
    """

    __slots__ = ("source", "text", "plain", "position", "depth", "effort", "parser", "tokens", "comments")

    def __init__(self, source: Source, parser: Parser, depth: int, effort: Effort) -> None:
        self.source = source
        self.text = text = source.text
        self.plain = (text if text.isascii() else text.translate(_LOOK_ALIKES)) + EDGE * 3
        self.position = 0
        self.depth = depth
        self.effort = effort
        self.parser = parser
        self.tokens: list[tuple[str, Node]] = []
        # By position, since a look ahead passes a comment twice.
        self.comments: dict[int, Token] = {}

    def span_from(self, start: int) -> Span:
        return self.source, start, self.position

    def peek(self) -> str:
        """Moves past blanks, continuations and comments, and returns the next character."""
        plain = self.plain
        while (character := plain[self.position]) in " \t\f\v`#<":
            if self.skip_block_comment():
                continue
            match = _BLANKS.match(plain, self.position)
            assert match
            if match.end() == self.position:
                break
            self.position = match.end()
            if match.lastindex:
                self.position = min(self.position, len(self.text))
                self._note_comment(match.start(1))
        return character

    def skip_block_comment(self) -> bool:
        """Moves past a `<# ... #>` comment at the cursor and notes it, and tells whether there was one."""
        start = self.position
        if not self.plain.startswith("<#", start):
            return False
        end = self.plain.find("#>", start + 2)
        if end < 0:
            raise self.source.error("`<#` has no `#>`", start)
        self.position = end + 2
        self._note_comment(start)
        return True

    def _note_comment(self, start: int) -> None:
        self.comments[start] = Token(self.span_from(start), self.text[start : self.position])

    def skip_lines(self, separators: str = "\r\n") -> str:
        """Moves past blanks, comments and line ends, or other `separators`, and returns the next
        character.
        """
        while (character := self.peek()) in separators:
            self.position += 1
        return character

    def skip_terminators(self) -> str:
        """Moves past blanks, comments, line ends and semicolons, and returns the next character."""
        return self.skip_lines("\r\n;")

    def sees(self, spelling: str) -> bool:
        return self.plain.startswith(spelling, self.position)

    def name(self) -> str:
        """Returns the identifier that starts at the cursor, or "" if there is none. It does not move."""
        match = _NAME.match(self.plain, self.position)
        return match[0] if match else ""

    def keyword(self) -> str:
        """Returns the identifier at the cursor in lower case if it is a whole word in ASCII, and else ""."""
        name = self.name()
        return name.lower() if name.isascii() and self.plain[self.position + len(name)] in ENDS_WORD else ""

    def emit(self, kind: str, length: int = 0) -> None:
        """Makes a token of the next `length` characters, and moves past them."""
        start = self.position
        self.position = end = start + length
        self.tokens.append((kind, Token((self.source, start, end), self.plain[start:end].lower())))

    def end_statement(self) -> None:
        """Adds the token that ends a statement, without moving.

        The token lies on the next character, so that an error names that.
        """
        end = min(self.position + 1, len(self.text))
        self.tokens.append(("_END", Token((self.source, self.position, end), "")))

    def accept(self, spelling: str, kind: str) -> bool:
        """Skips blanks, makes a token of `spelling` if it comes next, and tells whether it did."""
        self.peek()
        comes_next = self.sees(spelling)
        if comes_next:
            self.emit(kind, len(spelling))
        return comes_next

    def open(self, kind: str, length: int = 1) -> None:
        """Makes a token of an opening bracket, and goes one level deeper."""
        self.descend()
        self.emit(kind, length)

    def close(self, bracket: str, kind: str) -> None:
        """Makes a token of the closing bracket that has to come next, and goes one level up."""
        self.skip_lines()
        if not self.accept(bracket, kind):
            self.give_up()
        self.depth -= 1

    def descend(self) -> None:
        self.depth += 1
        self.reach(self.depth)

    def reach(self, depth: int) -> None:
        """Notes that the tree gets this deep, and raises a LimitError if that is past the limit."""
        if depth > self.effort.deepest:
            self.effort.deepest = depth
            self.source.check_nesting(depth, self.position)

    def give_up(self) -> NoReturn:
        """Raises a ParseError, since the text at the cursor is no token in this mode.

        It has the grammar parse the tokens so far and a stray one, so that the error names the first that is
        out of place.
        """
        end = min(self.position + 1, len(self.text))
        if self.plain[self.position] not in ENDS_WORD:
            while self.plain[end] not in ENDS_WORD:
                end += 1
        self.emit("STRAY", end - self.position)
        self.parser.parse(self.tokens)
        raise AssertionError("the grammar took a stray token")

    def build(self) -> Any:
        """Ends the tokens, and returns the tree that the grammar makes of them."""
        self.emit(END)
        return self.parser.parse(self.tokens)
