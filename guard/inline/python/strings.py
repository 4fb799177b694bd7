"""Follows Python's formatting, its slices of text, and the methods of `str`."""

from __future__ import annotations

import re

from guard.analysis.values import COMPUTED, SECRET, Values, has_anything, is_known
from guard.inline.objects import (
    LOST,
    NUMBER,
    Items,
    Value,
    choose,
    combine,
    concatenate,
    either,
    texts,
    union,
)

_UNCHANGED = frozenset(("encode", "decode"))
_EDITS = frozenset(
    "strip lstrip rstrip lower upper casefold title capitalize removeprefix removesuffix".split()
)
_SPLITS = frozenset(("split", "rsplit", "splitlines", "partition", "rpartition"))
_MAX_PIECES = 1000


def call_method(text: str, method: str, arguments: Items) -> Value | None:
    """Returns the value of a method of `str` on this text, or None if the method is not followed."""
    if method in _UNCHANGED:
        return (text,)
    if method in _SPLITS or method in ("replace", "removeprefix"):
        # What is cut out of a secret file is a token, to be used as one.
        text = text.replace(SECRET, "")
    if method == "format":
        return _with_fields(text, arguments)
    if method == "join":
        return either(_joined(text, option) for option in arguments.get(0))
    if method == "replace" and len(arguments.values) > 1:
        return combine(_replaced, (text,), texts(arguments.get(0)), texts(arguments.get(1))) or LOST
    if method not in _EDITS and method not in _SPLITS:
        return None
    given = [*arguments.values, *arguments.named.values()]
    if any(len(value) != 1 or (isinstance(value[0], str) and not is_known(value[0])) for value in given):
        return LOST
    named = {name: value[0] for name, value in arguments.named.items()}
    try:
        result = getattr(text, method)(*(value[0] for value in arguments.values), **named)
    except (TypeError, ValueError, OverflowError):
        return LOST
    if isinstance(result, str):
        return (result,)
    if len(result) > _MAX_PIECES:
        return (Items([union(result)], ordered=False),)
    if len(result) == 3 and not result[1] and "partition" in method and not is_known(text):
        return (Items([LOST] * 3),)
    return (Items([(piece,) for piece in result], ordered=len(result) > 1 or not has_anything(text)),)


def formatted(value: Value, conversion: str = "", has_format: bool = False) -> Values:
    """Returns the texts that a value gives as one field of an f-string, of `format` or of `%`."""
    if has_format and all(isinstance(option, int) for option in value):
        return NUMBER
    return concatenate([("'",), texts(value), ("'",)]) if conversion == "r" else texts(value)


def with_percent(template: str, operand: Value) -> Values:
    """Returns the texts that `template % operand` may give."""
    single = operand[0] if len(operand) == 1 else None
    fields = single if isinstance(single, Items) else Items([operand])
    pieces = re.split(r"%(?:\((\w*)\))?([-+#0 .\d]*+)([a-zA-Z%])", template)
    result: list[Values] = [(pieces[0],)]
    position = 0
    for name, flags, letter, following in zip(*(pieces[start::4] for start in range(1, 5)), strict=True):
        if letter == "%":
            result.append(("%",))
        else:
            value = fields.get(None if name else position, name or "") or LOST
            position += 1
            result.append(formatted(value, letter, bool(flags)) if letter in "sr" else NUMBER)
        result.append((following,))
    return concatenate(result)


def sliced(text: str, start: int | None, stop: int | None) -> str:
    """Returns `text[start:stop]`, as far as that can be told where the text has unknown parts."""
    if is_known(text):
        return text[start:stop]
    if not start:
        # However much is cut off the end of an unknown part, it is still an unknown part.
        return text[:stop] if stop is not None and stop < 0 and is_known(text[stop:]) else text
    return text[start:] if start > 0 and stop is None and is_known(text[:start]) else COMPUTED


def _with_fields(template: str, arguments: Items) -> Values:
    """Returns the texts that `template.format(...)` may give with these arguments."""
    pieces = re.split(r"(\{\{|\}\}|\{[^{}]*+\})", template)
    parts: list[Values] = [(pieces[0],)]
    position = 0
    for field, following in zip(pieces[1::2], pieces[2::2], strict=True):
        head, _, layout = field[1:-1].partition(":")
        name, _, conversion = head.partition("!")
        if field in ("{{", "}}"):
            parts.append((field[0],))
        else:
            index = None
            if not name:
                index = position
                position += 1
            elif name.isdecimal() and len(name) < 4:
                index = int(name)
            parts.append(formatted(arguments.get(index, name) or LOST, conversion, bool(layout)))
        parts.append((following,))
    return concatenate(parts)


def _joined(separator: str, items: object) -> Values:
    """Returns the texts that `separator.join(items)` may give. That of a large list is unknown."""
    if not isinstance(items, Items) or len(items.values) > _MAX_PIECES:
        return LOST
    words = [texts(value) or LOST for value in items.values]
    if sum(len(separator) + len(word[0]) for word in words) > 64 * _MAX_PIECES:
        return LOST
    # Words with blanks between them are a command, which is worth following even if some may be missing.
    if not items.ordered and separator.strip(" ;&\n"):
        return LOST
    return tuple(separator.join(choice) for choice in choose(words))


def _replaced(text: str, old: str, new: str) -> str:
    """Returns `text.replace(old, new)`, or computed text if `old` is not known or the result would be
    huge.
    """
    grows_too_much = text.count(old) * len(new) > 64 * _MAX_PIECES
    return COMPUTED if grows_too_much or not is_known(old) else text.replace(old, new)
