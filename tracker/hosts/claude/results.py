"""Reads the result of a command, which Claude Code spells alike for a hook and in its transcript."""

from __future__ import annotations

from tracker.hosts.transcript_fields import number_after, text_at, value_at


def status_of_success(result: object) -> int | None:
    """Returns 0 if a command's result is a plain success, and None if its exit status is not known.

    Claude Code also counts some other statuses as success, such as that of a `grep` with no match. It then
    explains the status and leaves the number out.
    """
    is_plain = not value_at(result, "interrupted") and not value_at(result, "returnCodeInterpretation")
    return 0 if is_plain and value_at(result, "stdout") is not None else None


def status_of_failure(error: str) -> int | None:
    """Returns the exit status in the first line of a failed command's error, or None.

    The command's own output follows that line.
    """
    first_line = error.partition("\n")[0]
    return number_after("Exit code ", first_line) if first_line.startswith("Exit code ") else None


def task_started_by(result: object) -> str:
    """Returns the id of the background task in which a command or a monitor goes on, or ""."""
    return text_at(result, "backgroundTaskId") or text_at(result, "taskId")
