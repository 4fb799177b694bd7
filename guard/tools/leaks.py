"""Finds the text that a call sends to a service, in which a hook looks for the project's secret values."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from guard.tools import vocabulary
from guard.tools.request import spread, words_of
from guard.tools.roles import CODE, PATHS, STATEMENTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.analysis.site import Site
    from guard.tools.entries import Entry
    from guard.tools.request import ToolRequest

_LOGIN_IN_ADDRESS = (
    r"(?i)(?<=://)[^/@\s]*@|[?&][\w-]{0,40}(?:auth|key|token|secret|pass|sig|jwt)[\w-]{0,30}=[^&\s]*"
)
_MAX_DEPTH = 20


def sent_texts(request: ToolRequest, entry: Entry, roles: set[str], site: Site) -> list[str]:
    """Returns the texts that an MCP tool's request sends to another machine, but for logins and what goes to
    a store of secrets.

    `roles` are those of the arguments that the request has.
    """
    words = request.name_words()
    action = request.text(*vocabulary.ACTIONS)
    subjects = words if " " in action else words.union(words_of(action))
    if not vocabulary.SECRET_STORES.isdisjoint(map(vocabulary.singular, subjects)):
        return []
    arguments = request.arguments
    if not words.isdisjoint(vocabulary.BROWSERS):
        # To type a password into a field is to log in.
        arguments = {"url": request.text("url")}
    elif not _reaches_a_service(request, entry, roles, words):
        return []
    texts = list(_texts_in(arguments, 0))
    if not any(texts) or not words.isdisjoint(vocabulary.SERVICES):
        return texts
    from guard.tools.backends import database_file, is_on_this_machine

    return [] if is_on_this_machine(request, site) or database_file(request, site) else texts


def _reaches_a_service(request: ToolRequest, entry: Entry, roles: set[str], words: frozenset[str]) -> bool:
    """Tells whether an MCP tool hands its arguments to a service, going by its entry, its arguments' `roles`
    and the `words` of its name.
    """
    if not words.isdisjoint(vocabulary.FILE_DATABASES) or not roles.isdisjoint(CODE):
        return False
    has_loss = entry.get("destroys") or entry.get("irreversible")
    if entry.get("outward", has_loss) or not roles.isdisjoint(STATEMENTS):
        return True
    if "://" in request.text("url", "urls", "endpoint"):
        return True
    is_local = not roles.isdisjoint(PATHS) or not vocabulary.LOCAL_SERVERS.isdisjoint(request.server_words)
    return not is_local and not words.isdisjoint(vocabulary.SERVICES | vocabulary.WEB_READERS)


def _texts_in(value: object, depth: int) -> Iterator[str]:
    """Yields each text at any depth, but for what is named for a login."""
    for each in spread(value) if depth < _MAX_DEPTH else ():
        if isinstance(each, Mapping):
            for name, inner in each.items():
                if name in ("url", "uri", "endpoint", "connection_string") and isinstance(inner, str):
                    yield re.sub(_LOGIN_IN_ADDRESS, "", inner)
                elif not _is_login(str(name)):
                    yield from _texts_in(inner, depth + 1)
        elif isinstance(each, list):
            yield from _texts_in(each, depth + 1)
        elif isinstance(each, str):
            yield each


def _is_login(name: str) -> bool:
    """Tells whether an argument's name says that it is for logging in, as `api_token` does."""
    words = words_of(name)
    return bool(words) and "." not in name and vocabulary.singular(words[-1]) in vocabulary.LOGIN_NAMES
