"""What happened to one path: its state before and after, and whose doing that was."""

from __future__ import annotations

from typing import Any, NamedTuple

from tracker.base.files import ABSENT, FILE, FileState, Stamp
from tracker.base.storage import known_keys


class FileChange(NamedTuple):
    """`within` is the nearest folder that was there before. `by` is AGENT, GIT or UNSURE.

    A `mixed` file was also changed by someone else between two of the agent's changes. An `unforeseen` one
    changed during a call whose forecast did not name it.
    """

    before: FileState
    after: FileState
    within: str
    by: str = "agent"
    mixed: bool = False
    unforeseen: bool = False

    @property
    def action(self) -> str:
        if self.after == ABSENT:
            return "deleted"
        return "created" if self.before == ABSENT else "modified"

    def to_record(self) -> dict[str, Any]:
        before, after, *rest = self
        return dict(zip(self._fields, (before.to_record(), after.to_record(), *rest), strict=False))

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> FileChange:
        states = {side: FileState.from_record(record[side]) for side in ("before", "after")}
        return cls(**known_keys(cls, record | states))


def changes_to_record(changes: dict[str, FileChange]) -> dict[str, Any]:
    return {path: change.to_record() for path, change in changes.items()}


def changes_from_record(record: dict[str, Any]) -> dict[str, FileChange]:
    return {path: FileChange.from_record(change) for path, change in record.items()}


def lost_among(changes: dict[str, FileChange]) -> list[str]:
    """The paths whose earlier content has no copy, and was not just moved or given another mode."""
    present = {identity_of(change.after) for change in changes.values() if change.after.kind == FILE}
    return [
        path
        for path, change in changes.items()
        if not change.before.is_saved and identity_of(change.before) not in present
    ]


def identity_of(state: FileState) -> Stamp:
    """The part of a stamp that a move keeps."""
    return state.stamp._replace(changed=0)


AGENT = "agent"
# One of the agent's git commands put uncommitted work aside, or threw it away.
GIT = "git"
# It may be the user's work: the call did not explain it, or its end was never reported and it came late.
UNSURE = "unsure"
# One of the agent's git commands brought it in. A plain undo leaves it, unless the task changed it too.
CARRIED = "carried"
