"""Finds in Droid's transcript the ends of calls. It runs no hook after one that has failed."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tracker.base.events import CallEnd
from tracker.hosts.dialects.call_ids import id_from_content
from tracker.hosts.droid.adapter import STATUS_LABEL
from tracker.hosts.transcript_fields import number_after, rows_at, text_at
from tracker.hosts.transcript_tail import latest_rows, time_of

if TYPE_CHECKING:
    from collections.abc import Sequence

    from tracker.hosts.protocols import AwaitedCall


def ends_of(calls: Sequence[AwaitedCall]) -> list[CallEnd]:
    ends = (_end_of(call) for call in calls if not call.is_background)
    return [end for end in ends if end is not None]


def _end_of(call: AwaitedCall) -> CallEnd | None:
    """Returns the call's end from Droid's transcript, or None if it has none yet.

    That is the first result since the call's start that belongs to a tool use with the same content.
    """
    results: dict[str, CallEnd] = {}
    own_ends = []
    # The rows come newest first, so a result is met before the use that it answers.
    for row in latest_rows(call.transcript, ['"tool_use'], call.started):
        for block in rows_at(row, "message", "content"):
            if block.get("type") == "tool_result" and time_of(row) >= call.started:
                text = text_at(block, "content")
                status = number_after(STATUS_LABEL, text)
                has_answered = text.startswith("Error: MCP tool ") and " returned an error" in text
                how = CallEnd.ENDED if has_answered or status is not None else CallEnd.INTERRUPTED
                results[text_at(block, "tool_use_id")] = CallEnd(call.id, how, time_of(row), status)
            elif block.get("type") == "tool_use":
                end = results.get(text_at(block, "id"))
                if end and id_from_content(text_at(block, "name"), block.get("input")) == call.id:
                    own_ends.append(end)
    return min(own_ends, key=lambda end: end.time, default=None)
