"""Translates Qwen Code's hook events, and knows the folders that are its own."""

from __future__ import annotations

import os

from tracker.hosts.dialects.copies import WITH_FAILURES, CopiedDialect
from tracker.hosts.dialects.tools import Tools
from tracker.hosts.payloads import home_folder, in_response, optional
from tracker.hosts.transcript_fields import number_after, text_at, value_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tracker.base.events import ToolCall
    from tracker.hosts.payloads import Payload


class Qwen(CopiedDialect):
    """This is the `Adapter` for Qwen Code."""

    name = "qwen"
    kinds = WITH_FAILURES
    tools = Tools(shells="run_shell_command", monitors="monitor", edits="write_file edit notebook_edit")
    root_variable = "QWEN_PROJECT_DIR"
    folder_option = "--include-directories"
    headless_options = ("-p", "--prompt")

    def call_with(self, name: str, arguments: object, root: str, cwd: str, call_id: str) -> ToolCall | None:
        """Returns the call for a tool's name and arguments, and unwraps a call of `tool_call`.

        The transcript shows a tool that the model has searched for inside such a call.
        """
        if name == "tool_call":
            name, arguments = text_at(arguments, "name"), value_at(arguments, "arguments")
        return super().call_with(name, arguments, root, cwd, call_id)

    def task_in(self, prompt: str) -> str | None:
        """Returns the prompt, or None for the empty one that Qwen Code sends after each tool."""
        return prompt or None

    def exit_status_in(self, payload: Payload) -> int | None:
        return number_after("\nExit Code: ", optional(payload, "error") or in_response(payload, "llmContent"))

    def own_folders(self, payload: Payload, session_id: str) -> list[str]:
        """Returns Qwen Code's folder for plans, and the project's memory beside the transcript's folder."""
        folders = [os.path.join(folder(), "plans")]
        project, chats, _ = optional(payload, "transcript_path").replace("\\", "/").rpartition("/chats/")
        if chats and "/projects/" in project:
            folders.append(f"{project}/memory")
        return folders


ADAPTER = Qwen()


def folder() -> str:
    return home_folder("QWEN_HOME", ".qwen")
