"""Tells what an HTTP request destroys, by its method or by its body."""

from __future__ import annotations

import re

from guard.analysis.origins import true_span
from guard.analysis.values import ANYTHING, INHERITED, UNKNOWN, as_typed
from guard.programs.targets import is_own_loopback, without_secrets
from guard.stores.graphql import deleting_mutations
from guard.stores.session import piped_texts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.analysis.call import ProgramCall

_ADVICE = "Fetch and keep the resource first."
_GRAPHQL_ADDRESS = r"(?i)graphql|\bgql\b"
_QUERY_FIELD = r"""\bquery\\?["']?\s*[=:]"""


def find_losses(
    call: ProgramCall, addresses: list[str], bodies: list[str], *, is_graphql: bool = False
) -> None:
    """Records the losses of a request to another machine that deletes by query or sends a deleting GraphQL
    mutation.

    `bodies` may be `@FILE` or `NAME=@FILE`, and may have the request's other values among them.
    """
    distant = _distant(call, addresses or [UNKNOWN])
    if not distant:
        return
    bodies = [text for body in bodies for text in _with_file(call, as_typed(body))]
    for address in distant:
        target = without_secrets(address)
        if target.endswith("/_delete_by_query"):
            is_of_all = any("match_all" in body for body in bodies) or as_typed(address).endswith(
                ("q=*", "q=*:*")
            )
            documents = "every document" if is_of_all else "some documents"
            call.destroy(f"deletes {documents} of an index", target, _ADVICE, bounded=not is_of_all)
            continue
        is_endpoint = is_graphql or bool(re.search(_GRAPHQL_ADDRESS, address))
        documents_sent = [body for body in bodies if is_endpoint or re.search(_QUERY_FIELD, body)]
        if is_endpoint and _is_out_of_view(bodies):
            documents_sent += _likely_bodies(call)
        for document in documents_sent:
            for name in deleting_mutations(document):
                call.destroy(f"sends the mutation {name}", target, _ADVICE)


def report_delete(call: ProgramCall, addresses: list[str]) -> None:
    """Records a loss for an HTTP DELETE to each address that is not this machine."""
    for address in _distant(call, addresses):
        call.destroy("sends a DELETE", without_secrets(address), _ADVICE)


def _distant(call: ProgramCall, addresses: list[str]) -> list[str]:
    """Returns the addresses that are not this machine's own loopback.

    On a server, loopback is that server.
    """
    return [each for each in addresses if not is_own_loopback(call, each)]


def _with_file(call: ProgramCall, body: str) -> list[str]:
    """Returns the texts that a request's body may have: the body itself, or the file's for `@FILE` and
    `NAME=@FILE`.
    """
    named = re.fullmatch(r"(?:(\w+):?=)?@(.+)", body)
    if not named:
        return [body]
    texts = [text.removeprefix(INHERITED) or UNKNOWN for text in call.take_in(named[2]).texts]
    field = f"{named[1]}=" if named[1] else ""
    return [field + text for text in (*texts, *piped_texts(call.analysis))]


def _is_out_of_view(bodies: list[str]) -> bool:
    """Tells whether a request's GraphQL document is missing from its bodies, and may be in a part that is not
    known.
    """
    if any(re.search(r"\bmutation\b|\bquery\b[\s\w]*[({]|[\"'=]\s*\{\s*\w", body) for body in bodies):
        return False
    return any(mark in body for body in bodies for mark in ANYTHING)


def _likely_bodies(call: ProgramCall) -> list[str]:
    """Returns the texts that a body which a program builds is taken to come from: the files just read, and
    the command itself.
    """
    texts = piped_texts(call.analysis)
    if not call.analysis.in_file:
        texts.append(true_span(call.origin.command.span)[0].text)
    return texts
