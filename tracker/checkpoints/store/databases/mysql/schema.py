"""Reads the definitions of all that a database holds. They are the first line of its copy."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from typing import NamedTuple

from tracker.checkpoints.store.databases.dump_limits import Extent
from tracker.checkpoints.store.databases.mysql.lost_characters import with_lost_characters
from tracker.checkpoints.store.databases.mysql.session import (
    QUOTED_NAME,
    UNKNOWN_DATABASE,
    MySqlSession,
    Refused,
    is_this_database,
    quoted,
)
from tracker.checkpoints.store.databases.protocol import Unreachable

FORMAT = 1
TABLE, SEQUENCE, VIEW, TRIGGER, EVENT = "TABLE", "SEQUENCE", "VIEW", "TRIGGER", "EVENT"
# The tables that a restore makes for its own work have such names.
WORK_NAME = re.compile(r"_ringfence_(?P<token>[0-9a-f]{8})_(?P<role>[a-z]+)\d*")

# MySQL names the character set again once a table has been made from its own definition.
_NEEDLESS_CHARACTER_SET = re.compile(
    rf"^(  {QUOTED_NAME} \w+(?:\((?:'[^']*'|[^')])*\))?) CHARACTER SET \w+(?= COLLATE )", re.MULTILINE
)


class Column(NamedTuple):
    """This is a column of a table or a view. Its `type` has no length, as in `varchar`."""

    name: str
    type: str
    is_generated: bool
    is_invisible: bool


class ListedObject(NamedTuple):
    """An entry is what `information_schema` lists of a table, a view, a routine or the like."""

    kind: str
    name: str
    # A table's engine, or the definer of anything else.
    maker: str
    created: str
    # A table's type, the table of a trigger, or the comment on a table of a restore's own.
    detail: str


class DatabaseListing(NamedTuple):
    """A listing is what `information_schema` says of one database.

    `columns` has those of each table and view, by its name.
    """

    character_set: str
    collation: str
    entries: tuple[ListedObject, ...]
    columns: dict[str, tuple[Column, ...]]
    # What a restore has made for its own work. None of it is among the entries.
    work: tuple[ListedObject, ...]
    extent: Extent


class ObjectDefinition(NamedTuple):
    """A definition is what it takes to make one table, sequence, view, routine, trigger or event again."""

    kind: str
    name: str
    # The statement that makes it.
    text: str
    # The session's settings when it was made, which it goes on using.
    sql_mode: str = ""
    collation: str = ""
    time_zone: str = ""
    # The database's default when it was made, which its parameters and variables have.
    database_collation: str = ""
    # The table of a trigger.
    table: str = ""
    # A view has none if it uses a table or a column that has gone.
    columns: tuple[Column, ...] = ()
    # The one row of a sequence.
    state: tuple[int, ...] = ()


class Schema(NamedTuple):
    """A schema has a database's name, its defaults, and the definitions of all that it holds."""

    database: str
    character_set: str
    collation: str
    definitions: tuple[ObjectDefinition, ...]

    def of_kind(self, *kinds: str) -> list[ObjectDefinition]:
        return [each for each in self.definitions if each.kind in kinds]

    def as_line(self) -> bytes:
        """Returns the schema as the line of JSON with which a copy starts."""
        return json.dumps([FORMAT, *self]).encode() + b"\n"


def schema_from(line: bytes) -> Schema:
    """Returns the schema in the first line of a copy.

    It raises Unreachable if that is of another kind or a later format.
    """
    try:
        format_number, database, character_set, collation, records = json.loads(line)
        if format_number != FORMAT:
            raise Unreachable("its copy was made by a later Ringfence")
        definitions = []
        for *fields, columns, state in records:
            definition = ObjectDefinition(*fields)
            columns = tuple(Column(*column) for column in columns)
            definitions.append(definition._replace(columns=columns, state=tuple(map(int, state))))
    except (ValueError, TypeError):
        raise Unreachable("its copy is not one of a MySQL database") from None
    return Schema(database, character_set, collation, tuple(definitions))


