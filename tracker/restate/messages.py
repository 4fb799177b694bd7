"""Writes what the user is told of a restate."""

from __future__ import annotations

import re

from guard.display import printable, shortened
from tracker.restate.records import RecordKind
from tracker.restate.retractions import Retraction

_CONTROL = re.compile(r"\r(?!\n)|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
_QUOTED_LENGTH = 80


def warning(retraction: Retraction, *, can_undo: bool) -> str:
    """Returns the warning that the turn to be retracted ran tools whose changes to files will stay."""
    text = retraction.prompt.text
    quoted = printable(shortened(text, _QUOTED_LENGTH, head=_QUOTED_LENGTH))
    calls = ", ".join(f"{printable(name)} ×{count}" for name, count in retraction.modifying.items())
    unless = ", unless you choose that next" if can_undo else ""
    return (
        f"> {quoted}\nThis turn ran tools that may have changed files: {calls}.\n"
        f"Those changes will not be rolled back{unless}."
    )


def summary(retraction: Retraction) -> str:
    """Returns the line that says how many entries of the conversation were retracted, and how many images
    went.
    """
    images = retraction.prompt.images
    dropped = f" ({_counted(images, 'image', 'images')} dropped)" if images else ""
    return f"Retracted {_counted(len(retraction.ids), 'entry', 'entries')}{dropped}"


def leftovers(retraction: Retraction) -> list[str]:
    """Returns a line for each kind of entry that the host could not retract, and that the model
    still sees.
    """
    lines = []
    if commands := retraction.staying[RecordKind.USER_COMMAND]:
        lines.append(
            f"The model still sees {_counted(commands, 'command', 'commands')} that you ran with `!`."
        )
    if summaries := retraction.staying[RecordKind.SUMMARY]:
        lines.append(f"The model still sees {_counted(summaries, 'summary', 'summaries')} of another branch.")
    return lines


def recovered_text(retraction: Retraction) -> str:
    """Returns the retracted prompt's text for the editor.

    It is to be sent again, so only the characters that would drive a terminal are escaped.
    """
    return _CONTROL.sub(lambda found: printable(found[0]), retraction.prompt.text)


def _counted(number: int, one: str, several: str) -> str:
    return f"{number} {one if number == 1 else several}"
