"""Reads which of VS Code's terminals a command goes to, and what its result says of that terminal.

A session has one terminal for the commands that it waits for. A command in the background gets a new one, in
the root. The result then names an id, under which the model can type more into that terminal.
"""

from __future__ import annotations

from tracker.base.events import Terminal
from tracker.hosts.payloads import optional
from tracker.hosts.transcript_fields import number_after, text_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tracker.base.events import ToolCall
    from tracker.hosts.payloads import Payload

_ID_LENGTH = 36
# In the notes above a command's output, the id of a terminal that is still busy follows one of these.
_ID_LABELS = (
    "running in terminal with ID=",
    "moved to the background using the ID ",
    "is running in terminal ID ",
)
_NOTE_STARTS = ("Note: ", "Command is ")
# With these notes, the session's next command gets a new terminal.
_GIVING_UP = ("Note: Command timed out after ", "Note: The command produced no new output ")
_EDITED = "Note: The user manually edited the command"
# After these, the command may not have run.
_ERRORS = ("Error: timeout must be", "ERROR while calling tool")
_STATUS_LABEL = "Command exited with code "


def terminal_of(payload: Payload, call: ToolCall) -> Terminal:
    """Returns the VS Code terminal that a command goes to, with what the event's result says of it."""
    result = optional(payload, "tool_response")
    if payload.get("tool_name") == "send_to_terminal":
        terminal = Terminal(text_at(payload, "tool_input", "id"))
        # A program that is running there may take the text instead of the shell.
        terminal.has_finished = False
        return terminal
    terminal = Terminal(f"for {call.id or call.command}" if call.background else "main", restarts=True)
    notes = _notes_in(result)
    terminal.new_name = _busy_terminal_in(notes)
    terminal.is_given_up = call.background or any(note.startswith(_GIVING_UP) for note in notes)
    terminal.has_finished = not (terminal.new_name or result.startswith((_EDITED, *_ERRORS)))
    return terminal


def _busy_terminal_in(notes: list[str]) -> str:
    """Returns the id of the terminal in which VS Code's notes say that the command goes on, or ""."""
    for note in notes:
        for label in _ID_LABELS:
            if label in note:
                return note.partition(label)[2][:_ID_LENGTH]
    return ""


def exit_status_in(result: str) -> int | None:
    """Returns the exit status in VS Code's result of a command, or None if the command may not have run.

    VS Code names only a status that is not 0, in the last line.
    """
    if result.startswith(_ERRORS):
        return None
    # What another hook has for the model is added below that.
    own_text = result.partition("<PreToolUse-context>")[0]
    last_line = own_text.rstrip().rpartition("\n")[2]
    return number_after(_STATUS_LABEL, last_line) if last_line.startswith(_STATUS_LABEL) else 0


def _notes_in(result: str) -> list[str]:
    """Returns VS Code's own lines in a command's result.

    They need not be next to each other, since a note may quote a long command.
    """
    if not result.startswith(_NOTE_STARTS):
        return []
    return [
        line for line in result.split("\n") if line.startswith(_NOTE_STARTS) or "`, and that command" in line
    ]
