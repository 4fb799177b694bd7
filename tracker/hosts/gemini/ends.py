"""Finds in Gemini CLI's transcript the ends of calls for which it runs no hook: a No, or a denial.

A row is one message of the model with all its calls. It is written again whenever one of them changes its
status. The row keeps the time of the message, and a call has the time of its status.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from tracker.base.events import CallEnd
from tracker.hosts.dialects.call_ids import id_from_content
from tracker.hosts.gemini.results import exit_status_in, is_in_background
from tracker.hosts.transcript_fields import rows_at, text_at
from tracker.hosts.transcript_tail import latest_rows, time_of

if TYPE_CHECKING:
    from collections.abc import Sequence

    from tracker.hosts.protocols import AwaitedCall
    from tracker.hosts.transcript import Row

# The error of a call that never ran starts so.
_REFUSALS = (
    "[Operation Cancelled] Reason: User denied execution",
    "Tool execution blocked: ",
    "Tool execution denied by policy",
)


def ends_of(calls: Sequence[AwaitedCall]) -> list[CallEnd]:
    # The transcript never says that a background command has ended.
    ends = (_end_of(call) for call in calls if not call.is_background)
    return [end for end in ends if end is not None]


def _end_of(call: AwaitedCall) -> CallEnd | None:
    """Returns the call's end from Gemini CLI's transcript, or None if it may still be running.

    One message may hold several calls with this id, such as two edits of a file. All must have ended. The
    last that ran then counts, or the last refusal if none ran.
    """
    ends = []
    for entry in _entries_of(call):
        end = _end_in(call.id, entry)
        if end is None:
            return None
        # An end from before the start is that of an earlier call with the same content.
        if end.time >= call.started:
            ends.append(end)
    have_run = [end for end in ends if end.how != CallEnd.REFUSED]
    return max(have_run or ends, key=lambda end: end.time, default=None)


def _entries_of(call: AwaitedCall) -> list[Row]:
    """Returns the transcript's calls with this id, from the last message before its start that has any."""
    for row in latest_rows(call.transcript, ['"toolCalls"'], call.started):
        alike = [entry for entry in rows_at(row, "toolCalls") if _id_of(entry) == call.id]
        if alike and time_of(row) <= call.started:
            return alike
    return []


def _id_of(entry: Row) -> str:
    return id_from_content(text_at(entry, "name"), entry.get("args"))


def _end_in(call_id: str, entry: Row) -> CallEnd | None:
    """Returns the end that a transcript's entry for a call reports, or None if the call goes on."""
    result = next(iter(rows_at(entry, "result")), {})
    output = text_at(result, "functionResponse", "response", "output")
    if entry.get("status") in ("cancelled", "error"):
        never_ran = text_at(result, "functionResponse", "response", "error").startswith(_REFUSALS)
        return CallEnd(call_id, CallEnd.REFUSED if never_ran else CallEnd.INTERRUPTED, time_of(entry))
    if entry.get("status") == "success" and not is_in_background(output):
        return CallEnd(call_id, CallEnd.ENDED, time_of(entry), exit_status_in(output))
    return None
