"""Reads zsh's parameter expansions, with and without braces."""

from __future__ import annotations

import re

from grammar.bash.nodes import BadSubstitution, Literal, Parameter, Part, Word
from grammar.bash.parameters import read_operands
from grammar.bash.words import Context, WordReader

# The operator of `${path:h:t}`. Its one operand is the text from the first colon on.
MODIFIERS = "modifiers"

_NAME = r"[A-Za-z_][A-Za-z0-9_]*|[0-9]+|[-@*#?!]"
_BARE = re.compile(rf"(?P<flags>[=~^]*(?:\+(?=\w))?)(?P<prefix>#(?=[\w@*]))?(?P<name>{_NAME}|\$)", re.ASCII)
_PLAIN = r"[^\s\"'$`;&|()<>]"
_BARE_MODIFIERS = rf"(?::[fgw]*(?:[aAcehlPqQrtu]|s({_PLAIN})(?:(?!\1){_PLAIN})*\1(?:(?!\1){_PLAIN})*\1?))+"
_HEAD = (
    r"(?P<flags>[=~^]*(?:\+(?=[\w$]))?)(?P<prefix>[#!](?=[\w@*\"]|[-#?$!]\}|\$[({]|:-))?"
    rf"(?P<name>{_NAME}|\$(?![({{['\"$]))?"
)
_OPERATOR = r"::=|:?[-=?+]|:[#|*/]|:\^\^?|##?|%%?|/(?:/?#%|/?[#%]|/)?|\^\^?|,,?|:(?![A-Za-z&])"
_CLOSING = {"(": ")", "[": "]", "{": "}", "<": ">"}
# The flags that take arguments, and how many at most.
_ARGUMENT_COUNTS = {"j": 1, "s": 1, "g": 1, "I": 1, "Z": 1, "_": 1, "l": 3, "r": 3}

_INDEX = Context("]", "[]", escapable='$`"\\')
_BARE_INDEX = Context("] \t\n;&", "[]", escapable='$`"\\')
_QUOTED_BARE_INDEX = Context(']"', "[]", escapable='$`"\\', quotes="")
_REST = Context("}")


def read_bare_parameter(reader: WordReader, start: int, quoted: bool) -> Part | None:
    """Reads zsh's `$name` with its flags, subscripts and modifiers, as in `$=name[2]:h`.

    The reader is past the dollar sign. Returns None if no name follows.
    """
    head = reader.take_match(_BARE)
    if head is None:
        return None
    node = Parameter(reader.span_from(start), head["name"], head["prefix"] or "", flags=head["flags"])
    if not node.name.isdigit():
        node = _with_subscripts(reader, node, _QUOTED_BARE_INDEX if quoted else _BARE_INDEX)
    colon = reader.position
    if reader.sees(":") and (modifiers := reader.take_match(re.compile(_BARE_MODIFIERS))):
        span = reader.span_from(colon)
        node.operator, node.operands = MODIFIERS, [Word(span, [Literal(span, modifiers[0])])]
    node.span = reader.span_from(start)
    return node


def read_braced_parameter(reader: WordReader, start: int, quoted: bool) -> Part:
    """Reads zsh's `${...}`. The reader is at the brace, and `start` at the dollar sign.

    One that may run commands, in its flags or as `${ commands }`, becomes a BadSubstitution.
    """
    reader.descend()
    reader.take("{")
    runs_commands = any(reader.sees(char) for char in " \t\n|")
    flags_start = reader.position
    if reader.sees("("):
        reader.position = split_flags(reader.text, flags_start)[1]
    flags = reader.text[flags_start : reader.position]
    head = reader.take_match(re.compile(_HEAD, re.ASCII))
    assert head is not None
    node = Parameter(
        reader.span_from(start), head["name"] or "", head["prefix"] or "", flags=flags + head["flags"]
    )
    if not node.name and reader.text.startswith(("$(", "${", '"'), reader.position):
        node.nested = reader.read_special(reader.text[reader.position], _INDEX if quoted else _REST)
    node = _with_subscripts(reader, node, _INDEX)
    if not reader.sees("}"):
        _read_operation(reader, node, quoted)
    if not reader.take("}"):
        raise reader.source.error("`${` is never closed", start)
    reader.depth -= 1
    node.span = reader.span_from(start)
    if runs_commands or "$(" in flags or "`" in flags:
        return BadSubstitution(node.span, "zsh may run commands in this expansion")
    return node


def split_flags(text: str, start: int = 0) -> tuple[dict[str, list[str]], int]:
    """Reads zsh's expansion flags in the parentheses at `start`, such as `(j:,:)`.

    Returns each flag's letter with its arguments, and the position after the parentheses.
    """
    flags: dict[str, list[str]] = {}
    position = start + 1
    while position < len(text) and text[position] not in ")}":
        letter = text[position]
        arguments = flags.setdefault(letter, [])
        position += 1
        opening = text[position : position + 1]
        for _ in range(_ARGUMENT_COUNTS.get(letter, 0)):
            end = text.find(_CLOSING.get(opening, opening), position + 1)
            if end < 0 or not text.startswith(opening, position):
                break
            arguments.append(text[position + 1 : end])
            position = end + 1
    if text.startswith(")", position):
        position += 1
    return flags, position


def _with_subscripts(reader: WordReader, node: Parameter, context: Context) -> Parameter:
    """Reads any subscripts at the cursor into `node`, and returns it.

    In `$list[2][1]`, the first one gets a nested expansion, which is not split.
    """
    outer_depth = reader.depth
    while reader.sees("[") and reader.position not in reader.dead_ends:
        bracket = reader.position
        reader.descend()
        reader.take("[")
        index = reader.read_until(context)
        if not reader.take("]"):
            reader.dead_ends[bracket] = reader.position
            reader.go_back(bracket)
            break
        if node.index is not None:
            span = reader.source, node.span[1], bracket
            inner = Parameter(span, node.name, index=node.index, flags="(@)==", nested=node.nested)
            node.name, node.nested = "", inner
        node.index = index
    reader.depth = outer_depth
    return node


def _read_operation(reader: WordReader, node: Parameter, quoted: bool) -> None:
    """Reads the operator and the operands of zsh's `${name...}` into `node`, or its modifiers such
    as `:h`.
    """
    operator = reader.take_match(re.compile(_OPERATOR))
    if operator is None:
        node.operator = MODIFIERS if reader.sees(":") else "bad"
        node.operands = [reader.read_until(_REST)]
    else:
        node.operator = operator[0]
        node.operands = read_operands(reader, "/" if operator[0] == ":/" else operator[0], quoted)
