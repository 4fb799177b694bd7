"""Translates Codex's hook events.

Codex cannot ask: it would take a question for a failed hook, and run the command.
"""

from __future__ import annotations

import json
import os

from guard.analysis.paths import is_windows_path
from tracker.base import events, sessions
from tracker.base.events import Session, ToolCall
from tracker.base.shells import BASH, unnamed_shell
from tracker.hosts.dialects.claude_code import Dialect
from tracker.hosts.payloads import (
    SERVER_NAME,
    home_folder,
    optional,
    required,
    tool_input,
)
from tracker.hosts.transcript_fields import text_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from tracker.base.events import CallEnd
    from tracker.hosts.payloads import Payload
    from tracker.hosts.protocols import Adapter, AwaitedCall

EVENTS = {
    "SessionStart": events.SESSION_START,
    "UserPromptSubmit": events.PROMPT,
    "PreToolUse": events.BEFORE_TOOL,
    "PostToolUse": events.AFTER_TOOL,
    "Stop": events.SETTLED,
    "Interrupt": events.SETTLED,
}


class Codex(Dialect):
    """This is the `Adapter` for Codex."""

    kinds = EVENTS
    aborts = ("Interrupt",)
    # With its approvals off, it declines a form without showing it.
    declines_unseen = True

    def session_of(self, payload: Payload) -> Session:
        def added_folders() -> list[str]:
            from tracker.hosts.configuration import option_values

            return folders_in_settings() + option_values("codex", "--add-dir")

        return Session("codex", optional(payload, "session_id"), _root(payload), added_folders=added_folders)

    def call_of(self, payload: Payload, session: Session) -> ToolCall:
        """Returns the call that an event is about: an MCP tool's, a command, or a patch.

        A command or a patch for another machine comes back with nothing to judge.
        """
        name = required(payload, "tool_name")
        call = ToolCall(
            name,
            optional(payload, "cwd") or session.root,
            id=optional(payload, "tool_use_id"),
            parent=optional(payload, "parent_tool_use_id"),
        )
        if name.startswith("mcp__"):
            from tracker.hosts.dialects.server_tools import server_call, usual_names

            names = usual_names(name) or ("", name)
            call = server_call(name, names, payload.get("tool_input"), session.root, call.id)
        # A subagent's events name its own transcript.
        call.transcript = session.transcript if optional(payload, "agent_id") else ""
        if payload.get("tool_target_is_remote") is True:
            return call
        if name == "Bash":
            call.command = required(tool_input(payload), "command")
            # Codex calls every shell Bash. It runs the login shell, or one that the model picks unseen.
            call.shell = BASH if is_patch(call.command) else unnamed_shell(session.root)
        elif name == "apply_patch":
            from guard.programs.patches import patched_paths

            call.writes, call.deletes = patched_paths(required(tool_input(payload), "command"))
        return call

    def exit_status_in(self, payload: Payload) -> int | None:
        """Returns a command's exit status from the transcript, since the event has only its output."""
        from tracker.hosts.codex.ends import exit_status_in

        return exit_status_in(_completion_of(payload))

    def has_left_running(self, payload: Payload, call: ToolCall) -> bool:
        """Tells whether the command ran in the background, because it began in an earlier turn.

        The event comes when the model finds a command ended. If that is turns later, nobody has waited for
        it.
        """
        own_turn = text_at(_completion_of(payload), "payload", "turn_id")
        return own_turn not in ("", optional(payload, "turn_id"))

    def ends_of(self, calls: Sequence[AwaitedCall], payload: Payload) -> list[CallEnd]:
        from tracker.hosts.codex.ends import ends_of

        return ends_of(calls)

    def call_limit(self, root: str) -> float:
        """Returns the seconds that Codex waits for our MCP server, by its settings or its default."""
        from tracker.hosts.configuration import limit_in

        files = [os.path.join(base, "config.toml") for base in (folder(), os.path.join(root, ".codex"))]
        return limit_in(files, "mcp_servers", SERVER_NAME, "tool_timeout_sec") or 300

    def session_in_request(self, meta: Payload) -> str:
        """Returns the thread that an MCP request names, since one process can hold many sessions."""
        return optional(meta, "threadId")


ADAPTER: Adapter = Codex()


def folder() -> str:
    return home_folder("CODEX_HOME", ".codex")


def folders_in_settings() -> list[str]:
    """Returns the folders that the user has made writable in Codex's settings.

    Codex's own scratch folder is all of /tmp, which stays guarded.
    """
    from tracker.hosts.configuration import listed_in

    return listed_in(os.path.join(folder(), "config.toml"), "sandbox_workspace_write", "writable_roots")


def is_patch(command: str) -> bool:
    """Tells whether the command is `apply_patch` with a here-document, alone or after `&&`.

    Such a patch goes to no shell, and is spelled as for bash on every system.
    """
    last = command.lstrip().partition("\n")[0].rpartition("&&")[2].lstrip()
    return last.startswith("apply_patch") and "<<" in last


def _completion_of(payload: Payload) -> Payload:
    """Returns the transcript's row on the end of the command that the event is about, or {}."""
    from tracker.hosts.codex.ends import completion_of

    return completion_of(optional(payload, "tool_use_id"), optional(payload, "transcript_path"))


def _root(payload: Payload) -> str:
    """Returns the project's root for an event of Codex.

    Only at the session's start is the payload's cwd the root. After that it is the call's own folder.
    """
    cwd = optional(payload, "cwd")
    if cwd and payload.get("hook_event_name") == "SessionStart":
        return cwd
    known = sessions.root_of("codex", optional(payload, "session_id")) or optional(payload, "workspace_cwd")
    known = known or _root_in_transcript(optional(payload, "transcript_path"))
    # It starts hooks in the root, unless that is on a machine of another kind.
    return known or (cwd if is_windows_path(cwd) and os.name != "nt" else os.getcwd())


def _root_in_transcript(path: str) -> str:
    """Returns the folder that the first row of a Codex transcript names, or ""."""
    try:
        with open(path, "rb") as file:
            root = json.loads(file.readline())["payload"]["cwd"]
    except (OSError, ValueError, LookupError, TypeError):
        return ""
    return root if isinstance(root, str) else ""
