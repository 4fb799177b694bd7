"""Adapts the hosts that have copied Claude Code's hooks, and differ in little but their tools."""

from __future__ import annotations

import os

from tracker.base import events, sessions
from tracker.base.events import Session, ToolCall
from tracker.base.shells import BASH_OR_ZSH
from tracker.hosts.dialects.claude_code import Dialect
from tracker.hosts.payloads import PayloadError, optional, required

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from tracker.hosts.dialects.server_tools import Names
    from tracker.hosts.dialects.tools import Tools
    from tracker.hosts.payloads import Payload

EVENTS = {
    "SessionStart": events.SESSION_START,
    "UserPromptSubmit": events.PROMPT,
    "PreToolUse": events.BEFORE_TOOL,
    "PostToolUse": events.AFTER_TOOL,
    "Stop": events.SETTLED,
}
WITH_FAILURES = EVENTS | {"PostToolUseFailure": events.AFTER_TOOL}


class CopiedDialect(Dialect):
    """This is the base adapter of a host that has copied Claude Code's hooks. `tools` describes its tools."""

    name: str
    tools: Tools
    kinds: Mapping[str, str] = EVENTS
    # The environment variable in which it tells a hook the root.
    root_variable = ""
    # Its option for one more folder to work in.
    folder_option = ""
    # If it can ask at all: the options with which it runs with nobody there.
    headless_options: tuple[str, ...] = ()

    def own_folders(self, payload: Payload, session_id: str) -> list[str]:
        """Returns the folders in which the host has the model keep plans and notes.

        `session_id` is safe as a file's name, or empty.
        """
        return []

    def added_folders(self, payload: Payload) -> list[str]:
        """Returns the further folders that the user has given the host to work in."""
        from tracker.hosts.configuration import option_values

        return option_values(self.name, self.folder_option) if self.folder_option else []

    def root_in(self, payload: Payload) -> str:
        """Returns the project's root if the host tells it to the hook, and otherwise ""."""
        return os.environ.get(self.root_variable, "") if self.root_variable else ""

    def shell_in(self, root: str) -> str:
        """Returns the shell that the host has chosen here, where its tools may run either bash or zsh."""
        return BASH_OR_ZSH

    def server_names(self, name: str, root: str) -> Names | None:
        """Returns the MCP server and the tool that a name stands for, or None for a tool of the host's."""
        from tracker.hosts.dialects.server_tools import usual_names

        return usual_names(name)

    def call_with(self, name: str, arguments: object, root: str, cwd: str, call_id: str) -> ToolCall | None:
        """Returns the call for a tool's name and arguments, from an event or a transcript.

        It is None for a tool of the host's own that runs no command and changes no file.
        """
        if name not in self.tools.names and (names := self.server_names(name, root)):
            from tracker.hosts.dialects.server_tools import server_call

            return server_call(name, names, arguments, root, call_id)
        return self.tools.call(name, arguments, cwd, call_id)

    def session_of(self, payload: Payload) -> Session:
        """Returns the session of an event.

        Its root is the first that is known of these: the one that the host tells, the one recorded at the
        session's start, the event's folder, and the current folder.
        """
        session_id = optional(payload, "session_id")
        is_start = optional(payload, "hook_event_name") == "SessionStart"
        known: str | None = self.root_in(payload)
        if not known and not is_start:
            known = sessions.root_of(self.name, session_id)
        root = known or optional(payload, "cwd") or os.getcwd()
        is_safe = session_id.replace("-", "").replace("_", "").isalnum()
        return Session(
            self.name,
            session_id,
            root,
            own_folders=lambda: self.own_folders(payload, session_id if is_safe else ""),
            added_folders=lambda: self.added_folders(payload),
        )

    def call_of(self, payload: Payload, session: Session) -> ToolCall:
        """Returns the call that an event is about.

        It raises a PayloadError if a shell or file tool has neither a command nor a path.
        """
        name = required(payload, "tool_name")
        cwd = optional(payload, "cwd") or session.root
        call_id = optional(payload, "tool_use_id") or optional(payload, "tool_call_id")
        call = self.call_with(name, payload.get("tool_input"), session.root, cwd, call_id)
        if call is None or name not in self.tools.names:
            return call or ToolCall(name, cwd, id=call_id)
        if call.command is None and not (call.writes or call.deletes):
            raise PayloadError(f"the event's tool_input has no command and no path for {name}")
        if call.shell == BASH_OR_ZSH:
            call.shell = self.shell_in(session.root)
        return call

    def can_ask(self, payload: Payload) -> bool:
        """Tells whether the host can put questions, and was started with no option that makes it headless.

        Headless, it would refuse the call, and not tell the model how the user can say yes.
        """
        if not self.headless_options:
            return False
        from tracker.hosts.configuration import host_arguments

        return all(
            arg.partition("=")[0] not in self.headless_options for arg in host_arguments(self.name) or ()
        )


def renamed(payload: Payload, names: Mapping[str, str]) -> Payload:
    """Returns the payload with each of the host's own keys also under the usual name that `names` gives."""
    return {usual: payload[own] for own, usual in names.items() if own in payload} | payload
