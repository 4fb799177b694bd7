"""A result is what one call did. An entry of the log keeps these as its steps."""

from __future__ import annotations

from typing import Any, NamedTuple

from tracker.base.storage import known_keys
from tracker.checkpoints.store.changes import FileChange, changes_from_record, changes_to_record
from tracker.checkpoints.store.repository_changes import Repositories, from_records, to_records

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tracker.checkpoints.store.database_changes import DatabaseChange
    from tracker.secrets.known import Secrets

# How a call can stand, besides the three ends that a host reports, which `CallEnd` explains.
# It has returned, and left a program running:
RETURNED = "background"
# Nothing has been heard of it since it was announced:
UNREPORTED = "unreported"


class Act(NamedTuple):
    """An act is something that a command does beyond this machine's files, as in a report's `outward`."""

    kind: str
    program: str
    target: str
    # Why the database could not be saved, in words that follow "since".
    reason: str = ""


class Result(NamedTuple):
    """A result is the record of one call: when it ran, how it ended, and what it changed."""

    # In nanoseconds since the epoch.
    started: int
    ended: int
    changes: dict[str, FileChange]
    # A command's text, or else the tool's name.
    command: str = ""
    # The folders and files of a build that it removed or replaced, of which there is no copy.
    remade: tuple[str, ...] = ()
    repositories: Repositories = {}  # noqa: RUF012
    # Whether the user heard of its losses when it ended. Otherwise they hear when the task ends.
    is_told: bool = False
    # Which call it was, among all that have ever been open.
    call: str = ""
    # How the call ended, or else RETURNED or UNREPORTED.
    outcome: str = "ended"
    exit_status: int | None = None
    outward: tuple[Act, ...] = ()
    # The folders that it changed and that no scan reads: those of dependencies, and new ones past a limit.
    unscanned: tuple[str, ...] = ()
    # Whether nothing shows that it ran git, so that what happened to repositories may be a person's work.
    is_git_in_doubt: bool = False
    databases: tuple[DatabaseChange, ...] = ()

    def masked(self, secrets: Secrets) -> Result:
        """Returns the result with no secret in its command or in the targets of its acts."""
        acts = tuple(act._replace(target=secrets.without_values(act.target)) for act in self.outward)
        return self._replace(command=secrets.masked(self.command), outward=acts)

    def to_record(self) -> dict[str, Any]:
        return self._asdict() | {
            "changes": changes_to_record(self.changes),
            "repositories": to_records(self.repositories),
            "databases": [change.to_record() for change in self.databases],
        }

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Result:
        """Returns the result that `to_record` has stored. It ignores keys that it does not know."""
        return cls(**known_keys(cls, record))._replace(
            changes=changes_from_record(record["changes"]),
            remade=tuple(record.get("remade", ())),
            repositories=from_records(record.get("repositories", {})),
            outward=acts_from_record(record.get("outward", ())),
            unscanned=tuple(record.get("unscanned", ())),
            databases=databases_from_record(record.get("databases", ())),
        )


def databases_from_record(records: list[dict[str, Any]]) -> tuple[DatabaseChange, ...]:
    """Returns the changes to databases that a record lists.

    Most have none, and then their code is not loaded.
    """
    if not records:
        return ()
    from tracker.checkpoints.store.database_changes import DatabaseChange

    return tuple(map(DatabaseChange.from_record, records))


def acts_from_record(record: list[list[str]]) -> tuple[Act, ...]:
    """Returns the outward acts that a record lists. It ignores any fields that a later release has added."""
    return tuple(Act(*act[: len(Act._fields)]) for act in record)
