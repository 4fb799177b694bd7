"""Reads what starts with `((`: arithmetic if the two parentheses close together, else a subshell."""

from __future__ import annotations

from grammar.bash import nodes
from grammar.bash.words import Context, WordReader
from grammar.errors import LimitError, ParseError

_ARITHMETIC = Context(")", "()", escapable='$`"\\')


def _read_arithmetic(reader: WordReader) -> nodes.Word | None:
    """Reads `((...))` and returns the expression in it.

    If the two parentheses are not closed together, it stays where it was, notes the dead end and returns
    None.
    """
    start = reader.position
    if start not in reader.dead_ends:
        expression = reader.read_enclosed(_ARITHMETIC, "((")
        if reader.take(")"):
            return expression
        reader.dead_ends[start] = reader.position
        reader.go_back(start)
    return None


def read_arithmetic_command(reader: WordReader) -> nodes.Word | None:
    """Reads the `((...))` at the cursor and returns its expression, or None for a subshell in a subshell."""
    start = reader.position
    expression = _read_arithmetic(reader)
    if expression is None and not reader.is_zsh:
        end = reader.dead_ends[start]
        inner = reader.text[start:end].replace("<<<", "")
        # On its second reading bash trips over a line end here, and runs a here-document's lines as commands.
        if reader.text.startswith(("\n", "\\\n"), end) or "\n" in inner.partition("<<")[2]:
            raise reader.source.error("bash misreads this `((`: write `( (` for two subshells", start)
    return expression


def read_arithmetic_or_substitution(reader: WordReader, dollar: int) -> nodes.Part:
    """Reads a `$((`, which is arithmetic or else a command substitution that starts with a subshell.

    `reader` is at the parentheses, and `dollar` is the position of the `$`. Text that is neither becomes a
    BadSubstitution.
    """
    start, depth = reader.position, reader.depth
    expression = _read_arithmetic(reader)
    if expression is not None:
        return nodes.ArithmeticExpansion(reader.span_from(dollar), expression)
    end = _find_end(reader, start)
    message = "the parentheses of this substitution do not pair up"
    try:
        body = reader.read_substitution("(")
        if reader.position == end:
            return nodes.CommandSubstitution(reader.span_from(dollar), body)
    except LimitError:
        raise
    except ParseError as error:
        message = error.message
        # The failed reading may have searched all the rest of the text.
        reader.position = len(reader.text)
    reader.go_back(min(end, reader.position))
    reader.position, reader.depth = end, depth
    return nodes.BadSubstitution(reader.span_from(dollar), message)


def _find_end(reader: WordReader, start: int) -> int:
    """Returns the position just past a `$((` that has turned out to be no arithmetic.

    Bash finds it by pairing parentheses, and parses the commands only when it runs them.
    """
    inner_end = reader.dead_ends[start]
    # The complement keeps this note apart from one on a `((` that starts there.
    if ~inner_end not in reader.dead_ends:
        reader.position = inner_end
        reader.descend()
        reader.read_parts(_ARITHMETIC)
        reader.depth -= 1
        if not reader.take(")"):
            raise reader.source.error("`(` is never closed", start)
        reader.dead_ends[~inner_end] = reader.position
        reader.go_back(inner_end)
    reader.position = start
    return reader.dead_ends[~inner_end]
