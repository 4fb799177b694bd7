"""Reads the variables of an env file, with python-dotenv."""

from __future__ import annotations

import io
import re

from dotenv.parser import parse_stream

# People keep an earlier key, or the live one, in a comment.
_COMMENTED_OUT = re.compile(r"(?m)^[ \t]*#+[ \t]*((?:export +)?[A-Za-z_]\w*=.*)")


def assignments_in(text: str) -> list[tuple[str, str]]:
    """Returns each name with its value, also for a name that is set twice or is commented out."""
    pairs = _parsed(text)
    for line in _COMMENTED_OUT.findall(text):
        pairs += _parsed(line)
    return [(name, value) for name, value in pairs if value]


def variables_in(text: str) -> dict[str, str]:
    """Returns what a loader takes from the file: the last value of each name, even an empty one."""
    return dict(_parsed(text))


def _parsed(text: str) -> list[tuple[str, str]]:
    """Returns the name and the value of each assignment in an env file's text, in order, even past a stray
    quote.
    """
    pairs = []
    for binding in parse_stream(io.StringIO(text)):
        if binding.key and binding.value is not None:
            # The dotenv of Node also takes backticks for quotes.
            pairs.append((binding.key, binding.value.strip("`").strip()))
        elif binding.error:
            # One stray quote takes the lines up to the next one with it. Other readers get past that.
            for line in binding.original.string.splitlines():
                name, _, value = line.strip().removeprefix("export ").partition("=")
                if name.strip().isidentifier() and value:
                    pairs.append((name.strip(), value.strip(" \t\"';")))
    return pairs
