"""Translates the hook events of Copilot CLI, in both of its dialects, and of Copilot in VS Code."""

from __future__ import annotations

import os

from tracker.base.shells import unnamed_shell
from tracker.base.storage import parse_json
from tracker.hosts.dialects.copies import WITH_FAILURES, CopiedDialect, renamed
from tracker.hosts.dialects.tools import Tools
from tracker.hosts.payloads import home_folder, optional, tool_input
from tracker.hosts.transcript_fields import number_after, text_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tracker.base.events import Session, ToolCall
    from tracker.hosts.dialects.server_tools import Names
    from tracker.hosts.payloads import Payload


_KEYS = {"sessionId": "session_id", "toolName": "tool_name", "toolArgs": "tool_input"}
# An event in its own dialect has no name. The first of these keys that it has tells.
_NAMES = {
    "hookName": "PermissionRequest",
    "toolResult": "PostToolUse",
    "error": "PostToolUseFailure",
    "toolName": "PreToolUse",
    "stopReason": "Stop",
    "prompt": "UserPromptSubmit",
    "source": "SessionStart",
}
_EDITORS_EDITS = (
    "create_file create_directory replace_string_in_file multi_replace_string_in_file insert_edit_into_file"
    " edit_notebook_file"
)
# These tools of VS Code run code or edit files, and their arguments do not tell which.
_EDITORS_OPAQUE_TOOLS = ("run_notebook_cell", "runTests", "vscode_renameSymbol", "run_vscode_command")
# The starts of VS Code's results for a call that did not run.
_EDITORS_REFUSALS = ("The user chose to skip the tool call", "Tool execution denied: ")


class Copilot(CopiedDialect):
    """This is the `Adapter` for Copilot, on the command line and in VS Code."""

    name = "copilot"
    kinds = WITH_FAILURES
    tools = Tools(
        shells="Bash bash powershell run_in_terminal",
        monitors="send_to_terminal",
        edits=f"Write Edit create edit apply_patch {_EDITORS_EDITS}",
    )
    folder_option = "--add-dir"
    headless_options = ("-p", "--prompt")
    runs_other_hooks = True
    answers_prompts = False

    def normalised(self, payload: Payload) -> Payload:
        """Returns the event with Claude Code's keys, and with a name, which its keys tell if it has none."""
        name_by_keys = next((_NAMES[key] for key in _NAMES if key in payload), "End")
        name = optional(payload, "hookEventName") or name_by_keys
        usual = {"hook_event_name": name} | renamed(payload, _KEYS)
        # Older versions send the arguments as text.
        if optional(usual, "tool_input").startswith("{"):
            usual["tool_input"] = parse_json(usual["tool_input"])
        return usual

    def server_names(self, name: str, root: str) -> Names | None:
        """Returns the MCP server and the tool in a name, or None for a tool of Copilot's own.

        VS Code spells them `mcp_SERVER_TOOL`, and the CLI `SERVER-TOOL`. No tool of Copilot's own has a dash.
        The server is "" if it cannot be told.
        """
        if name.startswith("mcp_"):
            return "", name.removeprefix("mcp_")
        if "-" not in name:
            return None
        from tracker.hosts.dialects.server_tools import names_among, names_in

        if name.count("-") == 1:
            return names_in(name, "-")
        return names_among(name, "-", _listed_servers(root)) or ("", name)

    def call_of(self, payload: Payload, session: Session) -> ToolCall:
        """Returns the call that an event is about, with what VS Code's tasks and terminals add to it."""
        call = super().call_of(payload, session)
        if call.name in ("create_and_run_task", "run_task"):
            from tracker.hosts.copilot.editor_tasks import describe_listed_task, describe_new_task

            describe = describe_listed_task if call.name == "run_task" else describe_new_task
            describe(call, tool_input(payload))
            call.shell = unnamed_shell(call.cwd)
            return call
        if call.name in ("run_in_terminal", "send_to_terminal") and call.command is not None:
            from tracker.hosts.copilot import editor_terminals

            # VS Code goes by the user's terminal profile, which no event tells. The CLI always runs bash.
            call.shell = unnamed_shell(call.cwd)
            call.terminal = editor_terminals.terminal_of(payload, call)
        if call.name in _EDITORS_OPAQUE_TOOLS:
            call.opaque = True
        # With no id, a call is known by its name too, and the two dialects have different ones.
        if call.command is not None:
            call.name = "shell"
        elif call.writes or call.deletes:
            call.name = "edit"
        return call

    def has_never_run(self, payload: Payload) -> bool:
        return optional(payload, "tool_response").startswith(_EDITORS_REFUSALS)

    def exit_status_in(self, payload: Payload) -> int | None:
        result = payload.get("tool_response")
        if payload.get("tool_name") == "run_in_terminal" and isinstance(result, str):
            from tracker.hosts.copilot import editor_terminals

            return editor_terminals.exit_status_in(result)
        return number_after(" with exit code ", _closing_line(payload))

    def has_left_running(self, payload: Payload, call: ToolCall) -> bool:
        if call.terminal and call.terminal.new_name:
            return True
        return " is still running" in _closing_line(payload) or super().has_left_running(payload, call)

    def ask(self, question: str) -> Payload:
        return _in_both_dialects(super().ask(question))

    def deny(self, reason: str) -> Payload:
        return _in_both_dialects(super().deny(reason))

    def block(self, reason: str) -> Payload:
        """Returns the reply that keeps a turn going. The CLI reads the outer keys, and VS Code the inner."""
        outer = super().block(reason)
        return outer | {"hookSpecificOutput": {"hookEventName": "Stop"} | outer}

    def context(self, payload: Payload, text: str) -> Payload:
        return _in_both_dialects(super().context(payload, text))

    def own_folders(self, payload: Payload, session_id: str) -> list[str]:
        return [os.path.join(folder(), "session-state", session_id)] if session_id else []


ADAPTER = Copilot()


def _listed_servers(root: str) -> list[str]:
    """Returns the names of the MCP servers in the user's and the project's files for Copilot CLI."""
    from tracker.hosts.configuration import keys_in

    files = [os.path.join(root, name) for name in (".mcp.json", ".github/mcp.json")]
    return keys_in([os.path.join(folder(), "mcp-config.json"), *files], "mcpServers")


def _closing_line(payload: Payload) -> str:
    """Returns the line in angle brackets that Copilot CLI puts below a command's output, or ""."""
    in_own_dialect = text_at(payload, "toolResult", "textResultForLlm")
    result = in_own_dialect or text_at(payload, "tool_result", "text_result_for_llm")
    last_line = result.rstrip().rpartition("\n")[2]
    return last_line if last_line.startswith("<") else ""


def _in_both_dialects(answer: Payload) -> Payload:
    """Returns the reply with the keys of `hookSpecificOutput` at its top too, where the CLI reads them."""
    return answer | {
        key: value for key, value in answer["hookSpecificOutput"].items() if key != "hookEventName"
    }


def folder() -> str:
    return home_folder("COPILOT_HOME", ".copilot")
