"""Opens databases on servers, and only those that are proven to be on this machine."""

from __future__ import annotations

import os
from collections.abc import Sequence

from guard.databases.uses import MYSQL, Address
from tracker.checkpoints.store.databases.clients import Clients
from tracker.checkpoints.store.databases.containers import confirm as confirm
from tracker.checkpoints.store.databases.passwords import passwords_for as passwords_for
from tracker.checkpoints.store.databases.protocol import ServerDatabase, Version

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tracker.checkpoints.store.databases.mysql import MySql
    from tracker.checkpoints.store.databases.postgresql import PostgreSql


class _LocalDatabase:
    """This wraps a database, and proves again before each use that its server is local.

    The user may think over a question for long, and meanwhile a tunnel may take the server's port.
    """

    def __init__(self, clients: Clients, database: ServerDatabase) -> None:
        self._clients = clients
        self._database = database
        self._is_proof_fresh = True

    def save(self, deadline: float, last: Version | None = None) -> Version:
        self._prove_unless_fresh()
        return self._database.save(deadline, last)

    def is_still(self, version: Version) -> bool:
        self._prove_unless_fresh()
        return self._database.is_still(version)

    def require_its_server(self, version: Version) -> None:
        self._prove_unless_fresh()
        self._database.require_its_server(version)

    def restore(self, version: Version) -> None:
        self._clients.prove()
        self._database.restore(version)

    def _prove_unless_fresh(self) -> None:
        """Proves again that the server is local, except on the first use, which follows the proof that opened
        it.
        """
        if not self._is_proof_fresh:
            self._clients.prove()
        self._is_proof_fresh = False


def open_database(address: Address, passwords: Sequence[str], root: str = "") -> ServerDatabase:
    """Returns the database, or raises Unreachable. No client is taken from `root`, the project's folder."""
    clients = clients_for(address, passwords, root)
    return _LocalDatabase(clients, _database_of(clients))


def check_database(address: Address, passwords: Sequence[str], root: str, deadline: float) -> None:
    """Raises Unreachable if it is plain without a dump that the database cannot be saved."""
    _database_of(clients_for(address, passwords, root)).check(deadline)


def clients_for(address: Address, passwords: Sequence[str] = (), root: str = "") -> Clients:
    """Returns the clients of the database at an address, or raises Unreachable unless its server is proven to
    be local.
    """
    return Clients(address, passwords, root or address.folder or os.getcwd())


def _database_of(clients: Clients) -> MySql | PostgreSql:
    """Returns the MySQL or PostgreSQL database that those clients reach.

    Only its own engine's code is imported.
    """
    if clients.address.engine == MYSQL:
        from tracker.checkpoints.store.databases.mysql import MySql

        return MySql(clients)
    from tracker.checkpoints.store.databases.postgresql import PostgreSql

    return PostgreSql(clients)
