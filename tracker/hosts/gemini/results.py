"""Reads the text that Gemini CLI gives its model as the result of a command."""

from __future__ import annotations

from tracker.hosts.transcript_fields import number_after

_STATUS = "Exit Code: "
_SIGNAL = "Signal: "
_GROUP = "Process Group PGID: "
# These lines follow a command's output, in this order. Each is left out if it has nothing to say.
_CLOSING_LINES = (_STATUS, _SIGNAL, "Background PIDs: ", _GROUP)


def is_in_background(result: str) -> bool:
    return _unwrapped(result).startswith("Command moved to background")


def exit_status_in(result: str) -> int | None:
    """Returns the exit status in a command's result, or None if the command did not run to its end.

    The result leaves out a status of 0.
    """
    text = _unwrapped(result)
    if not text.startswith("Output: "):
        return None
    lines = text.rsplit("\n", len(_CLOSING_LINES))[1:]
    closing = {}
    for label in reversed(_CLOSING_LINES):
        if lines and lines[-1].startswith(label):
            closing[label] = lines.pop()
    if _STATUS in closing:
        return number_after(_STATUS, closing[_STATUS])
    return 0 if _GROUP in closing and _SIGNAL not in closing else None


def _unwrapped(result: str) -> str:
    """Returns a tool's result without the `untrusted_context` tags that Gemini CLI may put around it."""
    return result.removeprefix("<untrusted_context>\n").partition("\n</untrusted_context>")[0]
