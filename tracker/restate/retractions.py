"""Works out what a restate would retract. Nothing here reads or changes anything."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from grammar.errors import RingfenceError
from tracker.restate.records import ConversationRecord, RecordedCall, RecordKind

# It takes a command and its shell, and tells whether the command is sure to change nothing.
ReadOnlyProof = Callable[[str, str], bool]


class Retraction(NamedTuple):
    """A retraction is the plan for taking the last prompt, and what followed it, out of the conversation.

    `ids` are newest first: if the host stops halfway, the prompt is still there to restate again. `modifying`
    counts, for each tool, the calls that may have changed a file. `staying` counts what follows the prompt
    and cannot be retracted.
    """

    prompt: ConversationRecord
    ids: list[str]
    modifying: Counter[str]
    staying: Counter[RecordKind]


def plan_retraction(records: Sequence[ConversationRecord], is_read_only: ReadOnlyProof) -> Retraction:
    """Returns the plan for retracting the last prompt and all that followed it, or raises an error that says
    why not.

    `records` are the active branch of the conversation, oldest first.
    """
    turn = records[last_prompt(records) :]
    prompt = turn[0]
    if prompt.omitted:
        raise RingfenceError("The last prompt is already retracted. /tree leads back to earlier ones.")
    if prompt.summarised:
        raise RingfenceError(
            "The last prompt lies before a compaction, and cannot be taken out of its summary. "
            "/tree leads back to it."
        )
    seen = [record for record in reversed(turn) if not record.omitted]
    calls = (call for record in turn for call in record.calls)
    return Retraction(
        prompt,
        ids=[record.id for record in seen if record.kind in (RecordKind.PROMPT, RecordKind.MESSAGE)],
        modifying=Counter(call.name for call in calls if _may_modify(call, is_read_only)),
        staying=Counter(
            record.kind for record in seen if record.kind in (RecordKind.USER_COMMAND, RecordKind.SUMMARY)
        ),
    )


def last_prompt(records: Sequence[ConversationRecord]) -> int:
    """Returns the index of the last prompt among the records, or raises an error if there is none."""
    for index in reversed(range(len(records))):
        if records[index].kind is RecordKind.PROMPT:
            return index
    raise RingfenceError("There is nothing to restate: no prompt has been sent.")


def _may_modify(call: RecordedCall, is_read_only: ReadOnlyProof) -> bool:
    """Tells whether a tool call may have changed a file."""
    if call.command is None:
        return not call.harmless
    return not is_read_only(call.command, call.shell)
