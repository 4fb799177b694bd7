"""Reads the tokens between `[[` and `]]`, where words and operators follow rules of their own."""

from __future__ import annotations

from grammar.bash.nodes import Literal, Word
from grammar.node import Token

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from grammar.bash.tokens import TokenReader
    from grammar.node import Node

_OPERATORS = {"&&": "AND", "||": "OR", "(": "LEFT_PAREN", ")": "RIGHT_PAREN", "<": "BINARY", ">": "BINARY"}
_UNARY = frozenset(f"-{letter}" for letter in "abcdefghknoprstuvwxzGLNORS")
_BINARY = frozenset(("=", "==", "!=", "=~", "-eq", "-ne", "-lt", "-le", "-gt", "-ge", "-nt", "-ot", "-ef"))


def condition_tokens(reader: TokenReader) -> Iterator[tuple[str, Node]]:
    """Yields the kind and the node of each token after a `[[`, up to and including the closing `]]`."""
    # The depth inside `[[` and each open parenthesis. A `!` adds a level until its operand ends.
    depths = [reader.depth]
    kind = ""
    while kind != "RIGHT_BRACKETS":
        kind, token = _read_token(reader, kind)
        yield kind, token
        if isinstance(token, Token) and (kind, token.text) == ("BINARY", "=~"):
            kind = "WORD"
            yield kind, _read_regular_expression(reader)
        elif kind in ("LEFT_PAREN", "NOT"):
            reader.descend()
            if kind == "LEFT_PAREN":
                depths.append(reader.depth)
        elif kind in ("RIGHT_PAREN", "AND", "OR", "RIGHT_BRACKETS"):
            if kind == "RIGHT_PAREN":
                depths.pop()
            reader.depth = depths[-1]


def _read_token(reader: TokenReader, previous: str) -> tuple[str, Node]:
    """Reads the next token inside `[[ ]]`, and returns its kind and its node.

    `previous` is the kind of the token before it, which decides whether a word is an operator.
    """
    reader.skip_blanks()
    start = reader.position
    if start == len(reader.text):
        raise reader.source.error("`[[` is never closed", start)
    if reader.text[start] == "\n":
        reader.skip_lines()
        return "_NEWLINE", Token((reader.source, start, start + 1), "\n")
    # In zsh a parenthesis may start a pattern, but not where it may group conditions.
    groups_conditions = reader.sees("(") and previous not in ("UNARY", "BINARY")
    word = Word(reader.span_from(start), []) if groups_conditions else reader.read_word()
    if not word.parts:
        for spelling, kind in _OPERATORS.items():
            if not reader.sees("<<") and not reader.sees(">>") and reader.take(spelling):
                return kind, Token(reader.span_from(start), spelling)
        raise reader.missing_word()
    reader.refuse_descriptor(start)
    part = word.parts[0]
    spelling = part.text if len(word.parts) == 1 and isinstance(part, Literal) else ""
    kind = _kind_of_word(spelling, previous)
    return kind, word if kind == "WORD" else Token(word.span, spelling)


def _read_regular_expression(reader: TokenReader) -> Word:
    """Reads the word after `=~`, and raises a ParseError if there is none."""
    reader.skip_blanks()
    word = reader.read_regular_expression()
    if not word.parts or word.spelling == "]]":
        raise reader.source.error("a regular expression is missing here", word.span[1])
    return word


def _kind_of_word(spelling: str, previous: str) -> str:
    """Returns the kind of token that a word is inside `[[ ]]`, after a token of the kind `previous`."""
    if spelling == "]]":
        return "RIGHT_BRACKETS"
    if previous in ("UNARY", "BINARY"):
        return "WORD"
    if previous == "WORD":
        return "BINARY" if spelling in _BINARY else "WORD"
    if spelling == "!":
        return "NOT"
    return "UNARY" if spelling in _UNARY else "WORD"
