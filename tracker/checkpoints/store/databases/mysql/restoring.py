"""Restores all or nothing, although each change of the schema commits at once.

1. Load: the version's tables are made and filled beside the live ones, under names of ours.
2. Swap: one RENAME TABLE moves all live tables away and all new ones in. That is the commit.
3. Finish: the old tables go, constraints get their names, and views, routines, triggers and events are made.

The last two are one script, whose client runs on if we are killed. The client or the server may die too, so
a marker table says how far a restore has come, since the swap renames it too. Its comment names the copy.
Whoever finds a marker from before the swap drops what was loaded. Whoever finds one from after it finishes.
"""

from __future__ import annotations

import graphlib
import re
import secrets
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from itertools import chain
from typing import BinaryIO

from tracker.checkpoints.store import copies
from tracker.checkpoints.store.databases.mysql.rows import inserts
from tracker.checkpoints.store.databases.mysql.schema import (
    SEQUENCE,
    TABLE,
    TRIGGER,
    VIEW,
    WORK_NAME,
    DatabaseListing,
    ListedObject,
    ObjectDefinition,
    Schema,
    read_listing,
    read_schema,
    schema_from,
)
from tracker.checkpoints.store.databases.mysql.server import MySqlServer
from tracker.checkpoints.store.databases.mysql.session import (
    DEADLOCK,
    LOADING_MODE,
    LOCK_WAIT_TIMEOUT,
    QUOTED_NAME,
    MySqlSession,
    Refused,
    encoded,
    literal,
    quoted,
)
from tracker.checkpoints.store.databases.mysql.staging import TableStaging
from tracker.checkpoints.store.databases.protocol import Unreachable

# The marker's roles: before the swap, before the swap in a database that the restore has made, and after it.
_LOADING, _FOUNDING, _SWAPPED = "loading", "founding", "swapped"
_TRIES = 4
# Each kind may use those before it.
_STORED_KINDS = ("PACKAGE", "PACKAGE BODY", "FUNCTION", "PROCEDURE", VIEW, TRIGGER, "EVENT")
_SOURCE = re.compile(rf"\b(?:from|join|straight_join) \(*(?:({QUOTED_NAME})\.)?({QUOTED_NAME})")


def restore_copy(
    session: MySqlSession, server: MySqlServer, copy: str, listing: DatabaseListing | None
) -> None:
    """Gives the database, which now has that listing, the content of the copy."""
    if not copies.is_sound(copy):
        raise Unreachable("its copy is damaged or gone")
    restore = _Restore(session, server, copy, secrets.token_hex(4))
    try:
        restore.load(listing)
        _despite_locks(session, restore.swap_and_finish)
    except Unreachable as error:
        if not restore.has_swapped():
            with suppress(Unreachable):
                settled_listing(session, server)
            raise
        try:
            _despite_locks(session, restore.swap_and_finish)
        except Unreachable:
            raise Unreachable(f"{error}. Its tables are back, and the next save does the rest") from None
    if restore.lack:
        raise Unreachable(f"{restore.lack}. All else of it is back")


def drop_database(session: MySqlSession) -> None:
    """Drops the session's database, and ends the connections whose locks hold that up."""
    statement = f"DROP DATABASE IF EXISTS {quoted(session.database)}"
    _despite_locks(session, lambda: session.change([statement], in_database=False))


def settled_listing(session: MySqlSession, server: MySqlServer) -> DatabaseListing | None:
    """Returns the database's listing, once what a killed restore has left is finished or cleared away."""
    listing = read_listing(session)
    if listing is None or not listing.work:
        return listing
    # This waits for a restore that is still running, which may leave nothing to do.
    session.change([], in_database=False)
    for _ in range(_TRIES):
        listing = read_listing(session)
        if listing is None or not listing.work:
            return listing
        swapped = _markers(listing, _SWAPPED)
        if swapped and copies.has(swapped[0].detail):
            token = swapped[0].name.split("_")[2]
            _Restore(session, server, swapped[0].detail, token).finish(listing)
        elif _markers(listing, _FOUNDING) and not listing.entries:
            # If the swap has happened after all, the first statement fails and the database stays.
            marker = quoted(_markers(listing, _FOUNDING)[0].name)
            session.change([f"SELECT * FROM {marker}", f"DROP DATABASE {quoted(session.database)}"])
        else:
            session.change(_dropping(listing.work))
    raise Unreachable("another restore of it is running")