def read_listing(session: MySqlSession) -> DatabaseListing | None:
    """Returns the server's listing of the session's database, or None if it has no such database."""
    try:
        (character_set, collation, size, row_count), *rows = session.ask(_LISTING)
    except Refused as error:
        if error.number == UNKNOWN_DATABASE:
            return None
        raise
    entries, work = [], []
    columns: dict[str, tuple[Column, ...]] = defaultdict(tuple)
    for kind, name, *fields in rows:
        if kind == "COLUMN":
            column, column_type, extra = fields
            is_generated = bool(re.search(r"(VIRTUAL|STORED) GENERATED", extra))
            columns[name] += (Column(column, column_type, is_generated, "INVISIBLE" in extra),)
        elif kind in (TABLE, SEQUENCE, VIEW) and WORK_NAME.fullmatch(name):
            work.append(ListedObject(kind, name, *fields))
        elif not (kind == TRIGGER and WORK_NAME.fullmatch(fields[-1])):
            entries.append(ListedObject(kind, name, *fields))
    # Triggers stay in the order in which they fire.
    entries.sort(key=lambda entry: (entry.kind, entry.detail if entry.kind == TRIGGER else entry.name))
    extent = Extent(int(size), int(row_count))
    return DatabaseListing(character_set, collation, tuple(entries), dict(columns), tuple(work), extent)


def read_schema(session: MySqlSession, listing: DatabaseListing) -> Schema:
    """Asks the server for the definition of each entry in the listing.

    It raises Unreachable if the user may not read one.
    """
    statements = []
    for entry in listing.entries:
        statements.append(f"SHOW CREATE {entry.kind} {quoted(entry.name)}")
        if entry.kind == SEQUENCE:
            statements.append(f"SELECT * FROM {quoted(entry.name)}")
    rows = iter(session.ask(statements) if statements else ())
    definitions = []
    for entry in listing.entries:
        definition = _definition(entry, next(rows), listing.columns.get(entry.name, ()))
        if entry.kind == TABLE:
            definition = definition._replace(text=with_lost_characters(session, entry.name, definition.text))
        if entry.kind == SEQUENCE:
            definition = definition._replace(state=tuple(map(int, next(rows))))
        if definition.text == "NULL":
            raise Unreachable(f"this user may not read the {entry.kind.lower()} {entry.name}")
        definitions.append(definition)
    return Schema(session.database, listing.character_set, listing.collation, tuple(definitions))


def _definition(entry: ListedObject, row: list[str], columns: tuple[Column, ...]) -> ObjectDefinition:
    """Returns an entry's definition from the row that SHOW CREATE gives, whose fields differ for
    each kind.
    """
    kind, name = entry.kind, entry.name
    if kind in (TABLE, SEQUENCE):
        return ObjectDefinition(kind, name, _NEEDLESS_CHARACTER_SET.sub(r"\1", row[1]), columns=columns)
    if kind == VIEW:
        return ObjectDefinition(kind, name, row[1], collation=row[3], columns=columns)
    if kind == EVENT:
        _, sql_mode, time_zone, text, _, collation, database_collation = row
        return ObjectDefinition(kind, name, text, sql_mode, collation, time_zone, database_collation)
    _, sql_mode, text, _, collation, database_collation, *_ = row
    table = entry.detail if kind == TRIGGER else ""
    return ObjectDefinition(kind, name, text, sql_mode, collation, "", database_collation, table)


_LISTING = (
    "SELECT @@character_set_database, @@collation_database, IFNULL(SUM(data_length), 0), "
    f"IFNULL(SUM(table_rows), 0) FROM information_schema.tables WHERE {is_this_database('table_schema')}",
    "SELECT IF(table_type = 'SEQUENCE', 'SEQUENCE', 'TABLE'), table_name, engine, "
    "UNIX_TIMESTAMP(create_time), "
    "IF(LEFT(table_name, 11) = '_ringfence_', table_comment, table_type) FROM information_schema.tables "
    f"WHERE {is_this_database('table_schema')} AND table_type <> 'VIEW'",
    "SELECT 'VIEW', table_name, definer, '', '' FROM information_schema.views "
    f"WHERE {is_this_database('table_schema')}",
    "SELECT routine_type, routine_name, definer, '', '' FROM information_schema.routines "
    f"WHERE {is_this_database('routine_schema')}",
    "SELECT 'EVENT', event_name, definer, '', '' FROM information_schema.events "
    f"WHERE {is_this_database('event_schema')}",
    "SELECT 'TRIGGER', trigger_name, definer, '', event_object_table FROM information_schema.triggers "
    f"WHERE {is_this_database('event_object_schema')} "
    "ORDER BY event_manipulation, action_timing, action_order",
    "SELECT 'COLUMN', table_name, column_name, data_type, extra FROM information_schema.columns "
    f"WHERE {is_this_database('table_schema')} ORDER BY ordinal_position",
)
