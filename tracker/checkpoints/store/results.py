"""What one call changed. An open task has a file for each, and its entry keeps them as its steps."""

from __future__ import annotations

from typing import Any, NamedTuple

from tracker.base.storage import known_keys
from tracker.checkpoints.store.changes import FileChange, changes_from_record, changes_to_record
from tracker.checkpoints.store.repository_changes import Repositories, from_records, to_records


class Result(NamedTuple):
    """The times are in nanoseconds since the epoch. `command` is a command's text, or else the tool's name.

    `remade` are the folders and files of a build that it removed or replaced, of which there is no copy.
    It `is_told` if the user heard of its losses when it ended. Of a job's, they hear when the task ends.
    """

    started: int
    ended: int
    changes: dict[str, FileChange]
    command: str = ""
    remade: tuple[str, ...] = ()
    repositories: Repositories = {}  # noqa: RUF012
    is_told: bool = False

    def to_record(self) -> dict[str, Any]:
        return self._asdict() | {
            "changes": changes_to_record(self.changes),
            "repositories": to_records(self.repositories),
        }

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Result:
        changes, remade = changes_from_record(record["changes"]), tuple(record.get("remade", ()))
        return cls(**known_keys(cls, record))._replace(
            changes=changes, remade=remade, repositories=from_records(record.get("repositories", {}))
        )
