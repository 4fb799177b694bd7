"""The requests that write, among the calls of inline code and scripts.

A client object is seldom followed, so this goes by the function's name and by its arguments.
"""

from __future__ import annotations

from guard.inline.objects import Items, Value, texts
from guard.programs.outward import WRITING_METHODS, note_requests, only_asks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.analysis.call import Call

_LIBRARIES = ("requests", "httpx", "urllib3", "axios", "got", "ky", "superagent", "httparty", "faraday")
_URLLIB = ("urllib.request.urlopen", "urllib.request.Request")


def note_request(call: Call, name: str, arguments: Items) -> None:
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
        note_requests(call, addresses)


def _texts_in(value: Value) -> list[str]:
    """Returns a body's own text, or that of its `query` field."""
    fields = [each.get(None, "query") if isinstance(each, Items) else (each,) for each in value]
    return [text for field in fields for text in texts(field)]
