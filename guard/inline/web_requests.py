"""Finds the web requests that write, among the calls of inline code and scripts.

A client object is seldom followed, so this goes by the function's name and by its arguments.
"""

from __future__ import annotations

import re

from guard.analysis.call import ProgramCall
from guard.analysis.values import ANYTHING
from guard.inline.objects import FILE, Items, Value, texts, texts_of_kind
from guard.leaks.files import secrets_at, secrets_in
from guard.leaks.findings import report_sending
from guard.programs.outward import WRITING_METHODS, note_requests, only_asks
from guard.programs.targets import is_loopback
from guard.stores.requests import report_delete

_LIBRARIES = ("requests", "httpx", "urllib3", "axios", "got", "ky", "superagent", "httparty", "faraday")
_URLLIB = ("urllib.request.urlopen", "urllib.request.Request")
_FOR_LOGGING_IN = ("headers", "auth", "cert", "key", "verify", "cookies", "agent", "httpsAgent")
_MAX_DEPTH = 4
_ADDRESS_IN_CODE = r"https?://[^\s'\"`]+"
_CLIENT_IN_CODE = rf"(?i)\b(?:{'|'.join(_LIBRARIES)}|aiohttp)\b"
# These answer a request themselves, so that it never leaves the process.
_MOCK_IN_CODE = (
    r"\b(?:import responses|respx|requests_mock|MockTransport|ASGITransport|TestClient|nock|msw)\b"
)


def note_request(call: ProgramCall, name: str, arguments: Items) -> None:
    """Records a call as a web request if it writes, with the secrets that it sends and what it deletes.

    `name` is a function's dotted name, or the name of a method whose owner is not known.
    """
    owner, _, function = name.rpartition(".")
    address, settings = arguments.get(0, "url"), arguments
    if name in _URLLIB:
        methods = texts(arguments.get(None, "method"))
        if not methods and texts(arguments.get(1, "data")):
            methods = ("POST",)
    elif function == "fetch":
        settings = next((option for option in arguments.get(1) if isinstance(option, Items)), Items([]))
        methods = texts(settings.get(None, "method"))
    elif function == "request":
        methods, address = texts(arguments.get(0, "method")), arguments.get(1, "url")
    else:
        methods = (function,)
    if not any(method.upper() in WRITING_METHODS for method in methods):
        return
    # A router's `app.post("/users")` and a cache's `put(key)` send nothing.
    is_client = name in (*_URLLIB, "fetch") or owner.lower() in _LIBRARIES
    addresses = [url for url in texts(address) if is_client or url.startswith(("http://", "https://"))]
    bodies = [text for value in (*settings.values[1:], *settings.named.values()) for text in _texts_in(value)]
    addresses = [url for url in addresses if not only_asks(url, bodies)]
    if addresses:
        if not call.analysis.in_file and any(body.startswith(ANYTHING) for body in bodies):
            # A serialiser has made the body, from values that are in the code.
            bodies.append(call.origin.command.span[0].text)
        note_requests(call, addresses, bodies)
        _note_secrets(call, arguments, addresses)
        if "DELETE" in map(str.upper, methods) and not call.analysis.in_file:
            _note_delete(call, addresses, is_client=is_client)


def _note_delete(call: ProgramCall, addresses: list[str], *, is_client: bool) -> None:
    """Reports a DELETE request to these addresses, unless the code uses a library that mocks requests.

    A set or a cache may have addresses as its keys, so a method counts only in code that has a client.
    """
    code = call.origin.command.span[0].text
    if not (is_client or re.search(_CLIENT_IN_CODE, code)) or re.search(_MOCK_IN_CODE, code):
        return
    named = re.findall(_ADDRESS_IN_CODE, code)
    if named and all(map(is_loopback, named)):
        # An address that is not followed is taken for one of those that the code names.
        addresses = [named[0] if address.startswith(ANYTHING) else address for address in addresses]
    # A path alone goes to a base address that is not in view.
    report_delete(call, [address for address in addresses if not address.startswith("/")])


def _texts_in(value: Value) -> list[str]:
    """Returns the texts of a request's body: its own, or if it is a mapping, that of its `query` field."""
    mappings = [option for option in value if isinstance(option, Items)]
    plain = texts(tuple(option for option in value if not isinstance(option, Items)))
    queries = [f"query={text}" for mapping in mappings for text in texts(mapping.get(None, "query"))]
    return [*plain, *queries]


def _note_secrets(call: ProgramCall, arguments: Items, addresses: list[str]) -> None:
    """Reports a secret file in the body, whether it has been read or is only open."""
    sent = body_parts(call, Items(arguments.values[1:], arguments.named))
    files = texts_of_kind(sent, FILE)
    if not (files or call.analysis.secrets_read):
        return
    secrets = secrets_in(call.analysis, texts(sent))
    for path in files:
        secrets += secrets_at(call, path)
    report_sending(call, secrets, addresses)


def body_parts(call: ProgramCall, items: Items, depth: int = 0) -> Value:
    """Returns all that is nested in the arguments, but for what serves to log in."""
    named = [value for name, value in items.named.items() if name not in _FOR_LOGGING_IN]
    call.analysis.spend(len(named) + len(items.values))
    parts: list[object] = []
    for value in (*items.values, *named):
        for option in value:
            if not isinstance(option, Items):
                parts.append(option)
            elif depth < _MAX_DEPTH:
                parts += body_parts(call, option, depth + 1)
    return tuple(parts)
