"""Reads what stands before a body in zsh: a loop's names, a function's, and the patterns of a case."""

from __future__ import annotations

from grammar.bash.arithmetic import read_arithmetic_command
from grammar.bash.nodes import ArithmeticCommand, Word
from grammar.bash.tokens import OTHER_WORD, PLAIN_WORD
from grammar.bash.words import UNQUOTED
from grammar.node import Token

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from grammar.bash.tokens import TokenReader
    from grammar.node import Node

    Tokens = Iterator[tuple[str, Node]]

_ENDS_OF_WORD = " \t\n;&|()<>"


def loop_header(reader: TokenReader) -> Tokens:
    """Yields the tokens after zsh's `for`, `foreach` or `select`, up to the body.

    A list in parentheses is given as if it followed `in`.
    """
    reader.skip_spaces()
    start = reader.position
    if reader.sees("(("):
        expression = read_arithmetic_command(reader)
        if expression is None:
            raise reader.source.error("an arithmetic for loop needs three expressions", start)
        yield "ARITHMETIC", ArithmeticCommand(reader.span_from(start), expression)
        return
    yield "WORD", _read_name(reader)
    while _sees_a_word(reader) and not reader.sees("(") and not reader.sees("{"):
        if sees_keyword(reader, "in") or sees_keyword(reader, "do"):
            break
        yield "NAME", _read_name(reader)
    if reader.take("("):
        yield "_IN", marker(reader)
        reader.skip_lines()
        while not reader.take(")"):
            yield "WORD", reader.read_argument()
            skip_separators(reader)
    else:
        reader.skip_lines()
        if not take_keyword(reader, "in"):
            return
        yield "_IN", marker(reader)
        yield from words_on_line(reader)
    yield "_SEMICOLON", marker(reader)


def function_names(reader: TokenReader) -> list[Word]:
    """Reads and returns the names after zsh's `function`, up to the body. An anonymous function has none."""
    names = []
    while _sees_a_word(reader) and not reader.sees("{") and not reader.sees("("):
        name = reader.read_word()
        if name.spelling not in ("-T", "--"):
            names.append(name)
    reader.take("()")
    return names


def case_patterns(reader: TokenReader) -> Tokens:
    """Yields the tokens of one case item's patterns, with the parentheses around them."""
    start = reader.position
    if reader.sees("(") and not _starts_with_group(reader):
        reader.position += 1
        yield "LEFT_PAREN", Token(reader.span_from(start), "(")
    while True:
        reader.skip_spaces()
        yield "WORD", reader.read_word()
        reader.skip_spaces()
        start = reader.position
        if reader.take(")"):
            yield "RIGHT_PAREN", Token(reader.span_from(start), ")")
            return
        if not reader.take("|"):
            raise reader.missing_word()
        yield "_BAR", marker(reader)


def words_on_line(reader: TokenReader) -> Tokens:
    """Yields a token for each word up to the next operator, line end or lone `}`."""
    while _sees_a_word(reader) and not sees_keyword(reader, "}"):
        yield "WORD", reader.read_argument()


def skip_separators(reader: TokenReader) -> None:
    """Moves past blanks, line ends and semicolons, but not past the end of a case item, such as `;;`."""
    reader.skip_lines()
    while not any(map(reader.sees, (";;", ";&", ";|"))) and reader.take(";"):
        reader.skip_lines()


def sees_keyword(reader: TokenReader, keyword: str) -> bool:
    """Tells whether `keyword` stands at the cursor as a whole word."""
    end = reader.position + len(keyword)
    return reader.text.startswith(keyword, reader.position) and reader.text[end : end + 1] in _ENDS_OF_WORD


def take_keyword(reader: TokenReader, keyword: str) -> bool:
    """Skips blanks, moves past `keyword` if it comes next as a whole word, and tells whether it did."""
    reader.skip_spaces()
    return sees_keyword(reader, keyword) and reader.take(keyword)


def marker(reader: TokenReader) -> Token:
    """Returns an empty token at the cursor, to stand for one that the text leaves out."""
    return Token(reader.span_from(reader.position), "")


def _sees_a_word(reader: TokenReader) -> bool:
    """Skips blanks and a comment, and tells whether a word or a `(` comes next."""
    reader.skip_blanks()
    start = reader.position
    kind, _, spelling = reader.read_token()
    reader.position = start
    return kind in (PLAIN_WORD, OTHER_WORD) or spelling == "("


def _read_name(reader: TokenReader) -> Word:
    """Reads the name of a loop's variable, and raises a ParseError if something else stands there."""
    name = reader.read_until(UNQUOTED)
    if not name.spelling.replace("_", "a").isalnum():
        raise reader.source.error("a loop needs the name of a variable here", name.span[1])
    return name


def _starts_with_group(reader: TokenReader) -> bool:
    """Tells whether a case item's first `(` is part of its pattern, as in `(a|b).txt)` but not in `(a|b)`."""
    start = reader.position
    reader.read_word()
    reader.skip_spaces()
    goes_on = reader.sees(")") or reader.sees("|")
    reader.go_back(start)
    return goes_on
