"""Tells a number from a word that starts like one, such as `7z` or `1.2.3`."""

from __future__ import annotations

import re

from grammar.powershell.cursor import ENDS_WORD

TYPE_CHECKING = False
if TYPE_CHECKING:
    from grammar.powershell.cursor import Cursor

ENDS_OPERAND = ENDS_WORD + "!#%*+-./<=>]"
ENDS_TERNARY_OPERAND = ENDS_OPERAND + "?:"

_DIGITS = "0123456789"
_NUMBER = (
    r"(?ai)[-+]?+(?>0x[\da-f]*|0b[01]+|(?:\d+(?:\.(?!\.)\d*)?|\.\d+)(?:e[-+]?\d+)?)"
    r"(?>(?:u[lsy]?|[lsydn])?)(?>(?:[kmgtp]b)?)"
)


def end_of_number(cursor: Cursor, enders: str) -> int:
    """Returns where the number at the cursor ends, or 0 unless there is one that one of `enders` follows."""
    plain, start = cursor.plain, cursor.position
    if plain[start] not in "+-.0123456789":
        return 0
    if plain[start] in "123456" and plain.startswith(">&", start + 1):
        # This digit is the stream of a redirect, as in `2>&1`.
        return 0
    end = start
    while plain[end] in _DIGITS:
        end += 1
    # Most numbers are plain digits, and spare a cold start the pattern.
    if end == start or plain[end] == "." or plain[end].isalpha():
        if plain[start : start + 3].lstrip("+-.")[:1] not in _DIGITS:
            return 0
        match = re.compile(_NUMBER).match(plain, start)
        end = match.end() if match else 0
    return end if end and plain[end] in enders else 0
