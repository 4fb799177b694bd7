"""Translates Droid's hook events. Droid cannot ask: headless, it would run the call."""

from __future__ import annotations

import os

from tracker.hosts.dialects.call_ids import id_from_content
from tracker.hosts.dialects.copies import CopiedDialect
from tracker.hosts.dialects.tools import Tools
from tracker.hosts.transcript_fields import number_after, text_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from tracker.base.events import CallEnd, Session, ToolCall
    from tracker.hosts.dialects.server_tools import Names
    from tracker.hosts.payloads import Payload
    from tracker.hosts.protocols import AwaitedCall

# The last line of a command's result starts so.
STATUS_LABEL = "[Process exited with code "


class Droid(CopiedDialect):
    """This is the `Adapter` for Droid."""

    name = "droid"
    tools = Tools(shells="Execute", edits="Create Edit MultiEdit ApplyPatch")
    root_variable = "FACTORY_PROJECT_DIR"

    def server_names(self, name: str, root: str) -> Names | None:
        from tracker.hosts.dialects.server_tools import names_in

        return names_in(name, "___")

    def call_of(self, payload: Payload, session: Session) -> ToolCall:
        """Returns the call that an event is about. One that runs a program gets an id from its content."""
        call = super().call_of(payload, session)
        if call.runs_program:
            call.id = id_from_content(call.name, payload.get("tool_input"))
        return call

    def exit_status_in(self, payload: Payload) -> int | None:
        return number_after(STATUS_LABEL, text_at(payload, "tool_response"))

    def ends_of(self, calls: Sequence[AwaitedCall], payload: Payload) -> list[CallEnd]:
        from tracker.hosts.droid.ends import ends_of

        return ends_of(calls)

    def own_folders(self, payload: Payload, session_id: str) -> list[str]:
        return [os.path.join(folder(), name) for name in ("specs", "missions")]


ADAPTER = Droid()


def folder() -> str:
    return os.path.join(os.environ.get("FACTORY_HOME_OVERRIDE") or os.path.expanduser("~"), ".factory")
