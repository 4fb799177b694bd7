"""Applies a model's `outward` key, which says what a program does beyond this machine's files."""

from __future__ import annotations

import re

from guard.analysis import changes
from guard.analysis.call import ProgramCall
from guard.analysis.streams import INHERITED_TEXT
from guard.analysis.values import as_typed
from guard.programs.declared import is_remote, only_shows
from guard.programs.models import Model
from guard.programs.options import Arguments
from guard.programs.targets import Naming, host_of, is_database_file, without_login

READING_METHODS = ("GET", "HEAD", "OPTIONS")
WRITING_METHODS = ("POST", "PUT", "PATCH", "DELETE")
_SEARCH_ENDPOINTS = ("/_search", "/_msearch", "/_count", "/_mget")
_SIGNS_OF_A_LOSS = ("mutation", "graphql", "gql", "_delete_by_query")
# HTTPie's `name=text`, `name:=json` and `name@file`, but neither `name==query` nor `Header:value`.
_BODY_ITEM = r"[^:=@]*(?:=(?!=)|:=|@)"


def note_outward(call: ProgramCall, model: Model, arguments: Arguments) -> None:
    """Records the request, the write to a database or the act on a service that the model's `outward` names.

    Help, dry runs, requests that only ask and databases that are files of the project are left out.
    """
    if only_shows(call, model, arguments):
        return
    kind = model["outward"]
    naming = Naming(call, model, arguments, arguments.operands)
    sources = model.get("target", "") if kind == changes.DATABASE else ""
    if "subject" in model:
        sources = model["subject"]
    subjects = naming.values(sources)
    if kind == changes.REQUEST:
        bodies = [value for _, value in arguments.options if value]
        if not any(only_asks(address, bodies) for address in arguments.operands):
            bodies += [f"@{path}" for path in arguments.values("--input", "--post-file", "--body-file")]
            note_requests(call, subjects, bodies, is_graphql="graphql" in arguments.operands)
        return
    if model.get("remote"):
        subjects = list(filter(is_remote, subjects))
        if not subjects:
            return
    if kind == changes.DATABASE and subjects and all(map(is_database_file, subjects)):
        return
    if kind == changes.DATABASE and call.connection is not None:
        if call.connection.changes_only_files():
            return
        call.connection.note_write()
        if model.get("migrations") and call.analysis.site.inspector is not None:
            from guard.databases.migration_files import judge_migrations

            judge_migrations(call.connection, model["migrations"], arguments)
    server = map(without_login, naming.values(model.get("server", "")))
    named = ", ".join(map(without_login, subjects))
    call.reach(kind, "/".join(filter(None, (*server, named))), call.connection)


def note_requests(
    call: ProgramCall, addresses: list[str], bodies: list[str], *, is_graphql: bool = False
) -> None:
    """Notes a request that writes, for each address. With none, the host is not known."""
    text = " ".join((*addresses, *bodies)).lower()
    if is_graphql or any(sign in text for sign in _SIGNS_OF_A_LOSS):
        from guard.stores.requests import find_losses

        find_losses(call, addresses, bodies, is_graphql=is_graphql)
    for address in addresses or [""]:
        if host_of(address) in ("api.github.com", "gitlab.com"):
            from guard.programs.releases.code_hosts import request

            request(call, address, bodies)
        if not address.lower().startswith("file:"):
            call.reach(changes.REQUEST, host_of(address))


def only_asks(address: str, bodies: list[str]) -> bool:
    """Tells whether a request with a body only reads: it is a search, or a GraphQL query that is in view."""
    path = as_typed(address).partition("?")[0].rstrip("/")
    if not path.endswith("graphql"):
        return path.endswith(_SEARCH_ENDPOINTS)
    text = "\n".join(bodies)
    is_in_view = re.search(r"""(?:\bquery["']?\s*[=:]|^)\s*["']?\s*(?:query\b|fragment\b|\{\s*\w)""", text)
    return bool(is_in_view) and not re.search(r"\bmutation\b", text)


def httpie(call: ProgramCall, arguments: Arguments) -> None:
    """Records the request of HTTPie or xh, if it writes.

    They take `[METHOD] URL [ITEM...]`. With no method, they send a POST if there is a body.
    """
    if arguments.has("--offline", "--help"):
        return
    operands = arguments.operands
    # The value of an option that the model does not list may come first.
    starts = [index for index, word in enumerate(operands) if _is_method(word) or _is_address(word)]
    words = operands[starts[0] if starts else 0 :]
    method = words.pop(0).upper() if words and _is_method(words[0]) else ""
    if not words or method in READING_METHODS:
        return
    address, *items = words
    has_body = arguments.has("--raw") or any(re.match(_BODY_ITEM, item) for item in items)
    if (
        not has_body
        and not arguments.has("-I", "--ignore-stdin")
        and (method or call.stdin.texts != INHERITED_TEXT.texts or call.analysis.piped_files)
    ):
        has_body = True
        items.append("@-")
    if (method or has_body) and not only_asks(address, items):
        note_requests(call, [address], [*items, *arguments.values("--raw")])


def _is_method(word: str) -> bool:
    return word.upper() in (*READING_METHODS, *WRITING_METHODS)


def _is_address(word: str) -> bool:
    """Tells whether a word looks like a URL to HTTPie, which also takes `:3000/path` and `host.com/path`."""
    return bool(re.match(r"\w+://|:\d*(?:/|$)|localhost\b|[\w.-]+\.[\w-]+(?::\d+)?/", word))
