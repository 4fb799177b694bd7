"""Decodes what a backtick makes of the character after it."""

from __future__ import annotations

_CONTROLS = {
    "0": "\0",
    "a": "\a",
    "b": "\b",
    "e": "\x1b",
    "f": "\f",
    "n": "\n",
    "r": "\r",
    "t": "\t",
    "v": "\v",
}
_LONGEST_CODE = len("u{10FFFF}")


def decode_escape(text: str, backtick: int) -> tuple[str, int]:
    """Returns the character that the escape at position `backtick` stands for, and where the escape ends."""
    start = backtick + 1
    if start == len(text):
        return "`", start
    if text.startswith("u{", start):
        end = text.find("}", start, start + _LONGEST_CODE)
        digits = text[start + 2 : end] if end > 0 else ""
        if digits and not digits.strip("0123456789abcdefABCDEF") and int(digits, 16) <= 0x10FFFF:
            return chr(int(digits, 16)), end + 1
    # PowerShell 7 refuses any other `u, which to 5.1 is a plain u.
    return _CONTROLS.get(text[start], text[start]), start + 1
