"""Reads `name=value`, with its subscript or array."""

from __future__ import annotations

import re

from grammar.bash.nodes import Array, Assignment, Word
from grammar.bash.words import SUBSCRIPT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from grammar.bash.scanner import Scanner

_TARGET = re.compile(r"[A-Za-z_](?:[A-Za-z0-9_]|\\\n)*+(?=\[|\+?=)")


def read_assignment(scanner: Scanner) -> Assignment | None:
    """The assignment at the scanner's position, or None if something else stands there."""
    target = _TARGET.match(scanner.text, scanner.position)
    return target and _read_from_subscript(scanner, target[0].replace("\\\n", ""), target.end())


def _read_from_subscript(scanner: Scanner, name: str, position: int) -> Assignment | None:
    text, start = scanner.text, scanner.position
    if start in scanner.dead_ends:
        return None
    scanner.position = position
    index = scanner.read_enclosed(SUBSCRIPT, "[") if text[position] == "[" else None
    append = text.startswith("+=", scanner.position)
    if not append and not text.startswith("=", scanner.position):
        scanner.dead_ends.add(start)
        scanner.position = start
        return None
    scanner.position += 1 + append
    value = _read_array(scanner) if name and text.startswith("(", scanner.position) else scanner.read_word()
    return Assignment(scanner.span_from(start), name, index, append, value)


def _read_array(scanner: Scanner) -> Array:
    text, start = scanner.text, scanner.position
    scanner.position += 1
    elements: list[Word | Assignment] = []
    while True:
        scanner.skip_blanks()
        char = text[scanner.position : scanner.position + 1]
        if not char:
            raise scanner.source.error("`(` is never closed", start)
        if char in ")\n":
            scanner.position += 1
            if char == ")":
                return Array(scanner.span_from(start), elements)
            continue
        element = _read_from_subscript(scanner, "", scanner.position) if char == "[" else None
        elements.append(element or scanner.read_argument())
