"""Finds the entry that describes a tool: the user's, or else the catalog's."""

from __future__ import annotations

import marshal
import os
from fnmatch import fnmatchcase

from grammar.cache import Built
from guard.tools.request import plain

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any, TypeAlias

    from guard.tools.request import ToolRequest

    Entry: TypeAlias = dict[str, Any]

_packed: dict[str, list[tuple[list[str], bytes]]] = {}


def catalog() -> Built:
    """Returns the catalog of known MCP tools, which is compiled from catalog.toml when it is first needed,
    and then cached.
    """
    here = os.path.dirname(__file__)
    sources = [os.path.join(here, name) for name in ("catalog.toml", "compiler.py", "request.py")]

    def build() -> object:
        from guard.tools.compiler import compile_catalog

        return compile_catalog(sources[0])

    return Built("tools", sources, build)


def users_entry(servers: Mapping[str, Mapping[str, Any]], request: ToolRequest) -> Entry | None:
    """Returns the entry for a request among those that the user's settings have for `servers`, or None.

    The user knows their own aliases, so a name has to match whole. One with no `*` comes first.
    """
    whole = "_".join(request.server_words + request.tool_words)
    matches = []
    for aliases, tools in servers.items():
        for names, entry in tools.items():
            pairs = [(_pattern(alias), _pattern(name)) for alias in aliases.split() for name in names.split()]
            for alias, name in pairs:
                if request.server:
                    is_server = fnmatchcase("_".join(request.server_words), alias)
                    is_match = is_server and fnmatchcase("_".join(request.tool_words), name)
                else:
                    spellings = (whole, whole.removeprefix("mcp_"), f"_{whole}")
                    is_match = any(fnmatchcase(each, f"{alias}_{name}") for each in spellings)
                if is_match and _has_shape(entry, request):
                    matches.append((("*" in name, "*" in alias), entry))
    return dict(min(matches, key=lambda match: match[0])[1]) if matches else None


def catalog_entry(request: ToolRequest) -> Entry | None:
    """Returns the catalog's entry for a request, or None.

    A tool is known by a word of its server's alias, or under any alias by its `shape`.
    """
    if not _packed:
        _packed.update(catalog().load())
    words = request.tool_words
    by_shape = None
    # A joined name may be split anywhere.
    for start in range(1 if request.server else len(words)):
        alias = "_".join(request.server_words + words[:start])
        for aliases, packed in _packed.get("_".join(words[start:]), ()):
            entry: Entry = marshal.loads(packed)
            if not _fits(entry, request):
                continue
            if _names_one_of(alias, aliases):
                return entry
            if by_shape is None and "shape" in entry and _has_shape(entry, request):
                by_shape = entry
    return by_shape


def with_conditions(entry: Entry, request: ToolRequest) -> Entry:
    """Returns the entry with each `when` that holds for the request laid over it.

    Any one of its `NAME` or `NAME=PATTERN` is enough.
    """
    result = {key: value for key, value in entry.items() if key != "when"}
    for conditions, overlay in entry.get("when", {}).items():
        if any(_holds(condition, request) for condition in conditions.split()):
            result |= with_conditions(overlay, request)
    return result


def _holds(condition: str, request: ToolRequest) -> bool:
    """Tells whether a request meets a condition: `NAME` for an argument that is set, or `NAME=PATTERN` for
    one that matches.
    """
    name, equals, pattern = condition.partition("=")
    if not equals:
        return request.is_set(name)
    return any(fnmatchcase(text.lower(), pattern.lower()) for text in request.texts(name))


def _pattern(name: str) -> str:
    """Returns a glob for a name in snake case, with its stars kept."""
    return "*".join(map(plain, name.split("*")))


def _names_one_of(alias: str, aliases: list[str]) -> bool:
    """Tells whether a server's alias, in snake case, has one of the `aliases` in it.

    Up to three words are joined, since `GitHub` has two words and `github` one.
    """
    words = alias.split("_")
    runs = {"".join(words[start : start + length]) for start in range(len(words)) for length in (1, 2, 3)}
    return any(each.replace("_", "") in runs for each in aliases)


def _fits(entry: Entry, request: ToolRequest) -> bool:
    """Tells whether the request has one of the arguments that the entry describes, where the entry depends on
    those.

    Another server may have the same alias and the same tool, with other names for the arguments.
    """
    if "arguments" not in entry or not entry.keys().isdisjoint(("command", "reads", "outward")):
        return True
    names = [name for each, role in entry["arguments"].items() if role != "cwd" for name in each.split()]
    return any(map(request.texts, names))


def _has_shape(entry: Mapping[str, Any], request: ToolRequest) -> bool:
    """Tells whether the request has every argument that the entry lists under `shape`."""
    return all(plain(name) in request.arguments for name in entry.get("shape", "").split())
