"""The tokens between `[[` and `]]`, where words and operators follow rules of their own."""

from __future__ import annotations

from grammar.bash.nodes import Literal
from grammar.node import Token

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from grammar.bash.scanner import Scanner
    from grammar.node import Node

_OPERATORS = {"&&": "AND", "||": "OR", "(": "LEFT_PAREN", ")": "RIGHT_PAREN", "<": "BINARY", ">": "BINARY"}
_UNARY = frozenset(f"-{letter}" for letter in "abcdefghknoprstuvwxzGLNORS")
_BINARY = frozenset(("=", "==", "!=", "=~", "-eq", "-ne", "-lt", "-le", "-gt", "-ge", "-nt", "-ot", "-ef"))


def condition_tokens(scanner: Scanner) -> Iterator[tuple[str, Node]]:
    """Yields up to and with the closing `]]`."""
    text, depth = scanner.text, scanner.depth
    kind = spelling = ""
    while kind != "RIGHT_BRACKETS":
        scanner.skip_blanks()
        start = scanner.position
        if start == len(text):
            raise scanner.source.error("`[[` is never closed", start)
        previous, after_match = kind, kind == "BINARY" and spelling == "=~"
        spelling = text[start : start + 2] if text.startswith(("&&", "||"), start) else text[start]
        if spelling == "\n":
            kind = "_NEWLINE"
            scanner.position += 1
            if previous == kind:
                continue
        elif spelling in _OPERATORS and not after_match and not text.startswith(("<(", ">("), start):
            kind = _OPERATORS[spelling]
            scanner.position += len(spelling)
        else:
            word = scanner.read_word(regular_expression=after_match)
            if not word.parts:
                raise scanner.source.error(f"unexpected `{spelling}`", start)
            part = word.parts[0]
            spelling = part.text if len(word.parts) == 1 and isinstance(part, Literal) else ""
            kind = _kind_of_word(spelling, previous)
            if kind == "WORD":
                yield kind, word
                continue
        if kind in ("LEFT_PAREN", "NOT"):
            scanner.descend()
        elif kind in ("RIGHT_PAREN", "AND", "OR"):
            scanner.depth = max(depth, scanner.depth - 1)
        yield kind, Token(scanner.span_from(start), spelling)
    scanner.depth = depth


def _kind_of_word(spelling: str, previous: str) -> str:
    if spelling == "]]":
        return "RIGHT_BRACKETS"
    if previous in ("UNARY", "BINARY"):
        return "WORD"
    if previous == "WORD":
        return "BINARY" if spelling in _BINARY else "WORD"
    return "NOT" if spelling == "!" else "UNARY" if spelling in _UNARY else "WORD"
