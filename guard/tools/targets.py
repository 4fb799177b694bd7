"""Names what a tool acts on, from its arguments, and never with a secret."""

from __future__ import annotations

from guard.programs.targets import without_secrets
from guard.tools import vocabulary

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.tools.entries import Entry
    from guard.tools.request import ToolRequest

_MAX_NAMED = 5
_MAX_LENGTH = 120


def target_of(entry: Entry, request: ToolRequest) -> str:
    """Returns the name of what a request acts on: the server's alias, and then the arguments that the entry's
    `target` lists, or else all that name something.
    """
    names = entry["target"].split() if "target" in entry else _naming_arguments(request)
    parts = [_listed(request.texts(name)) for name in names]
    return "/".join(filter(None, (request.server or request.tool, *parts)))


def _naming_arguments(request: ToolRequest) -> list[str]:
    """Returns the request's arguments that name something and are no secret, from the widest thing to the
    narrowest.

    The order is fixed, so that one thing has one target however the call is spelled.
    """
    ranked = []
    for name in request.arguments:
        words = [vocabulary.singular(word) for word in name.split("_")]
        is_secret = not vocabulary.SECRETS.isdisjoint(words) and words[-1] not in ("id", "name")
        if words[-1] in vocabulary.NAMING and not is_secret:
            ranks = [vocabulary.NAMING.index(word) for word in words if word in vocabulary.NAMING]
            ranked.append((min(ranks), name))
    return [name for _, name in sorted(ranked)]


def _listed(values: list[str]) -> str:
    """Returns the first few values, joined by commas and without secrets, with a star for any that are left
    out.
    """
    named = [without_secrets(value) for value in values[:_MAX_NAMED] if len(value) <= _MAX_LENGTH]
    if len(named) < len(values):
        # A star keeps the target from being allowed by itself, since it no longer tells all.
        named.append("*")
    return " ".join(",".join(named).split())
