"""Finds in Codex's transcript how calls ended.

Neither Esc nor the end of a turn stops a command there. The result "aborted by user" or "Process running"
only says that the model has stopped waiting. The command's item is written when its process ends.
"""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from tracker.base.events import CallEnd
from tracker.hosts.transcript_fields import integer_at, text_at, value_at
from tracker.hosts.transcript_tail import latest_rows, time_of

if TYPE_CHECKING:
    from collections.abc import Sequence

    from tracker.hosts.protocols import AwaitedCall
    from tracker.hosts.transcript import Row

# The result of a call that never ran starts so. A command's output cannot: Codex puts a heading above it.
_REFUSALS = (
    "Command blocked by PreToolUse hook",
    "Tool call blocked by PreToolUse hook",
    "apply_patch verification failed",
    'exec_command failed: CreateProcess { message: "Rejected(',
)
_TURN_ENDS = ("task_complete", "turn_aborted")


def ends_of(calls: Sequence[AwaitedCall]) -> list[CallEnd]:
    return [end for end in map(_end_of, calls) if end is not None]


def completion_of(call_id: str, transcript: str) -> Row:
    """Returns the transcript's row that reports the end of a command that has just returned, or {}."""
    rows = latest_rows(transcript, [call_id], since=time.time_ns()) if call_id else ()
    return next((row for row in rows if _completes(row, call_id)), {})


def exit_status_in(completion: Row) -> int | None:
    """Returns the exit status in the row on a command's end, or None if it has none or was killed."""
    status = integer_at(completion, "payload", "item", "exit_code")
    # A process that Codex has killed gets the status -1.
    return None if status == -1 else status


def _end_of(call: AwaitedCall) -> CallEnd | None:
    """Returns how and when a call ended according to Codex's transcript, or None if it may be running."""
    completion: Row = {}
    refusal = None
    has_outlived_turn = False
    # The rows come newest first, so a turn's end that is met after the item was written before it.
    for row in latest_rows(call.transcript, [call.id, *_TURN_ENDS], call.started):
        payload = row.get("payload")
        kind = text_at(payload, "type")
        if _completes(row, call.id):
            completion = row
        elif kind in _TURN_ENDS and completion:
            has_outlived_turn |= text_at(payload, "turn_id") == text_at(completion, "payload", "turn_id")
        elif text_at(payload, "call_id") == call.id and text_at(payload, "output").startswith(_REFUSALS):
            refusal = CallEnd(call.id, CallEnd.REFUSED, time_of(row))
    # Codex knows nothing of a program that a command has left running by itself, as with `&`.
    if call.is_background and not has_outlived_turn:
        return None
    # The item knows better than the result, since Codex also rejects a command that is already running.
    if not completion:
        return refusal
    return CallEnd(
        call.id, _how_it_ended(completion, has_outlived_turn), time_of(completion), exit_status_in(completion)
    )


def _completes(row: Row, call_id: str) -> bool:
    """Tells whether the transcript's row reports the end of the call with that id."""
    payload = row.get("payload")
    return text_at(payload, "type") == "item_completed" and text_at(payload, "item", "id") == call_id


def _how_it_ended(completion: Row, has_outlived_turn: bool) -> str:
    """Returns REFUSED, INTERRUPTED or ENDED for the row that reports a call's end.

    `has_outlived_turn` says that the call was still running when its turn ended.
    """
    item = value_at(completion, "payload", "item")
    state = text_at(item, "status")
    if state == "declined" and not value_at(item, "process_id"):
        return CallEnd.REFUSED
    # Only an MCP call has an error. If it was sent, its server has given no answer and may still be at work.
    if value_at(item, "error"):
        was_sent = value_at(item, "duration") != {"secs": 0, "nanos": 0}
        return CallEnd.INTERRUPTED if was_sent else CallEnd.REFUSED
    was_cut_short = state not in ("completed", "failed") or integer_at(item, "exit_code") == -1
    # The user works on once a turn is over, so what changed during such a command need not be its doing.
    return CallEnd.INTERRUPTED if was_cut_short or has_outlived_turn else CallEnd.ENDED
