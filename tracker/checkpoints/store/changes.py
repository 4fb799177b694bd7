"""What happened to one path: its state before and after, and whose doing that was."""

from __future__ import annotations

from typing import Any, NamedTuple

from tracker.base.files import ABSENT, FileState
from tracker.base.storage import known_keys


class FileChange(NamedTuple):
    """`within` is the nearest folder that was there before. `by` is AGENT, GIT or UNSURE.

    A `mixed` file was also changed by someone else between two of the agent's changes.
    """

    before: FileState
    after: FileState
    within: str
    by: str = "agent"
    mixed: bool = False

    @property
    def action(self) -> str:
        if self.after == ABSENT:
            return "deleted"
        return "created" if self.before == ABSENT else "modified"

    def to_record(self) -> dict[str, Any]:
        return self._asdict() | {"before": self.before.to_record(), "after": self.after.to_record()}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> FileChange:
        states = {side: FileState.from_record(record[side]) for side in ("before", "after")}
        return cls(**known_keys(cls, record | states))


AGENT = "agent"
# One of the agent's git commands put uncommitted work aside, or threw it away.
GIT = "git"
# It changed long after a call whose end was never reported, so it may be the user's work.
UNSURE = "unsure"
# One of the agent's git commands brought it in. That counts only for a file that the task has changed anyway.
CARRIED = "carried"
