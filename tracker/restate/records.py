"""Defines the messages and tool calls of a conversation, in a form that is the same for every host."""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple


class RecordKind(Enum):
    """The kind of a record says what it is to the model, and whether the host can retract it."""

    PROMPT = auto()
    # What the model said, what a tool returned, or a message of an extension.
    MESSAGE = auto()
    # The model sees these two, and the host cannot take them back.
    USER_COMMAND = auto()
    SUMMARY = auto()
    BOOKKEEPING = auto()


class RecordedCall(NamedTuple):
    """A recorded call is a tool that ran.

    A shell tool has a `command`, and a `harmless` one cannot change a file.
    """

    name: str
    command: str | None = None
    shell: str = "bash"
    harmless: bool = False


class ConversationRecord(NamedTuple):
    """A record is one step of a conversation. `id` is the host's mark for it, and `time` is in epoch seconds.

    The model no longer sees one that is `omitted`, and sees one that is `summarised` only through a summary.
    """

    id: str
    kind: RecordKind
    time: float = 0
    text: str = ""
    images: int = 0
    calls: tuple[RecordedCall, ...] = ()
    omitted: bool = False
    summarised: bool = False
