"""What a restate would retract. Nothing here reads or changes anything."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from grammar.errors import RingfenceError
from tracker.restate.records import Call, Kind, Record

# Takes a command and its shell.
ReadOnlyProof = Callable[[str, str], bool]


class Retraction(NamedTuple):
    """`ids` are newest first: if the host stops halfway, the prompt is still there to restate again.

    `modifying` counts, for each tool, the calls that may have changed a file. `staying` counts what follows
    the prompt and cannot be retracted.
    """

    prompt: Record
    ids: list[str]
    modifying: Counter[str]
    staying: Counter[Kind]


def plan_retraction(records: Sequence[Record], is_read_only: ReadOnlyProof) -> Retraction:
    """`records` are the active branch, oldest first."""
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
        ids=[record.id for record in seen if record.kind in (Kind.PROMPT, Kind.MESSAGE)],
        modifying=Counter(call.name for call in calls if _may_modify(call, is_read_only)),
        staying=Counter(record.kind for record in seen if record.kind in (Kind.USER_COMMAND, Kind.SUMMARY)),
    )


def last_prompt(records: Sequence[Record]) -> int:
    for index in reversed(range(len(records))):
        if records[index].kind is Kind.PROMPT:
            return index
    raise RingfenceError("There is nothing to restate: no prompt has been sent.")


def _may_modify(call: Call, is_read_only: ReadOnlyProof) -> bool:
    return not (call.harmless if call.command is None else is_read_only(call.command, call.shell))
