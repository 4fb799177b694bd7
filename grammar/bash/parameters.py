"""Reads `${...}`."""

from __future__ import annotations

import re

from grammar.bash.nodes import Parameter, Part, Word
from grammar.bash.words import Context, WordReader

_HEAD = re.compile(
    r"(?P<flags>\([^()}$`'\"]*\)|[=~^]+(?=[A-Za-z_]))?"
    r"(?P<prefix>[#!](?=[A-Za-z0-9_@*]|[-#?$!]\}))?"
    r"(?P<name>[A-Za-z_][A-Za-z0-9_]*|[0-9]+|[-@*#?!]|\$(?![({]))?"
)
_OPERATOR = re.compile(r":?[-=?+]|##?|%%?|/[/#%]?|\^\^?|,,?|@|\*(?=\})|:")

_INDEX = Context("]}", "[]", escapable='$`"\\')
_OPERAND = Context("}")
_QUOTED_OPERAND = Context("}", escapable='$`"\\}')
_PATTERN = Context("}/")
_OFFSET = Context("}:", escapable='$`"\\')


def read_braced_parameter(reader: WordReader, start: int, quoted: bool) -> Part:
    """`reader` is at the brace, and `start` at the dollar sign."""
    text = reader.text
    reader.descend()
    head = _HEAD.match(text, reader.position + 1)
    assert head is not None
    reader.position = head.end()
    node = Parameter(
        reader.span_from(start), head["name"] or "", head["prefix"] or "", flags=head["flags"] or ""
    )
    if not node.name and text.startswith("$", reader.position):
        node.nested = reader.read_dollar(quoted=quoted)
    if text.startswith("[", reader.position):
        reader.position += 1
        node.index = reader.read_until(_INDEX)
        reader.position += text.startswith("]", reader.position)
    if not text.startswith("}", reader.position):
        operator = _OPERATOR.match(text, reader.position) if node.name or node.nested else None
        node.operator = operator[0] if operator else "bad"
        reader.position = operator.end() if operator else reader.position
        node.operands = _read_operands(reader, node.operator, quoted)
    if reader.position >= len(text):
        raise reader.source.error("`${` is never closed", start)
    reader.position += 1
    reader.depth -= 1
    node.span = reader.span_from(start)
    return node


def _read_operands(reader: WordReader, operator: str, quoted: bool) -> list[Word]:
    if operator[0] == "/" or operator == ":":
        operands = [reader.read_until(_OFFSET if operator == ":" else _PATTERN)]
        if reader.text.startswith(operator[0], reader.position):
            reader.position += 1
            operands.append(reader.read_until(_OPERAND))
        return operands
    return [reader.read_until(_QUOTED_OPERAND if quoted and operator[-1] in "-=?+" else _OPERAND)]
