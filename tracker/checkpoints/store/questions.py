"""Defines how a task's entry keeps a call that the guard asked about or refused."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from tracker.base.storage import known_keys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tracker.secrets.known import Secrets


class Question(NamedTuple):
    """A question is a call that the guard asked about or refused."""

    # It is in nanoseconds since the epoch.
    time: int
    command: str
    # `ask` or `block`.
    verdict: str
    # The rule and the message of each finding.
    reasons: Sequence[Sequence[str]] = ()
    # Whether the user said yes, so that it ran.
    ran: bool = False
    # The step that the call became, by its `call`.
    call: str = ""

    def masked(self, secrets: Secrets) -> Question:
        """Returns the question with no secret in its command or its messages."""
        reasons = [[rule, secrets.masked(message)] for rule, message in self.reasons]
        return self._replace(command=secrets.masked(self.command), reasons=reasons)

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Question:
        return cls(**known_keys(cls, record))