class _Restore:
    """This is one restore of a copy.

    The tables that it makes for its work have its `token` in their names.
    """

    def __init__(self, session: MySqlSession, server: MySqlServer, copy: str, token: str) -> None:
        self._session = session
        self._copy = copy
        with _reading(copy) as lines:
            self._wanted = schema_from(lines.readline())
        if self._wanted.database != session.database:
            # A trigger's or a view's text may name its database.
            raise Unreachable(f"the copy is one of the database {self._wanted.database}")
        self._staging = TableStaging(self._wanted, token, is_mariadb=server.is_mariadb)
        self._marker = self._staging.work_name(_LOADING)
        self._swapped_marker = self._staging.work_name(_SWAPPED)
        self._staged: dict[str, ObjectDefinition] = {}
        # Why something could not be made after the swap.
        self.lack: Refused | None = None

    def load(self, listing: DatabaseListing | None) -> None:
        """Makes the marker, and the copy's tables with their rows, beside the live ones.

        With no `listing`, it first makes the database.
        """
        wanted, database = self._wanted, quoted(self._session.database)
        if listing is None:
            self._marker = self._staging.work_name(_FOUNDING)
        marking = (
            f"CREATE TABLE {database}.{self._marker} (stale CHAR(64) PRIMARY KEY) COMMENT '{self._copy}'"
        )
        if listing is None:
            # In one packet, so that no kill leaves the database there without its marker.
            marking = f"CREATE DATABASE {database} {_character_set(wanted)}; {marking}"

        live = listing.entries if listing else ()
        sequences = {quoted(entry.name) for entry in live if entry.kind == SEQUENCE}
        for table in wanted.of_kind(SEQUENCE, TABLE):
            self._staged[table.name] = self._staging.staged(table, sequences)
        statements = [marking, f"USE {database}"]
        # Views are made after the swap, when it is too late to find that another database lacks their table.
        for view in wanted.of_kind(VIEW):
            for place, name in _SOURCE.findall(view.text):
                if view.columns and place not in ("", database):
                    statements.append(f"SELECT 1 FROM {place}.{name} LIMIT 0")
        for table in self._staged.values():
            statements.append(table.text)
            if table.kind == SEQUENCE:
                statements.append(f"INSERT INTO {table.name} VALUES ({', '.join(map(str, table.state))})")
        tables = [self._staged[table.name] for table in wanted.of_kind(TABLE)]
        with _reading(self._copy) as lines:
            lines.readline()
            self._session.change(chain(statements, inserts(lines, tables)), in_database=False)

    def has_swapped(self) -> bool:
        """Tells whether this restore's tables have taken the place of the old ones.

        It is false if the server cannot be asked.
        """
        with suppress(Unreachable):
            self._session.change([], in_database=False)
            listing = read_listing(self._session)
            return listing is not None and any(entry.name == self._swapped_marker for entry in listing.work)
        return False

    def swap_and_finish(self) -> None:
        """Swaps the loaded tables in, and then finishes the restore, or only finishes if the swap has
        happened.

        One client gets all the statements, so that the app hardly sees a state in between.
        """
        listing = read_listing(self._session)
        if listing is None:
            raise Unreachable("it was dropped during the restore")
        if any(entry.name == self._swapped_marker for entry in listing.work):
            self.finish(listing)
            return
        live = read_schema(self._session, _without_tables(listing))
        leaving = [
            entry
            for entry in listing.entries
            if entry.kind in (TABLE, SEQUENCE) or (entry.kind == VIEW and entry.name in self._staged)
        ]
        old = [
            entry._replace(name=self._staging.work_name("old", index)) for index, entry in enumerate(leaving)
        ]
        moves = [(self._marker, self._swapped_marker)]
        moves += [(entry.name, moved.name) for entry, moved in zip(leaving, old, strict=True)]
        moves += [(staged, name) for name, staged in self._staging.names.items()]
        swap = "RENAME TABLE " + ", ".join(
            f"{quoted(source)} TO {quoted(target)}" for source, target in moves
        )

        # Triggers leave with their tables.
        staying = [
            each
            for each in live.definitions
            if each.kind != TRIGGER and not (each.kind == VIEW and each.name in self._staged)
        ]
        stale = {_key(each) for each in staying}
        statements = [f"REPLACE INTO {self._marker} VALUES ('{key}')" for key in stale]
        # A client in a container may still get only a part of its input. Half of this one is an error.
        statements += [f"SET @swap = {literal(swap)}", "PREPARE swap FROM @swap", "EXECUTE swap"]
        tables = [staged._replace(name=name) for name, staged in self._staged.items()]
        after = live._replace(definitions=(*tables, *staying))
        # What an earlier restore could not finish is outdated now.
        ours = {self._marker, *self._staging.names.values()}
        earlier = [entry for entry in listing.work if entry.name not in ours]
        self._session.change_to_the_end(chain(statements, *self._finishing(after, [*earlier, *old], stale)))

    def finish(self, listing: DatabaseListing) -> None:
        """Does what is left of a restore that was interrupted after its swap.

        What the server will never take is left out, and noted in `lack`, so that saves go on.
        """
        stale = {key for (key,) in self._session.ask([f"SELECT stale FROM {self._swapped_marker}"])}
        old = [entry for entry in listing.work if entry.name != self._swapped_marker]
        for step in self._finishing(read_schema(self._session, listing), old, stale):
            try:
                self._session.change(step)
            except Refused as error:
                if error.is_passing:
                    raise
                self.lack = self.lack or error

    def _finishing(
        self, live: Schema, old: Iterable[ListedObject], stale: Container[str]
    ) -> Iterator[list[str]]:
        """Yields the statements that follow the swap, in steps: they drop the `old` tables, mend constraints,
        and put views and routines right.

        `stale` has the keys of the definitions from before the swap. Any other was made after it, by the
        user, and stays.
        """
        yield list(_dropping(old))
        tables = {table.name: table.text for table in live.of_kind(TABLE)}
        for table in self._wanted.of_kind(TABLE):
            if table.name in tables and (mending := self._staging.mending(table, tables[table.name])):
                yield [mending]

        wanted = {_key(each): each._replace(columns=()) for each in self._wanted.definitions}
        right = set()
        for each in live.of_kind(*_STORED_KINDS):
            key = _key(each)
            # A package that is dropped takes its body with it, so a body is always made anew.
            if wanted.get(key) == each._replace(columns=()) and each.kind != "PACKAGE BODY":
                right.add(key)
            elif key in wanted or key in stale:
                yield list(_dropping_stored(each))

        collation = live.collation
        for each in _in_making_order(self._wanted):
            # The server makes no view of what is not there, though it keeps one that has lost its table.
            if _key(each) in right or (each.kind == VIEW and not each.columns):
                continue
            if each.database_collation not in ("", collation):
                collation = each.database_collation
                yield [f"ALTER DATABASE COLLATE {quoted(collation)}"]
            yield list(_making(each))
        if collation != self._wanted.collation:
            yield [f"ALTER DATABASE {_character_set(self._wanted)}"]
        yield [f"DROP TABLE {self._swapped_marker}"]


