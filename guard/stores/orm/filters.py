"""Tells whether the arguments of an ORM's call pick some rows, or leave them all."""

from __future__ import annotations

import re

from guard.analysis.values import UNKNOWN
from guard.inline.scanner import GAP, GROUP, STRING, CodeToken

# How each ORM says "no condition", or one that every row meets. A match is against `spelled` text.
_OF_ALL = r"""(?x)
    | \{\} | \[\] | null | nil | None | undefined | [Tt]rue | '(?:1=1|1|true|id>0)'
  | (?:id|pk)__(?:gte?=0|isnull=False) | \w+\.id>=?0 | 'id','(?:>|>=|!=|<>)',0
  | \{'?_?id'?:\{'?\$?(?:gte?'?:0|exists'?:[Tt]rue|ne'?:(?:null|None))\}\}
"""
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


def picks_all(condition: list[CodeToken]) -> bool:
    """Tells whether an ORM's condition is empty, or is one that every row meets."""
    return bool(re.fullmatch(_OF_ALL, spelled(condition)))


def spelled(tokens: list[CodeToken]) -> str:
    """Returns the code with no blanks, and with single quotes around each string."""
    pieces = []
    for token in tokens:
        if token.kind == GROUP:
            pieces.append(token.text + spelled(token.inner) + _CLOSERS.get(token.text, ""))
        elif token.kind == STRING:
            pieces.append("'?'" if token.inner else f"'{token.text.replace(' ', '')}'")
        else:
            pieces.append("?" if token.kind == GAP else token.text)
    return "".join(pieces)


def argument(tokens: list[CodeToken], place: int) -> list[CodeToken]:
    """Returns the tokens of the argument at a position, counted from 0, or none if there is no such
    argument.
    """
    parts = _between_commas(tokens)
    return parts[place] if place < len(parts) else []


def setting(tokens: list[CodeToken], name: str) -> list[CodeToken] | None:
    """Returns the tokens of a key's value, among the arguments or in an object that is one of them, or None
    if it is not there.
    """
    for part in _between_commas(tokens):
        if part and part[0].text == name and part[0].kind != GROUP:
            # In JavaScript's short form, the name is the value too.
            return part[2:] or part
        if len(part) == 1 and part[0].opens("{") and (inner := setting(part[0].inner, name)) is not None:
            return inner
    return None


def is_on(tokens: list[CodeToken], name: str) -> bool:
    """Tells whether the arguments set the key `name` to true."""
    return spelled(setting(tokens, name) or []).lower() == "true"


def _between_commas(tokens: list[CodeToken]) -> list[list[CodeToken]]:
    """Splits tokens at the commas outside brackets."""
    parts: list[list[CodeToken]] = [[]]
    for token in tokens:
        if token.is_operator(","):
            parts.append([])
        else:
            parts[-1].append(token)
    return parts


def text_of(arguments: list[CodeToken]) -> str:
    """Returns the first argument's text, if that is a string."""
    if not arguments or arguments[0].kind != STRING:
        return ""
    pieces = arguments[0].inner or arguments[:1]
    return "".join(UNKNOWN if piece.kind == GROUP else piece.text for piece in pieces)
