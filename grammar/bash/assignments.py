"""Reads `name=value`, with its subscript or array."""

from __future__ import annotations

import re

from grammar.bash.nodes import Array, Assignment, BadSubstitution, Literal, Part, Word
from grammar.bash.tokens import TokenReader
from grammar.bash.words import SUBSCRIPT, Context

_TARGET = re.compile(r"[A-Za-z_][A-Za-z0-9_]*+(?=\[|\+?=)")
# zsh can assign to an argument, as in `1=name`.
_NUMBERED_TARGET = r"[0-9]++(?=\+?=)"
_SUBSCRIPT_IN_WORD = Context("] \t\n|&;()<>", "[]", escapable='$`"\\')
_GLOB_BRACKETS = Context("]", "[]")


def read_assignment(
    reader: TokenReader, *, is_argument: bool, after_redirect: bool
) -> Assignment | Word | None:
    """Reads and returns the assignment at the cursor, or a word that only starts like one.

    Returns None if something else stands there. Only at the very start of a command may a subscript hold
    blanks and operators.
    """
    start = reader.position
    target = reader.take_match(_TARGET)
    if target is None and reader.is_zsh and reader.text[start].isdigit():
        target = reader.take_match(re.compile(_NUMBERED_TARGET))
    if target is None:
        return None
    spaced = not is_argument and not after_redirect
    head = _read_head(reader, start, SUBSCRIPT if spaced else _SUBSCRIPT_IN_WORD)
    if head is None:
        return _read_bracketed_word(reader, target[0]) if spaced else None
    index, append = head
    if is_argument:
        _mark_second_expansion(index)
    if (reader.is_zsh or not after_redirect) and reader.sees("("):
        value = _read_array(reader)
    else:
        value = reader.read_braced_word(reader.position, []) if is_argument else reader.read_word()
    return Assignment(reader.span_from(start), target[0], index, append, value)


def _read_head(reader: TokenReader, start: int, subscript: Context) -> tuple[Word | None, bool] | None:
    """Reads an assignment's `[subscript]`, if it has one, and its `=` or `+=`.

    Returns the subscript and whether it appends. If no `=` follows, it goes back to `start` and returns None.
    """
    if start not in reader.dead_ends:
        index = None
        if reader.take("["):
            reader.descend()
            index = reader.read_until(subscript)
            reader.depth -= 1
        if index is None or reader.take("]"):
            append = reader.take("+=")
            if append or reader.take("="):
                return index, append
        reader.dead_ends[start] = reader.position
    reader.go_back(start)
    return None


def _mark_second_expansion(index: Word | None) -> None:
    """Adds a BadSubstitution to a subscript in which a second expansion could run commands.

    In an array or an argument, bash expands a subscript twice: as part of a word, and then as a subscript.
    """
    if index and re.search(r"[<>]\(|\\[$`]", index.spelling.replace("\\\n", "")):
        index.parts.append(BadSubstitution(index.span, "bash expands this subscript twice"))


def _read_bracketed_word(reader: TokenReader, name: str) -> Word:
    """Reads `name[a b]c`, which is one word in spite of its blank wherever `name[a b]=c` would be."""
    # Hardly any assignment needs this module.
    from grammar.bash.braces import merge_literals

    start = reader.position
    reader.take(name)
    inner = reader.read_enclosed(_GLOB_BRACKETS, "[")
    opening = Literal((reader.source, start, inner.span[1]), name + "[")
    closing = Literal(reader.span_from(inner.span[2]), "]")
    word = reader.read_braced_word(start, merge_literals([opening, *inner.parts, closing]))
    word.parts = merge_literals(word.parts)
    return word


def _read_array(reader: TokenReader) -> Array | Word:
    """Reads the `(a b c)` of an assignment. In bash, text right after the `)` makes it all a plain word."""
    reader.skip_spaces()
    start = reader.position
    reader.position += 1
    elements: list[Word | Assignment] = []
    while True:
        reader.skip_lines()
        if reader.position == len(reader.text):
            raise reader.source.error("`(` is never closed", start)
        if reader.take(")"):
            break
        elements.append(_read_element(reader))
    array = Array(reader.span_from(start), elements)
    if reader.is_zsh:
        return array
    rest = reader.read_word()
    return Word(reader.span_from(start), _as_text(array, rest)) if rest.parts else array


def _read_element(reader: TokenReader) -> Word | Assignment:
    """Reads one element of an array: a word, or `[index]=value` as an assignment with no name."""
    start = reader.position
    if not reader.sees("["):
        return reader.read_argument()
    head = _read_head(reader, start, SUBSCRIPT)
    if head is None:
        return _read_bracketed_word(reader, "")
    index, append = head
    _mark_second_expansion(index)
    value = reader.read_word()
    return Assignment(reader.span_from(start), "", index, append, value)


def _as_text(array: Array, rest: Word) -> list[Part]:
    """Returns the parts of the word that an array and the text right after it make together.

    In `a=(1 2)b` the parentheses make no array: the value is the string `(1 2)b`.
    """
    from grammar.bash.braces import merge_literals

    source, position, end = array.span
    parts: list[Part] = []
    glue = "("
    for number, element in enumerate(array.elements):
        glue += " " if number else ""
        if isinstance(element, Word):
            pieces = [("", element)]
        else:
            assert element.index is not None and isinstance(element.value, Word)
            pieces = [("[", element.index), ("]+=" if element.append else "]=", element.value)]
        for before, word in pieces:
            parts += [Literal((source, position, word.span[1]), glue + before), *word.parts]
            glue, position = "", word.span[2]
    return merge_literals([*parts, Literal((source, position, end), glue + ")"), *rest.parts])
