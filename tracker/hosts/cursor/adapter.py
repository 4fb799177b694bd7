"""Translates Cursor's hook events, by its docs and its SDK. It does not enforce a question before a tool."""

from __future__ import annotations

import os

from tracker.base import events
from tracker.base.shells import BASH_OR_ZSH
from tracker.base.storage import parse_json
from tracker.hosts.dialects.copies import WITH_FAILURES, CopiedDialect
from tracker.hosts.dialects.tools import Tools
from tracker.hosts.payloads import optional
from tracker.hosts.transcript_fields import integer_at, number_after, value_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from tracker.base.events import Answer, Event, Session, ToolCall
    from tracker.hosts.dialects.server_tools import Names
    from tracker.hosts.payloads import Payload


_SHELL_EVENT = "beforeShellExecution"
SERVER_TOOL_PREFIX = "MCP:"
_FAILURE_LABEL = "Command failed with exit code "
# With `failClosed`, silence stops a call. At `preToolUse` this answer skips none of Cursor's own prompts.
CONSENT = {"permission": "allow"}
NOTICE_KEY = "user_message"
INSTALLED_EVENTS = {
    "sessionStart": events.SESSION_START,
    "beforeSubmitPrompt": events.PROMPT,
    "preToolUse": events.BEFORE_TOOL,
    "postToolUse": events.AFTER_TOOL,
    "postToolUseFailure": events.AFTER_TOOL,
    "stop": events.SETTLED,
}


class CursorAdapter(CopiedDialect):
    """This is the `Adapter` for Cursor."""

    name = "cursor"
    # It may call another host's hook by that host's names.
    kinds = WITH_FAILURES | INSTALLED_EVENTS | {_SHELL_EVENT: events.BEFORE_TOOL}
    # Its shell follows the user's terminal profile, which no event tells.
    tools = Tools(
        shells="Shell",
        edits="Write StrReplace Edit EditNotebook ApplyPatch",
        deletes="Delete",
        shell=BASH_OR_ZSH,
        keeps_folder=True,
    )
    runs_other_hooks = True
    greets_user = False
    deaf_at = (events.PROMPT,)

    def normalised(self, payload: Payload) -> Payload:
        """Returns the event with a `session_id`, and `beforeShellExecution` as a use of the Shell tool."""
        usual = payload | {"session_id": optional(payload, "conversation_id") or payload.get("session_id")}
        if payload.get("hook_event_name") == _SHELL_EVENT:
            usual |= {"tool_name": "Shell", "tool_input": {"command": payload.get("command")}}
        return usual

    def read(self, payload: Payload) -> tuple[Session, Event] | None:
        """Returns the session and the neutral event. The `status` tells of a turn that was cut short."""
        parsed = super().read(payload)
        if parsed:
            _, event = parsed
            event.aborted = payload.get("status") in ("aborted", "error")
        return parsed

    def server_names(self, name: str, root: str) -> Names | None:
        """Returns "" and the tool for a name like `MCP:TOOL`, or else None. The event names no server."""
        return ("", name.removeprefix(SERVER_TOOL_PREFIX)) if name.startswith(SERVER_TOOL_PREFIX) else None

    def call_of(self, payload: Payload, session: Session) -> ToolCall:
        """Returns the call that an event is about, with what the event tells of its terminal."""
        call = super().call_of(payload, session)
        if call.terminal:
            # The event's own `cwd` is empty, or at most the root, unless the model has named a folder.
            call.terminal.is_placed |= optional(payload, "cwd") not in ("", session.root)
            # A failure may also be the user's No, and a command in the background has a shell of its own.
            is_in_doubt = "error_message" in payload and self.exit_status_in(payload) is None
            call.terminal.has_finished = not (is_in_doubt or self.has_left_running(payload, call))
        return call

    def root_in(self, payload: Payload) -> str:
        """Returns the first folder of the workspace, or ""."""
        return next(iter(_roots(payload)), "")

    def own_folders(self, payload: Payload, session_id: str) -> list[str]:
        return [os.path.join(folder(), "plans")]

    def added_folders(self, payload: Payload) -> list[str]:
        """Returns the workspace's folders other than the first, which is the root."""
        return _roots(payload)[1:]

    def has_never_run(self, payload: Payload) -> bool:
        is_rejected = payload.get("error_message") == "Command rejected"
        return is_rejected or payload.get("failure_type") == "permission_denied"

    def exit_status_in(self, payload: Payload) -> int | None:
        """Returns a command's exit status, or None. A failure has it only if the command printed nothing."""
        error = optional(payload, "error_message")
        if error.startswith(_FAILURE_LABEL):
            return number_after(_FAILURE_LABEL, error)
        return integer_at(_output_in(payload), "exitCode")

    def has_left_running(self, payload: Payload, call: ToolCall) -> bool:
        has_own_shell = value_at(_output_in(payload), "shell_id") is not None
        return has_own_shell or super().has_left_running(payload, call)

    def reply(self, payload: Payload, answer: Answer, notices: Sequence[str]) -> Payload:
        """Returns our answer in Cursor's format. Before a tool, it consents unless the answer denies."""
        encoded = super().reply(payload, answer, notices)
        return CONSENT | encoded if payload.get("hook_event_name") == "preToolUse" else encoded

    def with_notice(self, payload: Payload, encoded: Payload, message: str) -> Payload:
        """Returns the reply `encoded` with a message for the user added.

        No key reaches the user after a call, so the model is asked to pass it on. At a stop it is dropped.
        """
        kind = self.kinds.get(optional(payload, "hook_event_name"))
        if kind == events.SETTLED:
            return encoded
        key = NOTICE_KEY
        if kind == events.AFTER_TOOL:
            key, message = "additional_context", f"Tell the user:\n{message}"
        return encoded | {key: "\n".join(filter(None, (encoded.get(key), message)))}

    def deny(self, reason: str) -> Payload:
        return super().deny(reason) | {"permission": "deny", "user_message": reason, "agent_message": reason}

    def block(self, reason: str) -> Payload:
        """Returns the reply that drops a prompt (the first two keys) or keeps a turn going (the last)."""
        return {"continue": False, "user_message": reason, "followup_message": reason}

    def context(self, payload: Payload, text: str) -> Payload:
        return {"additional_context": text}


ADAPTER = CursorAdapter()


def _output_in(payload: Payload) -> object:
    """Returns a tool's parsed result, which Cursor sends as JSON in a string, or None."""
    text = optional(payload, "tool_output")
    try:
        return parse_json(text) if text else None
    except ValueError:
        return None


def _roots(payload: Payload) -> list[str]:
    """Returns the workspace's folders. On Windows, Cursor's `/c:/work` becomes `c:/work`."""
    listed = payload.get("workspace_roots")
    roots = [root for root in listed if isinstance(root, str) and root] if isinstance(listed, list) else []
    return [root[1:] if root[2:3] == ":" and root[0] == "/" else root for root in roots]


def folder() -> str:
    return os.path.join(os.path.expanduser("~"), ".cursor")
