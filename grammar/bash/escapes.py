"""Decodes backslash escapes, as in `$'...'`, `printf` and `echo -e`."""

from __future__ import annotations

import re

_LETTERS = dict(zip("abeEfnrtv\\'\"?", "\a\b\x1b\x1b\f\n\r\t\v\\'\"?", strict=True))
_ESCAPE = r"\\(?:(%s)|x([0-9a-fA-F]{1,2})|u([0-9a-fA-F]{1,4})|U([0-9a-fA-F]{1,8})|c(.)|(.))"


def decode_escapes(text: str, *, octal: str = "[0-7]{1,3}") -> str:
    """Returns the text with each backslash escape replaced by the character that it stands for.

    `octal` is the pattern of an octal escape, in which the builtins differ.
    """
    if "\\" not in text:
        return text
    # Octal and hex escapes give bytes, and several of them may spell one character.
    decoded = re.sub(_ESCAPE % octal, _decode, text, flags=re.DOTALL)
    return re.sub("[\udc80-\udcff]+", _join_bytes, decoded)


def _decode(match: re.Match[str]) -> str:
    """Returns the character for one matched escape.

    A byte above 127 becomes a surrogate, to be joined later.
    """
    octal, byte, short, long, control, letter = match.groups()
    if octal or byte:
        number = int(octal, 8) & 0xFF if octal else int(byte, 16)
        return chr(number if number < 0x80 else 0xDC00 + number)
    if short or long:
        return _without_noncharacters(chr(min(int(short or long, 16), 0x10FFFF)))
    if control:
        return chr(ord(control) & 0x1F)
    return _LETTERS.get(letter, match[0])


def _join_bytes(match: re.Match[str]) -> str:
    """Returns the characters that a matched run of escaped bytes spells in UTF-8."""
    return _without_noncharacters(match[0].encode(errors="surrogateescape").decode(errors="surrogateescape"))


def _without_noncharacters(text: str) -> str:
    """Returns the text with the noncharacters U+FDD0 to U+FDEF replaced by U+FFFD.

    Unicode keeps them for a program's own use, and the guard uses them as marks. So input must not be able to
    spell one.
    """
    return re.sub("[\ufdd0-\ufdef]", "\ufffd", text)
