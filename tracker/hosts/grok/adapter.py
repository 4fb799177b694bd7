"""Translates Grok Build's hook events. It cannot ask: headless or set to approve, it would run the call."""

from __future__ import annotations

import os
import re

from tracker.base import events
from tracker.base.shells import BASH, BASH_OR_ZSH, shell_named
from tracker.base.storage import parse_json
from tracker.hosts.dialects.copies import WITH_FAILURES, CopiedDialect, renamed
from tracker.hosts.dialects.tools import Tools
from tracker.hosts.payloads import SERVER_NAME, PayloadError, home_folder, in_response, optional
from tracker.hosts.transcript_fields import integer_at, text_at, value_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tracker.base.events import Session, ToolCall
    from tracker.hosts.dialects.server_tools import Names
    from tracker.hosts.payloads import Payload


_ABORTS = ("StopCancelled", "StopFailure")
# Older versions have only these keys.
_KEYS = {
    "sessionId": "session_id",
    "transcriptPath": "transcript_path",
    "toolName": "tool_name",
    "toolInput": "tool_input",
    "toolUseId": "tool_use_id",
    "toolResult": "tool_response",
    "durationMs": "duration_ms",
    "subagentType": "agent_id",
}


class Grok(CopiedDialect):
    """This is the `Adapter` for Grok Build."""

    name = "grok"
    kinds = WITH_FAILURES | dict.fromkeys(_ABORTS, events.SETTLED)
    aborts = _ABORTS
    tools = Tools(
        shells="run_terminal_command",
        monitors="monitor",
        edits="write search_replace apply_patch",
        shell=BASH_OR_ZSH,
    )
    runs_other_hooks = cuts_reasons = True
    deaf_at = (events.PROMPT,)

    def normalised(self, payload: Payload) -> Payload:
        """Returns the event with Claude Code's names for the event and for its keys."""
        name = optional(payload, "hookEventName").title().replace("_", "")
        usual = {"hook_event_name": name} | renamed(payload, _KEYS)
        # At its exit it says again that it has stopped, and nothing can keep it going.
        if name == "Stop" and payload.get("reason") == "shutdown":
            usual["hook_event_name"] = "StopCancelled"
        return usual

    def server_names(self, name: str, root: str) -> Names | None:
        from tracker.hosts.dialects.server_tools import names_in

        return names_in(name, "__")

    def call_with(self, name: str, arguments: object, root: str, cwd: str, call_id: str) -> ToolCall | None:
        """Returns the call for a tool's name and arguments, and unwraps that of an MCP tool.

        An MCP tool is called through `use_tool`. An event has the inner name, but the outer arguments.
        """
        inner = text_at(arguments, "tool_name")
        if name in ("use_tool", inner):
            name, arguments = inner, value_at(arguments, "tool_input")
        return super().call_with(name, arguments, root, cwd, call_id)

    def call_of(self, payload: Payload, session: Session) -> ToolCall:
        """Returns the call that an event is about, also where its arguments have been cut short.

        Grok Build sends only the start of a large call, as text. That is enough for a file whose path comes
        first. Any other such call raises a PayloadError.
        """
        name = optional(payload, "tool_name")
        is_judged = name in self.tools.names or self.server_names(name, session.root)
        if payload.get("toolInputTruncated") is True and is_judged:
            text = optional(payload, "tool_input")
            start = re.match(r'\{\s*"file_path"\s*:', text)
            if start is None or name not in self.tools.names:
                raise PayloadError("it is too large for Grok Build to show, so make it in smaller parts")
            payload = payload | {"tool_input": {"file_path": parse_json(text[start.end() :])}}
        return super().call_of(payload, session)

    def shell_in(self, root: str) -> str:
        """Returns zsh for a user of zsh and bash for anyone else, as it runs whatever `$GROK_SHELL` says."""
        return shell_named(os.environ.get("SHELL", "")) or BASH

    def exit_status_in(self, payload: Payload) -> int | None:
        return integer_at(payload, "tool_response", "exit_code")

    def has_left_running(self, payload: Payload, call: ToolCall) -> bool:
        is_task = in_response(payload, "type") == "BackgroundTaskStarted"
        return is_task or payload.get("isBackgrounded") is True or super().has_left_running(payload, call)

    def own_folders(self, payload: Payload, session_id: str) -> list[str]:
        """Returns Grok Build's folder for memory, and the session's own, which holds its transcript."""
        folders = [os.path.join(folder(), "memory")]
        transcript_folder = os.path.dirname(optional(payload, "transcript_path"))
        if session_id and os.path.basename(transcript_folder) == session_id:
            folders.append(transcript_folder)
        return folders

    def call_limit(self, root: str) -> float:
        """Returns the seconds that Grok Build waits for our MCP server, by its settings or its default."""
        from tracker.hosts.configuration import limit_in

        files = [os.path.join(base, "config.toml") for base in (folder(), os.path.join(root, ".grok"))]
        return limit_in(files, "mcp_servers", SERVER_NAME, "tool_timeout_sec") or 6000


ADAPTER = Grok()


def folder() -> str:
    return home_folder("GROK_HOME", ".grok")
