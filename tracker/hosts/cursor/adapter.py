"""Cursor's hook events, as its docs describe them. It does not enforce a question before a tool."""

from __future__ import annotations

import os

from tracker.base import events
from tracker.hosts.dialects.copies import WITH_FAILURES, Copy
from tracker.hosts.dialects.tools import Tools
from tracker.hosts.payloads import optional

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tracker.base.events import Event, Session
    from tracker.hosts.payloads import Payload


_SHELL_EVENT = "beforeShellExecution"
INSTALLED_EVENTS = {
    "sessionStart": events.SESSION_START,
    "beforeSubmitPrompt": events.PROMPT,
    "preToolUse": events.BEFORE_TOOL,
    "postToolUse": events.AFTER_TOOL,
    "postToolUseFailure": events.AFTER_TOOL,
    "stop": events.SETTLED,
}


class Cursor(Copy):
    name = "cursor"
    # It may call another host's hook by that host's names.
    kinds = WITH_FAILURES | INSTALLED_EVENTS | {_SHELL_EVENT: events.BEFORE_TOOL}
    tools = Tools(shells="Shell", edits="Write StrReplace Edit EditNotebook ApplyPatch", deletes="Delete")
    runs_other_hooks = True
    deaf_at = (events.PROMPT,)

    def normalised(self, payload: Payload) -> Payload:
        usual = payload | {"session_id": optional(payload, "conversation_id") or payload.get("session_id")}
        is_shell = payload.get("hook_event_name") == _SHELL_EVENT
        return usual | (
            {"tool_name": "Shell", "tool_input": {"command": payload.get("command")}} if is_shell else {}
        )

    def read(self, payload: Payload) -> tuple[Session, Event] | None:
        if found := super().read(payload):
            found[1].aborted = payload.get("status") in ("aborted", "error")
        return found

    def root_in(self, payload: Payload) -> str:
        return next(iter(_roots(payload)), "")

    def own_folders(self, payload: Payload, session_id: str) -> list[str]:
        return [os.path.join(folder(), "plans"), *_roots(payload)[1:]]

    def deny(self, reason: str) -> Payload:
        return super().deny(reason) | {"permission": "deny", "user_message": reason, "agent_message": reason}

    def block(self, reason: str) -> Payload:
        """The first two keys are for a prompt, and the last for the end of a turn."""
        return {"continue": False, "user_message": reason, "followup_message": reason}

    def context(self, payload: Payload, text: str) -> Payload:
        return {"additional_context": text}


ADAPTER = Cursor()


def _roots(payload: Payload) -> list[str]:
    """On Windows they are spelled as in a URL: `/c:/work`."""
    listed = payload.get("workspace_roots")
    roots = [root for root in listed if isinstance(root, str) and root] if isinstance(listed, list) else []
    return [root[1:] if root[2:3] == ":" and root[0] == "/" else root for root in roots]


def folder() -> str:
    return os.path.join(os.path.expanduser("~"), ".cursor")
