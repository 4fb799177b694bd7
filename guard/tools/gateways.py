"""Finds the calls that a gateway's tool passes on to other tools."""

from __future__ import annotations

from guard.tools import vocabulary
from guard.tools.request import ToolRequest

_NAMES = ("tool_name", "tool", "tool_slug", "name")
_ARGUMENTS = ("arguments", "args", "params", "parameters", "input", "tool_input", "tool_args")
_BATCHES = ("tools", "calls", "tool_calls", "operations")
_GATEWAY_WORDS = frozenset(("tool", "tools", "mcp", "batch"))


def requests_within(request: ToolRequest) -> list[ToolRequest]:
    """Returns the requests that a gateway's tool, such as `call_tool`, passes on to other tools.

    Any other tool has none.
    """
    words = request.tool_words
    if vocabulary.RUNNING.isdisjoint(words) and "use" not in words:
        return []
    batch = [
        ToolRequest(request.server, request.tool, each) for name in _BATCHES for each in request.values(name)
    ]
    # Many things have a `name`, so that counts only where the tool says that it calls tools.
    names = _NAMES[:-1] if _GATEWAY_WORDS.isdisjoint(words[-2:]) else _NAMES
    return [_passed_on(each, each.text(*names)) for each in batch or [request] if each.text(*names)]


def _passed_on(outer: ToolRequest, tool: str) -> ToolRequest:
    """Returns the request that a gateway's request, or one item of its batch, makes of the named tool."""
    arguments = next((value for name in _ARGUMENTS for value in outer.values(name)), None)
    return ToolRequest(outer.text("server", "server_name") or outer.server, tool, arguments)