def _despite_locks(session: MySqlSession, work: Callable[[], None]) -> None:
    """Runs `work`, and if a lock holds it up, ends the database's other connections and tries again.

    A connection that is idle in a transaction would hold its locks for ever.
    """
    for _ in range(_TRIES - 1):
        try:
            return work()
        except Refused as error:
            if error.number not in (LOCK_WAIT_TIMEOUT, DEADLOCK):
                raise
        session.end_others()
    return work()


@contextmanager
def _reading(copy: str) -> Iterator[BinaryIO]:
    """Opens a copy in the store, and raises Unreachable if it cannot be read."""
    try:
        with copies.open_copy(copy) as stream:
            yield stream
    except OSError:
        raise Unreachable("its copy is damaged or gone") from None


def _markers(listing: DatabaseListing, role: str) -> list[ListedObject]:
    """Returns the marker tables of that role which restores have left in the database."""
    return [
        each for each in listing.work if (name := WORK_NAME.fullmatch(each.name)) and name["role"] == role
    ]


def _without_tables(listing: DatabaseListing) -> DatabaseListing:
    """Returns the listing with only its views, routines, triggers and events."""
    return listing._replace(entries=tuple(each for each in listing.entries if each.kind in _STORED_KINDS))


def _key(definition: ObjectDefinition) -> str:
    """Returns a digest of a definition's kind and name, by which the marker table lists it."""
    return sha256(encoded(f"{definition.kind} {definition.name}")).hexdigest()


def _character_set(schema: Schema) -> str:
    """Returns the clause of SQL that gives a database the schema's character set and collation."""
    return f"CHARACTER SET {quoted(schema.character_set)} COLLATE {quoted(schema.collation)}"


def _dropping(work: Iterable[ListedObject]) -> Iterator[str]:
    """Yields the statements that drop those tables, views and sequences of a restore's work."""
    # A founding marker goes last, since it is what says that the database itself is to go.
    for entry in sorted(work, key=lambda entry: (_FOUNDING in entry.name, entry.kind == SEQUENCE)):
        yield f"DROP {entry.kind} IF EXISTS {quoted(entry.name)}"


def _dropping_stored(definition: ObjectDefinition) -> Iterator[str]:
    """Yields the statements that drop a view, a routine, a trigger or an event."""
    # MariaDB knows the word PACKAGE only in the mode in which one was made.
    mode = "ORACLE" if definition.kind.startswith("PACKAGE") else LOADING_MODE
    yield f"SET sql_mode = '{mode}'"
    yield f"DROP {definition.kind} IF EXISTS {quoted(definition.name)}"


def _making(definition: ObjectDefinition) -> Iterator[str]:
    """Yields the statements that make a view, a routine, a trigger or an event, with the settings that it was
    first made under.
    """
    yield (
        f"SET sql_mode = {literal(definition.sql_mode)}, "
        f"collation_connection = {literal(definition.collation)}, "
        f"time_zone = {literal(definition.time_zone or '+00:00')}"
    )
    yield definition.text


def _in_making_order(schema: Schema) -> Iterator[ObjectDefinition]:
    """Yields the schema's routines, views, triggers and events, each after those that it may use."""
    for kind in _STORED_KINDS:
        yield from _views_in_order(schema.of_kind(VIEW)) if kind == VIEW else schema.of_kind(kind)


def _views_in_order(views: list[ObjectDefinition]) -> list[ObjectDefinition]:
    """Puts each view after those that it reads."""
    by_name = {quoted(view.name): view for view in views}
    sources = {
        name: {table for _, table in _SOURCE.findall(view.text)} - {name} for name, view in by_name.items()
    }
    try:
        return [
            by_name[name] for name in graphlib.TopologicalSorter(sources).static_order() if name in by_name
        ]
    except graphlib.CycleError:
        return views
