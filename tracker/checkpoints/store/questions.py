"""A call that the guard asked about or refused, as a task's entry keeps it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from tracker.base.storage import known_keys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tracker.secrets.known import Secrets


class Question(NamedTuple):
    """`time` is in nanoseconds since the epoch, and `verdict` is `ask` or `block`.

    `reasons` has the rule and the message of each finding. A call that `ran` had the user's yes.
    """

    time: int
    command: str
    verdict: str
    reasons: Sequence[Sequence[str]] = ()
    ran: bool = False
    # The step that the call became, by its `call`.
    call: str = ""

    def masked(self, secrets: Secrets) -> Question:
        reasons = [[rule, secrets.masked(message)] for rule, message in self.reasons]
        return self._replace(command=secrets.masked(self.command), reasons=reasons)

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Question:
        return cls(**known_keys(cls, record))
