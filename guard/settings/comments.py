"""Turns JSON with comments and trailing commas into plain JSON, in which each position is still the same."""

from __future__ import annotations

import re

# One that is never closed still matches, or a long run of them would be searched again and again.
_STRING = r'"(?:[^"\\\n]++|\\.)*"?'
STRING_OR_COMMENT = re.compile(rf"{_STRING}|//[^\r\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
# A comma that follows no value is a mistake, and stays.
_STRING_OR_COMMA = re.compile(rf"{_STRING}|[\[{{,]\s*,|(,)(?=\s*[\]}}])", re.DOTALL)


def without_comments(text: str) -> str:
    """Returns JSON text with blanks in place of its comments."""
    return STRING_OR_COMMENT.sub(_string_or_blanks, text)


def without_trailing_commas(text: str) -> str:
    """Returns JSON text with a blank in place of each trailing comma. The text must have no comments."""
    return _STRING_OR_COMMA.sub(lambda match: " " if match[1] else match[0], text)


def _string_or_blanks(match: re.Match[str]) -> str:
    """Returns a matched string as it is, and a matched comment as blanks with its line breaks kept."""
    return match[0] if match[0].startswith('"') else re.sub(r"[^\n]", " ", match[0])
