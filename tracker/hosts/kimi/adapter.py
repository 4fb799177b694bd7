"""Translates Kimi Code's hook events. It cannot ask: it would run the call."""

from __future__ import annotations

import os

from tracker.base import events
from tracker.hosts.dialects.copies import WITH_FAILURES, CopiedDialect
from tracker.hosts.dialects.tools import Tools
from tracker.hosts.payloads import home_folder, optional
from tracker.hosts.transcript_fields import number_after, text_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from tracker.base.events import CallEnd, ToolCall
    from tracker.hosts.payloads import Payload
    from tracker.hosts.protocols import AwaitedCall

# The last line of a failed command's result starts so.
STATUS_LABEL = "Command failed with exit code: "


class Kimi(CopiedDialect):
    """This is the `Adapter` for Kimi Code."""

    name = "kimi"
    kinds = WITH_FAILURES
    tools = Tools(shells="Bash", edits="Write Edit", windows_shell="bash")
    folder_option = "--add-dir"
    greets_user = False
    deaf_at = (events.AFTER_TOOL,)

    def normalised(self, payload: Payload) -> Payload:
        """Returns the event with its prompt as one text, where that has come as a list of parts."""
        if not isinstance(parts := payload.get("prompt"), list):
            return payload
        texts = (optional(part, "text") for part in parts if isinstance(part, dict))
        return payload | {"prompt": "\n".join(filter(None, texts))}

    def exit_status_in(self, payload: Payload) -> int | None:
        """Returns 0 for a command that has a result, and otherwise the status in its error, or None."""
        if "tool_output" in payload:
            return 0
        return number_after(STATUS_LABEL, text_at(payload, "error", "message"))

    def has_left_running(self, payload: Payload, call: ToolCall) -> bool:
        """Tells whether a command goes on in the background, as it also does after a time-out."""
        return is_running_task(optional(payload, "tool_output")) or super().has_left_running(payload, call)

    def ends_of(self, calls: Sequence[AwaitedCall], payload: Payload) -> list[CallEnd]:
        from tracker.hosts.kimi.ends import ends_of

        return ends_of(calls)

    def block(self, reason: str) -> Payload:
        return self.deny(reason)

    def context(self, payload: Payload, text: str) -> Payload:
        return {"message": text}

    def own_folders(self, payload: Payload, session_id: str) -> list[str]:
        """Returns the folder that Kimi Code keeps for this session."""
        from glob import escape, glob

        return glob(os.path.join(escape(folder()), "sessions", "*", session_id)) if session_id else []


ADAPTER = Kimi()


def is_running_task(output: str) -> bool:
    """Tells whether a command's output is Kimi Code's note that it goes on as a background task."""
    return output.startswith("task_id: ") and "\nstatus: running\n" in output


def folder() -> str:
    return home_folder("KIMI_CODE_HOME", ".kimi-code")
