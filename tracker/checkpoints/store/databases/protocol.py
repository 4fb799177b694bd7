"""Defines what each kind of database offers to checkpoints, and the record of one saved version."""

from __future__ import annotations

from typing import NamedTuple, Protocol

from grammar.errors import RingfenceError


class Unreachable(RingfenceError):
    """A database cannot be saved or restored. The message says why, in words that follow "since"."""


class TooLarge(Unreachable):
    """A dump was given up before its deadline, since it would not have been done by then."""


class Table(NamedTuple):
    """This is a table of a saved version: its name, the names of its columns, and its number of rows."""

    name: str
    columns: tuple[str, ...]
    rows: int


class Version(NamedTuple):
    """A version is a database as it was at one moment."""

    # The name of its dump in the store. It is empty if the server had no such database.
    copy: str
    # What the server showed of its changes then. If it shows the same later, nothing has changed.
    stamp: str = ""
    # Which server it was, since another may later listen on the same port.
    server: str = ""
    tables: tuple[Table, ...] = ()
    # Whether a restore could also make the database itself again, if it were dropped.
    outlasts_drop: bool = True


class Database(Protocol):
    """A database can be saved, compared and restored.

    Each method raises Unreachable if it cannot do its work, and then leaves it as it was.
    """

    def save(self, deadline: float, last: Version | None = None) -> Version:
        """Returns `last` if that still holds, or else stores a dump by `deadline`, a monotonic time."""

    def is_still(self, version: Version) -> bool:
        """Tells whether the database has the schema, the rows and the sequences of that version."""

    def restore(self, version: Version) -> None:
        """Gives the database that version, all or nothing, also while other programs are connected."""


class ServerDatabase(Database, Protocol):
    """This is a database on a server, which can also tell whether that is the server that a version came
    from.
    """

    def require_its_server(self, version: Version) -> None:
        """Raises Unreachable if a restore would refuse this server, as another than the version's."""
