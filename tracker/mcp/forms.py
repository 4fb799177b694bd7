"""Turns the guard's question into an MCP form, and reads the client's reply to it."""

from __future__ import annotations

import mcp_types as types

from guard.display import printable, shortened
from tracker.base.events import Answer
from tracker.gate import messages

_FIELD = "allow"
# A client that approves everything accepts a form by itself, unless a field is required.
_SCHEMA = {
    "type": "object",
    "properties": {_FIELD: {"type": "boolean", "title": "Let it run"}},
    "required": [_FIELD],
}
_MAX_SHOWN = 400


def form_for(answer: Answer, command: object) -> types.ElicitRequestFormParams:
    """Returns the form that asks the user whether a call may run.

    A client need not show the call beside the form, so the form names the `command`.
    """
    lines = []
    if isinstance(command, str):
        shown = shortened(command, _MAX_SHOWN, mark=" ...", head=_MAX_SHOWN)
        lines.append(f"Command: {printable(shown)}")
    return types.ElicitRequestFormParams(message=messages.question(answer, *lines), requested_schema=_SCHEMA)


def can_show_forms(capabilities: types.ClientCapabilities | None) -> bool:
    """Tells whether the client can put a form to its user. One that can ask and names no mode can."""
    modes = capabilities.elicitation if capabilities else None
    return modes is not None and (modes.form is not None or modes.url is None)


def consent_in(reply: object, *, declines_unseen: bool) -> bool | None:
    """Returns whether the user said yes in the reply to our form, or None if no person has decided.

    With `declines_unseen`, the host may decline a form that it has not shown, so that counts as no decision.
    """
    if not isinstance(reply, types.ElicitResult):
        return None
    if reply.action == "accept":
        given = (reply.content or {}).get(_FIELD)
        return given if isinstance(given, bool) else None
    return False if reply.action == "decline" and not declines_unseen else None
