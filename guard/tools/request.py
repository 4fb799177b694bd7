"""Describes one call of a tool: its name in words, and its arguments by names that ignore their style."""

from __future__ import annotations

import re
from collections.abc import Mapping
from itertools import pairwise

from guard.analysis.values import without_marks
from guard.tools.vocabulary import ACTIONS

_WORD = re.compile(r"[A-Z]+[0-9]*(?![a-z])|[A-Z]?[a-z0-9]+")
_MAX_NAME = 300
# Some servers take one object, with the real arguments in it.
_ENVELOPES = ("params", "input", "request", "args", "arguments", "parameters")
_NO = ("", "false", "no", "0")


def words_of(name: str) -> list[str]:
    """Splits a name in snake, kebab or camel case into words in lower case."""
    return [word.lower() for word in _WORD.findall(name[:_MAX_NAME])]


def plain(name: str) -> str:
    """Returns the name in snake case."""
    return "_".join(words_of(name))


def split_name(name: str) -> tuple[str, str]:
    """Returns the server and the tool in `mcp__SERVER__TOOL`. Any other name is all the tool's."""
    server, separator, tool = name.removeprefix("mcp__").partition("__")
    return (server, tool) if separator and name.startswith("mcp__") else ("", name)


class ToolRequest:
    """A request is one call of an MCP tool, with its arguments under names in snake case.

    `server` is the user's alias for its server, and is empty where a host joins that to the tool's name.
    """

    __slots__ = ("server", "tool", "server_words", "tool_words", "arguments")

    def __init__(self, server: str, tool: str, arguments: object) -> None:
        if not server:
            server, tool = split_name(tool)
        self.server = without_marks(server[:_MAX_NAME])
        self.tool = without_marks(tool[:_MAX_NAME]) or "the tool"
        self.server_words = words_of(server)
        self.tool_words = words_of(tool)
        self.arguments = _by_plain_names(arguments)
        if len(self.arguments) == 1 and not self.arguments.keys().isdisjoint(_ENVELOPES):
            (inner,) = self.arguments.values()
            self.arguments = _by_plain_names(inner) or self.arguments
        elif not self.arguments.keys().isdisjoint(ACTIONS):
            # One argument names an operation, and another holds that operation's own.
            for name in _ENVELOPES:
                self.arguments = _by_plain_names(self.arguments.get(name)) | self.arguments

    def name_words(self) -> frozenset[str]:
        """Returns the words of the alias and of the tool's name, and each pair joined, as in `GitHub`."""
        words = self.server_words + self.tool_words
        return frozenset(words + [first + second for first, second in pairwise(words)])

    def values(self, name: str) -> list[object]:
        """Returns what an argument holds, with lists spread. `a.b` is the `b` of each object in `a`."""
        first, *inner = name.split(".")
        found = spread(self.arguments.get(plain(first)))
        for key in map(plain, inner):
            found = [value for each in found for value in spread(_by_plain_names(each).get(key))]
        return found

    def texts(self, name: str) -> list[str]:
        """Returns those of an argument's values that are text, numbers or booleans, as text, and leaves out
        empty ones.
        """
        scalars = [value for value in self.values(name) if isinstance(value, str | int | float)]
        return [text for text in map(_as_text, scalars) if text]

    def text(self, *names: str) -> str:
        """Returns the first text of the first of the arguments that has one."""
        return next((text for name in names for text in self.texts(name)), "")

    def is_set(self, name: str) -> bool:
        """Tells whether an argument is there, and is neither empty nor false."""
        return any(value and str(value).lower() not in _NO for value in self.values(name))

    def size(self) -> int:
        """Returns about how much text the arguments have, for the budget of the analysis."""
        outer = [value for given in self.arguments.values() for value in spread(given)]
        inner = [value for each in outer if isinstance(each, Mapping) for value in each.values()]
        return sum(len(value) for value in outer + inner if isinstance(value, str))


def _by_plain_names(arguments: object) -> dict[str, object]:
    """Returns a mapping with its keys in snake case and without its null values.

    Anything but a mapping gives an empty one.
    """
    if not isinstance(arguments, Mapping):
        return {}
    return {plain(str(name)): value for name, value in arguments.items() if value is not None}


def spread(value: object) -> list[object]:
    """Returns the items of a list, or else the value alone."""
    if isinstance(value, str) and value.lstrip().startswith(('["', "[{", '{"', "{}")):
        # Models often send a list or an object as JSON text, and many servers accept that.
        value = _decoded(value)
    if isinstance(value, list | tuple):
        return list(value)
    return [] if value is None else [value]


def _decoded(text: str) -> object:
    """Returns the value of JSON text, or the text itself if it is not valid."""
    import json

    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _as_text(value: str | int | float) -> str:
    """Returns an argument's value as text, spelled as JSON would, and without the analysis's own marks."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return without_marks(str(value))
