"""Finds in Kimi Code's transcripts how calls ended.

It does not wait for the hook after a call, which may so come after the turn's end, or die with the host.
"""

from __future__ import annotations

import os
from glob import escape, glob
from typing import TYPE_CHECKING

from tracker.base.events import CallEnd
from tracker.hosts.kimi.adapter import STATUS_LABEL, folder, is_running_task
from tracker.hosts.transcript_fields import integer_at, number_after, text_at, value_at
from tracker.hosts.transcript_tail import latest_rows

if TYPE_CHECKING:
    from collections.abc import Sequence

    from tracker.hosts.protocols import AwaitedCall
    from tracker.hosts.transcript import Row


def ends_of(calls: Sequence[AwaitedCall]) -> list[CallEnd]:
    return [end for end in map(_end_of, calls) if end is not None]


def _end_of(call: AwaitedCall) -> CallEnd | None:
    """Returns the call's end from the transcripts of its Kimi Code session, or None if it has none yet."""
    # Events name no transcript. A session has one for each of its agents.
    pattern = os.path.join(
        escape(folder()), "sessions", "*", escape(call.session), "agents", "*", "wire.jsonl"
    )
    for path in glob(pattern):
        for row in latest_rows(path, [call.id], call.started):
            milliseconds = integer_at(row, "time") or 0
            time = milliseconds * 10**6
            if time < call.started:
                break
            if end := _end_in(call, row, time):
                return end
    return None


def _end_in(call: AwaitedCall, row: Row, time: int) -> CallEnd | None:
    """Returns the call's end if this row, written at `time`, is its result or the end of its task."""
    if row.get("type") == "task.terminated" and text_at(row, "info", "parentToolCallId") == call.id:
        was_killed = text_at(row, "info", "status") not in ("completed", "failed")
        how = CallEnd.INTERRUPTED if was_killed else CallEnd.ENDED
        return CallEnd(call.id, how, time, integer_at(row, "info", "exitCode"))
    event = row.get("event")
    is_result = text_at(event, "type") == "tool.result" and text_at(event, "toolCallId") == call.id
    output = text_at(event, "result", "output")
    if not is_result or call.is_background or is_running_task(output):
        return None
    # A server's error has no exit status, and the hook that comes late would report it as an end too.
    if call.is_served or not value_at(event, "result", "isError"):
        return CallEnd(call.id, CallEnd.ENDED, time)
    status = number_after(STATUS_LABEL, output)
    return CallEnd(call.id, CallEnd.INTERRUPTED if status is None else CallEnd.ENDED, time, status)
