"""The kinds of fault that the simulator looks for."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple


class Kind(Enum):
    """A Kind is a broken promise. docs/testing.md has each one's rule, under the same number."""

    HARM = "1 another's work is reverted, though the user agreed only to the sure changes"
    HARM_WITH_YES = "2 another's work is reverted by --yes, without cause or without a warning"
    LEFT = "3 the agent's work is not back, and either had to be or is not named"
    FALSE_DONE = "4 the result says Done, though some of the agent's work is not back"
    UNREACHABLE = "5 a version cannot be restored, or an undo cannot be undone"
    CRASH = "6 the hook or a command fails"


class Fault(NamedTuple):
    kind: Kind
    detail: str
