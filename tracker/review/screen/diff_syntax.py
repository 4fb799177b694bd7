"""Syntax highlighting for the few lines that are on the screen, in the terminal's own colours."""

from __future__ import annotations

import os
from bisect import bisect_right
from fnmatch import fnmatchcase
from functools import cache
from itertools import accumulate
from typing import TYPE_CHECKING

from rich.style import Style
from rich.text import Span

if TYPE_CHECKING:
    from pygments.lexer import Lexer

# Red and green mean removed and added. Yellow is hard to read on white, and blue on black.
_STYLES = {
    ("Comment",): Style(dim=True, italic=True),
    ("Comment", "Preproc"): Style(color="magenta"),
    ("Generic", "Heading"): Style(bold=True),
    ("Generic", "Subheading"): Style(bold=True),
    ("Keyword",): Style(color="magenta"),
    ("Literal", "Number"): Style(color="cyan"),
    ("Literal", "String"): Style(color="cyan"),
    ("Name", "Class"): Style(bold=True),
    ("Name", "Decorator"): Style(color="magenta"),
    ("Name", "Function"): Style(bold=True),
    ("Name", "Tag"): Style(color="magenta"),
    ("Operator", "Word"): Style(color="magenta"),
}


def load_lexer(path: str) -> Lexer | None:
    """Returns the lexer for a file of that name. The first call for a language is slow."""
    # The library's own search by file name reads the metadata of every installed package, at each call.
    from pygments.lexers import find_lexer_class, get_all_lexers

    name = os.path.basename(path)
    candidates = []
    for language, _, patterns, _ in get_all_lexers(plugins=False):
        for pattern in patterns:
            if _matches(name, pattern) and (lexer_class := find_lexer_class(language)):
                candidates.append((pattern == name, lexer_class.priority, language, lexer_class))
    return max(candidates, key=lambda candidate: candidate[:3])[3]() if candidates else None


def _matches(name: str, pattern: str) -> bool:
    """Tells whether the file's name fits the glob.

    Most of the thousand patterns are plain endings, which need no compiling.
    """
    ending = pattern.removeprefix("*.")
    if ending != pattern and ending.isalnum():
        return name.endswith(f".{ending}")
    return fnmatchcase(name, pattern)


def syntax_spans(lexer: Lexer, lines: list[str]) -> list[list[Span]]:
    """Returns the styled spans of each line. They are read as one text, since a string may span several."""
    starts = [0, *accumulate(len(line) + 1 for line in lines)]
    spans: list[list[Span]] = [[] for _ in lines]
    # The library's own offsets start anew in a block of another language, such as code in Markdown.
    end = 0
    for _, token, value in lexer.get_tokens_unprocessed("\n".join(lines) + "\n"):
        start, end = end, end + len(value)
        style = _style_of(tuple(token))
        if style is None:
            continue
        row = bisect_right(starts, start) - 1
        while row < len(lines) and starts[row] < end:
            offset = starts[row]
            spans[row].append(Span(max(start - offset, 0), min(end - offset, len(lines[row])), style))
            row += 1
    return spans


@cache
def _style_of(token: tuple[str, ...]) -> Style | None:
    """Returns the style of a Pygments token type or of its nearest parent that has one, and else None."""
    while token and token not in _STYLES:
        token = token[:-1]
    return _STYLES.get(token)
