"""Finds the ends for which Claude Code runs no hook: a No, an Esc, a denial, and that of background work."""

from __future__ import annotations

import os
import re
from time import time_ns
from typing import TYPE_CHECKING

from tracker.base.events import CallEnd
from tracker.hosts.claude import results
from tracker.hosts.claude.adapter import NOTIFICATION
from tracker.hosts.transcript_fields import rows_at, text_at, value_at
from tracker.hosts.transcript_tail import latest_rows, time_of

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from tracker.hosts.payloads import Payload
    from tracker.hosts.protocols import AwaitedCall
    from tracker.hosts.transcript import Row

# The result of TaskStop starts so, and that of KillShell, which it has replaced.
_STOP_MESSAGES = ("Successfully stopped task", "Successfully killed shell")
_LAST_STATUSES = {
    "completed": CallEnd.ENDED,
    "failed": CallEnd.ENDED,
    "killed": CallEnd.INTERRUPTED,
    "stopped": CallEnd.INTERRUPTED,
}


def ends_of(calls: Sequence[AwaitedCall], payload: Payload) -> list[CallEnd]:
    """Returns the ends of those open calls that Claude Code's transcripts, or the event, show to be over."""
    history = _History()
    paths = dict.fromkeys(path for call in calls for path in _transcripts_of(call))
    marks = [*(call.id for call in calls), *_STOP_MESSAGES]
    since = min(call.started for call in calls)
    for path in paths:
        for row in latest_rows(path, marks, since):
            history.add(row)
    # The transcript gets a notification later than the hook does.
    if notified := _end_in_notification(text_at(payload, "prompt"), time_ns()):
        history.notified.setdefault(notified.call_id, notified)
    ends = (history.end_of(call) or history.end_by_absence(call, payload) for call in calls)
    return [end for end in ends if end is not None]


class _History:
    """A _History collects what the rows say of calls, by their ids. It is given the newest rows first."""

    def __init__(self) -> None:
        self.notified: dict[str, CallEnd] = {}
        self._results: dict[str, Row] = {}
        self._declined: set[str] = set()
        self._started: set[str] = set()
        # When the agent stopped a background task, by the task's id. No notification follows that.
        self._stop_times: dict[str, int] = {}

    def add(self, row: Row) -> None:
        """Notes what one row of a transcript says of a call's start, refusal, result or background task."""
        kind = row.get("type")
        if kind == "call-started":
            self._started.add(text_at(row, "toolUseId"))
        elif kind == "declined-call":
            self._declined.add(text_at(row, "call", "id"))
        elif kind in ("queue-operation", "user"):
            text = text_at(row, "content") or text_at(row, "message", "content")
            # A notification is repeated as it moves through the queue. The oldest row has the true time.
            if notified := _end_in_notification(text, time_of(row)):
                self.notified[notified.call_id] = notified
            self._add_result(row)

    def _add_result(self, row: Row) -> None:
        """Notes the row as a call's result, and its time if it says that a background task was stopped."""
        blocks = [block for block in rows_at(row, "message", "content") if block.get("type") == "tool_result"]
        # The fields beside the message could not be told apart if they were about several calls.
        if len(blocks) == 1:
            self._results.setdefault(text_at(blocks[0], "tool_use_id"), row)
        result = row.get("toolUseResult")
        if text_at(result, "message").startswith(_STOP_MESSAGES):
            self._stop_times[text_at(result, "task_id") or text_at(result, "shell_id")] = time_of(row)

    def end_of(self, call: AwaitedCall) -> CallEnd | None:
        """Returns how and when the call ended according to the rows, or None if it may still be running."""
        if call.id in self.notified:
            return self.notified[call.id]
        if task := self._task_of(call):
            was_stopped = task in self._stop_times
            return CallEnd(call.id, CallEnd.INTERRUPTED, self._stop_times[task]) if was_stopped else None
        row = self._results.get(call.id)
        # Claude Code knows nothing of a program that a command has left running by itself, as with `&`.
        if row is None or call.is_background:
            return None
        if self._never_ran(call, row):
            return CallEnd(call.id, CallEnd.REFUSED, time_of(row))
        if any(block.get("is_error") for block in rows_at(row, "message", "content")):
            return CallEnd(call.id, CallEnd.INTERRUPTED, time_of(row))
        return CallEnd(
            call.id, CallEnd.ENDED, time_of(row), results.status_of_success(row.get("toolUseResult"))
        )

    def end_by_absence(self, call: AwaitedCall, payload: Payload) -> CallEnd | None:
        """Returns an end for a background task that a Stop event no longer lists, and otherwise None.

        The end's time is now, since the task was over by now at the latest.
        """
        task = self._task_of(call)
        has_list = isinstance(payload.get("background_tasks"), list)
        # A subagent works on through Stop, so it may have started its task after the list was made.
        if not task or not has_list or call.transcript != payload.get("transcript_path"):
            return None
        is_listed = any(listed.get("id") == task for listed in rows_at(payload, "background_tasks"))
        return None if is_listed else CallEnd(call.id, CallEnd.INTERRUPTED, time_ns())

    def _task_of(self, call: AwaitedCall) -> str:
        """Returns the id of the background task that the call has started, or ""."""
        return results.task_started_by(value_at(self._results.get(call.id), "toolUseResult"))

    def _never_ran(self, call: AwaitedCall, row: Row) -> bool:
        """Tells whether the call's result `row` is that of a refusal before it started.

        Only the fields count. The text proves nothing, since Esc gives the same words.
        """
        if call.id in self._started or row.get("toolCallEnded") == "stopped_during_run":
            return False
        was_rejected = value_at(row, "permissionDecision", "decision") == "reject"
        return was_rejected or row.get("toolDenialBeforeRun") is True or call.id in self._declined


def _end_in_notification(text: str, time: int) -> CallEnd | None:
    """Returns the end that Claude Code's notification about a background task reports, at that `time`.

    It is None for any other text, and for a task that goes on.
    """
    if not text.startswith(NOTIFICATION):
        return None
    # From the summary on, the text holds the command and its output, which may look like anything.
    heading, _, rest = text.partition("<summary>")
    fields = dict(re.findall(r"<(tool-use-id|status)>([^<]*)<", heading))
    how = _LAST_STATUSES.get(fields.get("status", ""))
    if how is None or "tool-use-id" not in fields:
        return None
    status = re.search(r"exit(?: code)? (\d{1,10})\)?$", rest.partition("</summary>")[0])
    return CallEnd(fields["tool-use-id"], how, time, int(status[1]) if status else None)


def _transcripts_of(call: AwaitedCall) -> Iterator[str]:
    """Yields the call's own transcript and, for a subagent, the session's, which gets the notifications."""
    folder, name = os.path.split(call.transcript)
    yield call.transcript
    if os.path.basename(folder) != "subagents":
        return
    yield f"{os.path.dirname(folder)}.jsonl"
    if not os.path.exists(call.transcript):
        # The subagents of a workflow have a folder of their own, which no event names.
        yield from (os.path.join(below, name) for below, _, names in os.walk(folder) if name in names)
