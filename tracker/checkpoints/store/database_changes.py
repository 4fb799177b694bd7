"""Records what a call, a task or an undo did to a server's database."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from guard.databases.uses import Address
from tracker.base.storage import known_keys
from tracker.checkpoints.store.authors import AGENT, SOMEONE_ELSE, UNKNOWN_AUTHOR
from tracker.checkpoints.store.databases.protocol import Table, Version

# The kinds of a version's record.
DUMP, NO_DATABASE = "dump", "absent"
# In the place of a dump that the store has given up. No content has this name, so no restore can use it.
LOST = "0" * 64
# The name of each of a project's files that has a database's last version starts so.
LAST_VERSION = "database-"


class DatabaseChange(NamedTuple):
    """A change has the versions of one database from before and after a step, a task or an undo, and says
    whose work that was.
    """

    address: Address
    before: Version
    # None if the database could not be saved again when the call had ended.
    after: Version | None
    # Whether someone else changed the database between two of the task's steps.
    has_others_changes: bool = False
    # Whether another session's call on the same database was open meanwhile, which makes the author unknown.
    has_rival: bool = False
    # Whether others had time to write: the call waited at a prompt or ran in the background, or its end was
    # learnt late.
    is_open_ended: bool = False
    # It is AGENT only if all of it is the agent's, since a database goes back whole.
    author: str = AGENT
    # Where the agent's own work has followed that of an unknown author, the version between the two.
    before_own: Version | None = None

    @property
    def own_part(self) -> DatabaseChange | None:
        """Returns the part of the change that can go back without touching what may be another's work, or
        None if none can.
        """
        if self.author == AGENT:
            return self
        if self.before_own is None:
            return None
        return self._replace(before=self.before_own, author=AGENT, before_own=None, has_rival=False)

    @property
    def identity(self) -> tuple[str, ...]:
        """Returns what tells this database from all others, however its address is spelled."""
        return identity_of(self.address, self.before)

    def to_record(self) -> dict[str, Any]:
        return self._asdict() | {
            "address": self.address._asdict(),
            "before": version_to_record(self.before, self.address),
            "after": version_to_record(self.after, self.address) if self.after else None,
            "before_own": version_to_record(self.before_own, self.address) if self.before_own else None,
        }

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> DatabaseChange:
        return cls(**known_keys(cls, record))._replace(
            address=address_from_record(record["address"]),
            before=version_from_record(record["before"]),
            after=version_from_record(record["after"]) if record["after"] else None,
            before_own=version_from_record(record["before_own"]) if record.get("before_own") else None,
        )


def identity_of(address: Address, version: Version) -> tuple[str, ...]:
    """Returns what is the same for all spellings of one database, such as by its socket and by its port."""
    return address.engine, version.server or address.label, address.name


def net_of(changes: Iterable[DatabaseChange]) -> tuple[DatabaseChange, ...]:
    """Joins each database's changes, which come oldest first, and leaves out one that is as it was."""
    joined: dict[tuple[str, ...], DatabaseChange] = {}
    for change in changes:
        earlier = joined.get(change.identity)
        joined[change.identity] = _followed_by(earlier, change) if earlier else change
    return tuple(change for change in joined.values() if not is_same(change.before, change.after))


def claimed(changes: Iterable[DatabaseChange]) -> list[DatabaseChange]:
    """Returns the changes without those that are someone else's, which a step keeps only so that their
    versions can be reached.
    """
    return [change for change in changes if change.author != SOMEONE_ELSE]


def is_same(one: Version, other: Version | None) -> bool:
    """Tells whether two versions have the same dump, or both no database.

    A dump that has been given up equals none.
    """
    return other is not None and one.copy == other.copy != LOST


def _followed_by(earlier: DatabaseChange, later: DatabaseChange) -> DatabaseChange:
    """Returns two successive changes of a database as one. If their authors differ, its author is unknown."""
    has_gap = earlier.after is not None and not is_same(earlier.after, later.before)
    author, before_own = later.author, later.before_own
    if later.author != earlier.author:
        author = UNKNOWN_AUTHOR
        if later.author == AGENT:
            before_own = earlier.before_own or later.before
    return later._replace(
        author=author,
        before_own=before_own,
        before=earlier.before,
        has_others_changes=has_gap or earlier.has_others_changes or later.has_others_changes,
        has_rival=earlier.has_rival or later.has_rival,
        is_open_ended=earlier.is_open_ended or later.is_open_ended,
    )


def address_from_record(record: dict[str, Any]) -> Address:
    address = Address(**known_keys(Address, record))
    return address._replace(container=tuple(address.container))


def version_to_record(version: Version, address: Address) -> dict[str, Any]:
    """Returns a version as it is stored.

    Upkeep finds its dump as it does a file's copy, by the keys `kind` and `copy`.
    """
    record: dict[str, Any] = {
        "kind": DUMP if version.copy else NO_DATABASE,
        "database": address.label,
        "server": version.server,
        "server_stamp": version.stamp,
        "tables": version.tables,
    }
    if version.copy and version.copy != LOST:
        record["copy"] = version.copy
    if not version.outlasts_drop:
        record["outlasts_drop"] = False
    return record


def version_from_record(record: dict[str, Any]) -> Version:
    """Returns the version in a stored record. One whose dump has been given up has LOST as its copy."""
    # A dump that has been given up must never be taken for a database that was not there.
    copy = "" if record["kind"] == NO_DATABASE else record.get("copy") or LOST
    tables = tuple(Table(name, tuple(columns), rows) for name, columns, rows, *_ in record.get("tables", ()))
    stamp, server = record.get("server_stamp", ""), record.get("server", "")
    return Version(copy, stamp, server, tables, record.get("outlasts_drop", True))
