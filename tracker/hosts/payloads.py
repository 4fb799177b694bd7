"""Reads the fields of a payload, which is the JSON object that a host sends for an event.

The names that all hosts share are here too.
"""

from __future__ import annotations

import os

from grammar.errors import RingfenceError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeAlias

    Payload: TypeAlias = dict[str, Any]

SERVER_NAME = "ringfence"
# With one of these on, a host needs `ringfence mcp`.
SERVED_FEATURES = ("jobs", "roadmap")
# Our own server judges and checkpoints these itself.
OWN_TOOLS = (
    *("it_spawn", "it_status", "it_set_patience", "it_kill"),
    *("roadmap_list", "roadmap_show", "roadmap_plan", "roadmap_next", "roadmap_done", "save_park"),
)
# It matches the MCP tools of most hosts. Cursor translates only this form, when it runs Claude Code's hook.
SERVER_TOOLS_MATCHER = "mcp__.*__.*"
# How long most MCP clients wait for a call. They take it over from their SDK.
DEFAULT_CALL_SECONDS = 60


class PayloadError(RingfenceError):
    """An event lacks something that its host always sends."""


def optional(payload: Payload, key: str) -> str:
    """Returns the text under `key`, or "" if it is missing or is not text."""
    value = payload.get(key)
    return value if isinstance(value, str) else ""


def in_response(payload: Payload, *keys: str) -> str:
    """Returns the text that the nested `keys` lead to in the tool's result, or "" if there is none."""
    for key in ("tool_response", *keys[:-1]):
        inner = payload.get(key)
        payload = inner if isinstance(inner, dict) else {}
    return optional(payload, keys[-1])


def required(payload: Payload, key: str) -> str:
    value = payload.get(key)
    if not isinstance(value, str):
        raise PayloadError(f"the event's {key} is missing or is not text")
    return value


def tool_input(payload: Payload) -> Payload:
    arguments = payload.get("tool_input")
    if not isinstance(arguments, dict):
        raise PayloadError("the event's tool_input is missing or is not an object")
    return arguments


def home_folder(variable: str, name: str) -> str:
    """Returns a host's folder: the one that the environment `variable` names, or else `name` in the home."""
    return os.environ.get(variable) or os.path.join(os.path.expanduser("~"), name)
