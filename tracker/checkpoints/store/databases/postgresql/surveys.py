"""Asks a server what a database has, whether it has changed, and whether it can be saved."""

from __future__ import annotations

import json
from collections import Counter
from hashlib import sha256
from typing import NamedTuple

from tracker.checkpoints.store.databases.clients import ClientFailed, Clients
from tracker.checkpoints.store.databases.postgresql.dumps import TableKey
from tracker.checkpoints.store.databases.postgresql.sessions import literal, query, statements_in
from tracker.checkpoints.store.databases.protocol import Table, Unreachable

# Every server starts with these, so a session can be had in one when the user's database is gone.
_LOBBIES = ("postgres", "template1")


class CatalogTable(NamedTuple):
    """This is a table as PostgreSQL's catalog lists it."""

    key: TableKey
    id: str
    # The table of which it is a partition, or else its own id.
    root: str
    name: str
    columns: tuple[str, ...]


class DatabaseSurvey(NamedTuple):
    """A survey describes a database that exists."""

    server: str
    # The server's major version.
    release: int
    encoding: str
    # The encoding and the locale as one line. They cannot be changed once a database has been made.
    locale: str
    # Whether this role may make another database, and put it in this one's place.
    may_replace: bool
    # Whether the server has a database that a killed restore has left.
    has_leftovers: bool
    stamp: str
    # The bytes that its tables take, and the server's estimate of their rows.
    size: int
    rows: int
    tables: tuple[CatalogTable, ...]
    # Why it could not be saved and restored in full, if there is a reason.
    obstacle: str
    # The statements that give the schema `public` its owner and its grants, in the database's encoding.
    public_schema: bytes

    def tables_with(self, counts: Counter[TableKey]) -> tuple[Table, ...]:
        """Returns the tables with those row counts. A partition's rows count as those of its table."""
        totals: Counter[str] = Counter()
        for table in self.tables:
            totals[table.root] += counts[table.key]
        whole = [table for table in self.tables if table.id == table.root]
        return tuple(Table(table.name, table.columns, totals[table.id]) for table in whole)


class Absence(NamedTuple):
    """The server itself has said that it has no such database."""

    server: str


def survey(clients: Clients, deadline: float, *, takes_locks: bool = True) -> DatabaseSurvey | Absence:
    """Asks the server about the database, and returns its survey, or an Absence if there is no such database.

    Without `takes_locks` it waits for no other session, but the survey's size and stamp mean nothing.
    """
    text = f"\\set takes_locks {takes_locks}\n" + statements_in("survey.sql")
    try:
        first, *sequences = query(clients, text, deadline)
    except ClientFailed as error:
        # The error's words depend on the server's language, so the catalog is asked.
        try:
            _, server, exists = _ask_in_lobby(clients, deadline)
        except ClientFailed:
            raise error from None
        if exists:
            raise
        return Absence(server)
    facts = json.loads(first)
    tables = tuple(
        CatalogTable(
            (bytes.fromhex(table["key"][0]), bytes.fromhex(table["key"][1])),
            table["id"],
            table["root"],
            table["name"],
            tuple(table["columns"]),
        )
        for table in facts.pop("tables")
    )
    stamp = sha256("\n".join([facts.pop("moment"), *sequences]).encode()).hexdigest()
    public_schema = bytes.fromhex(facts.pop("public_schema"))
    return DatabaseSurvey(**facts, stamp=stamp, tables=tables, public_schema=public_schema)


def lobby(clients: Clients, deadline: float) -> str:
    """Returns another database of that server, from which this one can be made, renamed or dropped."""
    return _ask_in_lobby(clients, deadline)[0]


def _ask_in_lobby(clients: Clients, deadline: float) -> tuple[str, str, bool]:
    """Connects to one of the server's standard databases.

    Returns its name, the server's identifier, and whether the user's database exists.
    """
    name = clients.address.name
    question = f"""
        SELECT system_identifier FROM pg_control_system();
        SELECT count(*) FROM pg_database WHERE datname = {literal(name)}::name;
    """
    failure = Unreachable("its server has no other database to connect to")
    for other in _LOBBIES:
        if other == name:
            continue
        try:
            server, count = query(clients, question, deadline, other)
        except ClientFailed as error:
            failure = error
        else:
            return other, server, count != "0"
    raise failure
