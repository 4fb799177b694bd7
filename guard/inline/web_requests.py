"""The requests that write, among the calls of inline code and scripts.

A client object is seldom followed, so this goes by the function's name and by its arguments.
"""

from __future__ import annotations

import re

from guard.analysis.values import ANYTHING
from guard.inline.objects import FILE, Items, Value, texts, texts_of_kind
from guard.programs.outward import WRITING_METHODS, note_requests, only_asks
from guard.programs.targets import is_loopback

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.analysis.call import ProgramCall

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
    """`name` is a function's dotted name, or the name of a method whose owner is not known."""
    owner, _, function = name.rpartition(".")
    address, settings = arguments.get(0, "url"), arguments
    if name in _URLLIB:
        methods = texts(arguments.get(None, "method"))
        if not methods and texts(arguments.get(1, "data")):
            methods = ("POST",)
    elif function == "fetch":
        settings = next((each for each in arguments.get(1) if isinstance(each, Items)), Items([]))
        methods = texts(settings.get(None, "method"))
    elif function == "request":
        methods, address = texts(arguments.get(0, "method")), arguments.get(1, "url")
    else:
        methods = (function,)
    if not any(method.upper() in WRITING_METHODS for method in methods):
        return
    # A router's `app.post("/users")` and a cache's `put(key)` send nothing.
    is_client = name in (*_URLLIB, "fetch") or owner.lower() in _LIBRARIES
    addresses = [each for each in texts(address) if is_client or each.startswith(("http://", "https://"))]
    bodies = [text for value in (*settings.values[1:], *settings.named.values()) for text in _texts_in(value)]
    addresses = [each for each in addresses if not only_asks(each, bodies)]
    if addresses:
        if not call.analysis.in_file and any(body.startswith(ANYTHING) for body in bodies):
            # A serialiser has made the body, from values that are in the code.
            bodies.append(call.origin.command.span[0].text)
        note_requests(call, addresses, bodies)
        _note_secrets(call, arguments, addresses)
        if "DELETE" in map(str.upper, methods) and not call.analysis.in_file:
            _note_delete(call, addresses, is_client=is_client)


def _note_delete(call: ProgramCall, addresses: list[str], *, is_client: bool) -> None:
    """A set or a cache may have addresses as its keys, so a method counts only in code that has a client."""
    code = call.origin.command.span[0].text
    if not (is_client or re.search(_CLIENT_IN_CODE, code)) or re.search(_MOCK_IN_CODE, code):
        return
    from guard.stores.requests import report_delete

    named = re.findall(_ADDRESS_IN_CODE, code)
    if named and all(map(is_loopback, named)):
        # An address that is not followed is taken for one of those that the code names.
        addresses = [named[0] if address.startswith(ANYTHING) else address for address in addresses]
    # A path alone goes to a base address that is not in view.
    report_delete(call, [address for address in addresses if not address.startswith("/")])


def _texts_in(value: Value) -> list[str]:
    """Returns a body's own text, or that of its `query` field."""
    fields = [each for each in value if isinstance(each, Items)]
    own = texts(tuple(each for each in value if not isinstance(each, Items)))
    return [*own, *(f"query={text}" for each in fields for text in texts(each.get(None, "query")))]


def _note_secrets(call: ProgramCall, arguments: Items, addresses: list[str]) -> None:
    """Reports a secret file in the body, whether it has been read or is only open."""
    sent = body_parts(call, Items(arguments.values[1:], arguments.named))
    files = texts_of_kind(sent, FILE)
    if not (files or call.analysis.secrets_read):
        return
    from guard.leaks.files import secrets_at, secrets_in
    from guard.leaks.findings import report_sending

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
