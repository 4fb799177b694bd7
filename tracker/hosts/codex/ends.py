"""Finds in Codex's transcript how calls ended.

Neither Esc nor the end of a turn stops a command there. The result "aborted by user" or "Process running"
only says that the model has stopped waiting. The command's item is written when its process ends.
"""

from __future__ import annotations

import time

from tracker.base.events import CallEnd
from tracker.hosts.transcript_fields import integer_at, text_at, value_at
from tracker.hosts.transcript_tail import latest_rows, time_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from tracker.hosts.protocols import AwaitedCall
    from tracker.hosts.transcript import Row

# The result of a call that never ran starts so. A command's output cannot: Codex puts a heading above it.
_REFUSALS = (
    "Command blocked by PreToolUse hook",
    "apply_patch verification failed",
    'exec_command failed: CreateProcess { message: "Rejected(',
)
_OUTPUTS = ("function_call_output", "custom_tool_call_output")


def ends_of(calls: Sequence[AwaitedCall]) -> list[CallEnd]:
    # Codex knows nothing of a program that a command has left running by itself, as with `&`.
    ends = (_end_of(call.id, call.transcript, call.started) for call in calls if not call.is_background)
    return [end for end in ends if end is not None]


def exit_status_of(call_id: str, transcript: str) -> int | None:
    """Look up the status of a command that has just returned, which is among the last rows."""
    end = _end_of(call_id, transcript, since=time.time_ns()) if call_id else None
    return end.exit_status if end else None


def _end_of(call_id: str, transcript: str, since: int) -> CallEnd | None:
    refusal = None
    for row in latest_rows(transcript, [call_id], since):
        payload = row.get("payload")
        kind = text_at(payload, "type")
        if kind == "item_completed" and text_at(payload, "item", "id") == call_id:
            return _end_in_item(call_id, row)
        is_result = kind in _OUTPUTS and text_at(payload, "call_id") == call_id
        if is_result and text_at(payload, "output").startswith(_REFUSALS):
            # An item further up would know better, since Codex also rejects a command that is running.
            refusal = CallEnd(call_id, CallEnd.REFUSED, time_of(row))
    return refusal


def _end_in_item(call_id: str, row: Row) -> CallEnd:
    item = value_at(row, "payload", "item")
    state, status = text_at(item, "status"), integer_at(item, "exit_code")
    if state == "declined" and not value_at(item, "process_id"):
        return CallEnd(call_id, CallEnd.REFUSED, time_of(row))
    # A process that Codex has killed gets the status -1.
    if state not in ("completed", "failed") or status == -1:
        return CallEnd(call_id, CallEnd.INTERRUPTED, time_of(row))
    return CallEnd(call_id, CallEnd.ENDED, time_of(row), status)
