"""Shows text as bash's tokeniser sees it: without the backslashes and line ends that continue a line."""

from __future__ import annotations

import re
from bisect import bisect_left


class JoinedLines:
    """This is a text with its continued lines joined, which can still be matched by its written positions."""

    __slots__ = ("_text", "_breaks", "_joints")

    def __init__(self, text: str) -> None:
        # Where each continuation is in the text as written, and where it was in the joined text.
        self._breaks = [escape.start() for escape in re.finditer(r"\\[\\\n]", text) if escape[0] == "\\\n"]
        self._joints = [position - 2 * count for count, position in enumerate(self._breaks)]
        self._text = re.sub(r"(\\\\)|\\\n", r"\1", text)

    def match(self, pattern: re.Pattern[str], position: int) -> tuple[re.Match[str] | None, int]:
        """Matches a pattern against the joined text, from a position of the text as written.

        Returns the match or None, and the written position just past it. Each continuation is two characters
        long.
        """
        match = pattern.match(self._text, position - 2 * bisect_left(self._breaks, position))
        if match is None or not match[0]:
            return match, position
        return match, match.end() + 2 * bisect_left(self._joints, match.end())
