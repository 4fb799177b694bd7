"""Saves, compares and restores one MySQL or MariaDB database.

A copy is a line of schema, and then the rows.
"""

from __future__ import annotations

import math
import re
from collections.abc import Generator
from contextlib import closing
from hashlib import sha256
from typing import NamedTuple

from tracker.checkpoints.store import copies
from tracker.checkpoints.store.databases.clients import Clients
from tracker.checkpoints.store.databases.dump_limits import store_dump
from tracker.checkpoints.store.databases.mysql.restoring import drop_database, restore_copy, settled_listing
from tracker.checkpoints.store.databases.mysql.rows import RowDump
from tracker.checkpoints.store.databases.mysql.schema import (
    SEQUENCE,
    TABLE,
    DatabaseListing,
    Schema,
    read_listing,
    read_schema,
)
from tracker.checkpoints.store.databases.mysql.server import (
    MySqlServer,
    read_server,
    require_no_outside_keys,
    require_restorable,
)
from tracker.checkpoints.store.databases.mysql.session import MySqlSession, encoded
from tracker.checkpoints.store.databases.protocol import Table, Unreachable, Version

_MOST_CREATION_MARKS = 8


class _Survey(NamedTuple):
    """A survey is all that the server says of a database, but for its rows."""

    server: MySqlServer
    listing: DatabaseListing
    schema: Schema

    @property
    def state(self) -> str:
        """Returns a digest that any change to the database would alter, or empty text if there is none.

        Only InnoDB logs every change of a row.
        """
        engines = {entry.maker for entry in self.listing.entries if entry.kind in (TABLE, SEQUENCE)}
        if not self.server.position or engines - {"InnoDB"}:
            return ""
        return sha256(self.server.position.encode() + self.schema.as_line()).hexdigest()[:32]

    def shows(self, version: Version) -> bool:
        """Tells whether the server shows, without a dump, that nothing has changed since the version was
        saved.
        """
        return version.server == self.server.identity and self.state in version.stamp.split()


class MySql:
    """This is a MySQL or MariaDB database as checkpoints use it. It follows the protocol `ServerDatabase`."""

    def __init__(self, clients: Clients) -> None:
        self._clients = clients

    def check(self, deadline: float) -> None:
        """Raises Unreachable if it is plain without a dump that a save or a restore would fail."""
        session = MySqlSession(self._clients, deadline)
        listing = read_listing(session)
        require_restorable(session, read_server(session), listing)
        if listing:
            require_no_outside_keys(session)

    def save(self, deadline: float, last: Version | None = None) -> Version:
        """Returns `last` if the server shows no change since, or else stores a dump by `deadline` and returns
        its version.
        """
        session = MySqlSession(self._clients, deadline)
        # The log's position is read before the rows, so a write during the dump makes the stamp outdated.
        server = read_server(session)
        listing = settled_listing(session, server)
        require_restorable(session, server, listing)
        if listing is None:
            return Version("", server=server.identity)
        found = _Survey(server, listing, read_schema(session, listing))
        if last and found.shows(last) and copies.can_rely_on(last.copy, deadline):
            return last

        require_no_outside_keys(session)
        tables = found.schema.of_kind(TABLE)
        rows, folder = RowDump(session, server, tables), self._clients.address.folder
        with closing(_dump(session, found.schema, rows)) as dump:
            copy = store_dump(dump, listing.extent, lambda: sum(rows.counts), folder, deadline)
        summary = tuple(
            Table(table.name, tuple(column.name for column in table.columns), count)
            for table, count in zip(tables, rows.counts, strict=True)
        )
        stamp = " ".join([found.state, *_creation_marks(listing)]).strip()
        return Version(copy, stamp, server.identity, summary)

    def is_still(self, version: Version) -> bool:
        """Tells whether the database has the content of that version.

        Unless the server shows that, it compares a new dump.
        """
        session = MySqlSession(self._clients, math.inf)
        server = read_server(session)
        listing = settled_listing(session, server)
        if listing is None or not version.copy:
            return listing is None and not version.copy
        found = _Survey(server, listing, read_schema(session, listing))
        if found.shows(version):
            return True
        digest = sha256()
        for block in _dump(session, found.schema, RowDump(session, server, found.schema.of_kind(TABLE))):
            digest.update(block)
        return digest.hexdigest() == version.copy

    def require_its_server(self, version: Version) -> None:
        """Raises Unreachable if a restore would refuse this server, as another than the version's."""
        session = MySqlSession(self._clients, math.inf)
        self._require_its_server(version, read_server(session), read_listing(session))

    def restore(self, version: Version) -> None:
        """Gives the database that version, all or nothing.

        For a version from before it existed, it is dropped.
        """
        session = MySqlSession(self._clients, math.inf)
        server = read_server(session)
        try:
            listing = settled_listing(session, server)
        except Unreachable:
            # This restore replaces whatever an earlier one could not finish.
            listing = read_listing(session)
        self._require_its_server(version, server, listing)
        require_restorable(session, server, listing)
        if listing:
            require_no_outside_keys(session)
        if version.copy:
            restore_copy(session, server, version.copy, listing)
        elif listing:
            drop_database(session)

    def _require_its_server(
        self, version: Version, server: MySqlServer, listing: DatabaseListing | None
    ) -> None:
        """Raises Unreachable unless the server is the version's own, or stands in for it."""
        if version.server != server.identity and not self._is_remade(version, listing):
            raise Unreachable("another server listens there now than the one from which it was saved")

    def _is_remade(self, version: Version, listing: DatabaseListing | None) -> bool:
        """Tells whether a server of another identity stands in for the version's, as a new container does."""
        if listing is None or self._clients.address.container:
            # There is nothing to lose, or the container was reached by its name and so is the same service.
            return True
        if not listing.entries:
            return bool(version.copy)
        # A container that was made anew on the old volume has the old tables.
        return not set(version.stamp.split()).isdisjoint(_creation_marks(listing))


def _dump(session: MySqlSession, schema: Schema, rows: RowDump) -> Generator[bytes, None, None]:
    """Yields the bytes of a copy: the schema, and then the rows.

    It raises Unreachable at the end if the schema has changed meanwhile.
    """
    yield schema.as_line()
    yield from rows
    # A snapshot covers only rows.
    listing = read_listing(session)
    if listing is None or _shape(read_schema(session, listing)) != _shape(schema):
        raise Unreachable("its schema changed while it was being saved")


def _shape(schema: Schema) -> list[str]:
    """Returns the definitions without their counters, which the app's inserts move."""
    return [re.sub(r" AUTO_INCREMENT=\d+", "", each.text) for each in schema.definitions]


def _creation_marks(listing: DatabaseListing) -> list[str]:
    """Returns a digest for each of the oldest tables, of its name and the second in which it was made.

    By these, the same data is recognised after the server's own id has changed, as in a new container.
    """
    births = sorted((each.created, each.name) for each in listing.entries if each.created[:1].isdigit())
    return [sha256(encoded(" ".join(birth))).hexdigest()[:12] for birth in births[:_MOST_CREATION_MARKS]]
