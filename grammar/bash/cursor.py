"""Keeps a position in bash text, and the limits on getting there."""

from __future__ import annotations

import re

from grammar.errors import LimitError
from grammar.limits import Effort

TYPE_CHECKING = False
if TYPE_CHECKING:
    from grammar.bash.continuations import JoinedLines
    from grammar.node import Span
    from grammar.source import Source


class Cursor:
    """A cursor is a position in bash text, with the depth of nesting there.

    `take`, `sees` and `take_match` look through line continuations, which may stand inside any token.
    """

    __slots__ = ("source", "text", "position", "depth", "effort", "continued", "joined", "dead_ends")

    is_zsh = False

    def __init__(self, source: Source, depth: int = 0, effort: Effort | None = None) -> None:
        self.source = source
        self.text = text = source.text
        self.position = 0
        self.depth = depth
        self.effort = effort or Effort(len(text))
        # Where a first reading failed, and where it ended. To try it again at each level of nesting
        # would take exponential time.
        self.dead_ends: dict[int, int] = {}
        self.continued = "\\\n" in text
        self.joined: JoinedLines | None = None
        # The usual continuation, after a space, breaks no token.
        if self.continued and text.count("\\\n") > text.count(" \\\n"):
            from grammar.bash import continuations

            self.joined = continuations.JoinedLines(text)

    def span_from(self, start: int) -> Span:
        return self.source, start, self.position

    def take(self, spelling: str) -> bool:
        """Moves past `spelling` if it comes next, and tells whether it did."""
        if self.text.startswith(spelling, self.position):
            self.position += len(spelling)
            return True
        return self.joined is not None and self.take_match(re.compile(re.escape(spelling))) is not None

    def sees(self, spelling: str) -> bool:
        """Tells whether `spelling` comes next, without moving."""
        start = self.position
        comes_next = self.take(spelling)
        self.position = start
        return comes_next

    def take_match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Moves past `pattern` if it comes next, and returns the match or None.

        Only the texts of the match are of use, not its offsets, since it may be one in the joined lines.
        """
        if self.joined is not None:
            match, self.position = self.joined.match(pattern, self.position)
        elif match := pattern.match(self.text, self.position):
            self.position = match.end()
        return match

    def descend(self) -> None:
        """Counts one more level of nesting, and raises a LimitError if that is too deep."""
        self.depth += 1
        if self.depth > self.effort.deepest:
            self.effort.deepest = self.depth
            self.source.check_nesting(self.depth, self.position)

    def go_back(self, position: int) -> None:
        """Moves back to text that has to be read in another way. Too much rereading raises a LimitError."""
        self.effort.rereads_left -= self.position - position
        self.position = position
        if self.effort.rereads_left < 0:
            where = self.source.absolute(position), *self.source.locate(position)
            raise LimitError("too much nested text that can be read in two ways", *where)
