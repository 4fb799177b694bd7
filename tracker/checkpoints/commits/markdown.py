"""Edits a Markdown file of the user's by whole lines, so that every other byte stays."""

from __future__ import annotations

import re

from grammar.errors import RingfenceError
from grammar.text import split_mark

_WIDE_BOMS = (b"\xff\xfe", b"\xfe\xff")
_LINE_END = re.compile(r"(\r\n|\r|\n)")
_LIST_MARKER = re.compile(r" {0,3}(?:[-+*]|\d{1,9}[.)])(?: {1,4}(?! )| |$)")
_FENCE = re.compile(r" {0,3}(`{3,}(?=[^`]*$)|~{3,})")
_VERBATIM_TAG = re.compile(r" {0,3}<(pre|script|style|textarea)(?![^\s>])", re.IGNORECASE)
_COMMENT_END = re.compile("-->")
_CODE_OR_ESCAPE = re.compile(r"\\.|(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)")
# Whoever comments out lines of ours does not mean the mark on the first of them to end the comment.
_OWN_MARK = re.compile(r"<!-- ringfence \w+ -->")


class Document:
    """A document is a Markdown file as lines that can be edited, with its line ends and byte-order mark kept.

    `lines` are without their ends. `blocks` maps the first line of each code fence, comment or `<pre>` to the
    line after its last, and `unclosed` is the one that runs to the end of the file, if any. Those two and
    `end` describe the file as it was read.
    """

    __slots__ = ("lines", "blocks", "unclosed", "end", "_line_ends", "_bom")

    def __init__(self, content: bytes, title: str) -> None:
        """Splits the content into lines and finds its blocks.

        It raises for UTF-16 or NUL bytes, naming `title`.
        """
        if content.startswith(_WIDE_BOMS) or b"\0" in content:
            cause = "is UTF-16 or UTF-32 text" if content.startswith(_WIDE_BOMS) else "holds NUL bytes"
            raise RingfenceError(f"{title} {cause}, so it is left as it is; save it as UTF-8")
        self._bom, text = split_mark(content.decode("utf-8", "surrogateescape"))
        # The parts are lines and their ends in turn. The last is empty if the text has a final newline.
        parts = _LINE_END.split(text)
        self.lines: list[str] = parts[::2] if parts[-1] else parts[:-1:2]
        self._line_ends: list[str] = [*parts[1::2], ""][: len(self.lines)]
        self.blocks, self.unclosed = _find_blocks(self.lines)
        # Where new text can go: a block that is never closed would swallow what follows it.
        self.end = len(self.lines) if self.unclosed is None else self._top_level_line(self.unclosed)

    def __bytes__(self) -> bytes:
        text = "".join(map(str.__add__, self.lines, self._line_ends))
        return (self._bom + text).encode("utf-8", "surrogateescape")

    def prose(self) -> list[tuple[int, str]]:
        """Returns the number and the text of each line that lies in no code fence, comment or `<pre>`."""
        hidden = {number for start, stop in self.blocks.items() for number in range(start, stop)}
        return [(number, line) for number, line in enumerate(self.lines) if number not in hidden]

    def next_text(self, start: int) -> int | None:
        """Returns the number of the first line from `start` on that is not blank, or None."""
        return next((number for number in range(start, len(self.lines)) if self.lines[number].strip()), None)

    def replace(self, start: int, stop: int, lines: list[str]) -> None:
        """Puts the lines in the place of those from `start` up to `stop`.

        The new lines end as the one before `stop` does. A file without a final newline gets none.
        """
        ends = self._line_ends
        # The last line may have no end, so the one before it and the file's first are tried too.
        candidates = [*reversed(ends[max(stop - 2, 0) : stop]), *ends[:1]]
        newline = next(filter(None, candidates), "\n")
        new_ends = [newline] * len(lines)
        if lines and stop == len(ends) and ends[-1:] == [""]:
            ends[-1], new_ends[-1] = newline, ""
        self.lines[start:stop] = lines
        ends[start:stop] = new_ends

    def append(self, lines: list[str], *, apart: bool = True) -> None:
        """Adds lines at `end`, after a blank line if they are to stand `apart`."""
        before = [""] if apart and self.end and self.lines[self.end - 1].strip() else []
        after = [""] if self.end < len(self.lines) else []
        self.replace(self.end, self.end, [*before, *lines, *after])

    def _top_level_line(self, last: int) -> int:
        """Returns the nearest line at or above `last` that is not indented and is in no block, or 0."""
        inner = {number for start, stop in self.blocks.items() for number in range(start + 1, stop)}
        for number in range(last, 0, -1):
            if number not in inner and self.lines[number][:1].strip():
                return number
        return 0


def _find_blocks(lines: list[str]) -> tuple[dict[int, int], int | None]:
    """Finds the code fences, comments and tags such as `<pre>` in Markdown, also within list items.

    Returns the line after each block's last by its first line, and the first line of a block that is still
    open at the end of the file, or None.
    """
    blocks: dict[int, int] = {}
    margins = [0]  # where the text of each open list item starts
    start, closer = 0, None
    for number, line in enumerate(lines):
        line = _OWN_MARK.sub("", line).expandtabs(4)
        indent = len(line) - len(line.lstrip(" "))
        if indent == len(line):
            continue
        if closer and (indent >= margins[-1] or closer is _COMMENT_END):
            blocks[start] = number + 1
            if closer.search(line[min(indent, margins[-1]) :]):
                closer = _COMMENT_END if closer is _COMMENT_END and _leaves_comment_open(line) else None
            continue
        while margins[-1] > indent:
            margins.pop()
        while marker := _LIST_MARKER.match(line, margins[-1]):
            margins.append(marker.end())
        if closer := _closer_for(line[margins[-1] :]):
            start = number
            blocks[start] = number + 1
    return blocks, start if closer else None


def _closer_for(text: str) -> re.Pattern[str] | None:
    """Returns the pattern that ends the block which this line leaves open, or None if it opens none."""
    if fence := _FENCE.match(text):
        return re.compile(rf"^ {{0,3}}{fence[1]}+ *$")
    if tag := _VERBATIM_TAG.match(text):
        closer = re.compile(f"</{tag[1]}>", re.IGNORECASE)
        return None if closer.search(text) else closer
    if "<!--" in text and _leaves_comment_open(_CODE_OR_ESCAPE.sub("", text)):
        return _COMMENT_END
    return None


def _leaves_comment_open(text: str) -> bool:
    """Tells whether the text starts an HTML comment that it does not end."""
    return "<!--" in text.rpartition("-->")[2]
