"""Reads `${...}`."""

from __future__ import annotations

import re

from grammar.bash.nodes import BadSubstitution, Literal, Parameter, Part, Word
from grammar.bash.words import Context, WordReader

_HEAD = re.compile(
    r"\{(?P<flags>(?:\([^()}$`'\"\\]*+(?:\\\w[^()}$`'\"\\]*+)*\))?(?:[=~^+]+(?=[A-Za-z_$]))?)"
    r"(?P<prefix>[#!](?=[A-Za-z0-9_@*]|[-#?$!]\}|\$[({]))?"
    r"(?P<name>[A-Za-z_][A-Za-z0-9_]*|[0-9]+|[-@*#?!]|\$(?![({['\"$]))?"
)
_OPERATOR = re.compile(r":?[-=?+]|##?|%%?|/[/#%]?|\^\^?|,,?|@|\*(?=\})|:")

_INDEX = Context("]}", "[]", escapable='$`"\\')
_OPERAND = Context("}")
_QUOTED_OPERAND = Context("}", escapable='$`"\\}')
_PATTERN = Context("}/")
_OFFSET = Context("}:", escapable='$`"\\')
_LENGTH = Context("}", escapable='$`"\\')


def read_braced_parameter(reader: WordReader, start: int, quoted: bool) -> Part:
    """Reads `${...}` and returns its node. `reader` is at the brace, and `start` at the dollar sign.

    The form `${ commands; }` of bash 5.3 becomes a BadSubstitution.
    """
    reader.descend()
    head = reader.take_match(_HEAD)
    assert head is not None
    node = Parameter(reader.span_from(start), head["name"] or "", head["prefix"] or "", flags=head["flags"])
    runs_commands = head[0] == "{" and any(reader.sees(char) for char in " \t\n|")
    if not reader.take("}"):
        _read_rest(reader, node, quoted)
        if not reader.take("}"):
            raise reader.source.error("`${` is never closed", start)
    reader.depth -= 1
    node.span = reader.span_from(start)
    if runs_commands:
        return BadSubstitution(node.span, "an error before bash 5.3, and from then on commands that run")
    return node


def _read_rest(reader: WordReader, node: Parameter, quoted: bool) -> None:
    """Reads what follows the name in `${...}` into `node`: a nested expansion, an index and an operation."""
    if not node.name and reader.text.startswith(("$(", "${", '"'), reader.position):
        node.nested = reader.read_special(
            reader.text[reader.position], _QUOTED_OPERAND if quoted else _OPERAND
        )
    if reader.take("["):
        node.index = reader.read_until(_INDEX)
        reader.take("]")
    if not reader.sees("}"):
        operator = reader.take_match(_OPERATOR) if node.name or node.nested else None
        node.operator = operator[0] if operator else "bad"
        node.operands = read_operands(reader, node.operator, quoted)


def read_operands(reader: WordReader, operator: str, quoted: bool) -> list[Word]:
    """Reads and returns the words after an operator in `${...}`.

    There may be two for `:offset:length` and `/pattern/replacement`, and there is one for any other.
    """
    if operator == ":":
        offset = reader.read_until(_OFFSET)
        return [offset, reader.read_until(_LENGTH)] if reader.take(":") else [offset]
    if operator[0] == "/":
        start = reader.position
        # In `${path////_}` the third slash is the pattern.
        slash = [Literal(reader.span_from(start), "/")] if operator == "//" and reader.take("/") else []
        parts = [*slash, *reader.read_parts(_PATTERN)]
        pattern = Word(reader.span_from(start), parts)
        return [pattern, reader.read_until(_OPERAND)] if reader.take("/") else [pattern]
    return [reader.read_until(_QUOTED_OPERAND if quoted and operator[-1] in "-=+" else _OPERAND)]
