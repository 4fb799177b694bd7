"""Dumps the rows of all tables from one snapshot, and turns them into statements again.

In a copy, a line `#3` starts the rows of the schema's fourth table. Each row is a line such as
`(1,'text',NULL);`. No row names its table, so only a restore's own code says where rows go.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from tracker.checkpoints.store.databases.mysql.schema import Column, ObjectDefinition
from tracker.checkpoints.store.databases.mysql.server import MySqlServer
from tracker.checkpoints.store.databases.mysql.session import MySqlSession, encoded, quoted
from tracker.checkpoints.store.databases.protocol import Unreachable

_STATEMENT_BYTES = 256 * 1024
# This leaves room in a statement for the names of the table and its columns.
_SPARE_BYTES = 64 * 1024
# Windows takes a command line of 32,767 characters.
_MOST_NAME_CHARACTERS = 20_000
_PLAIN_NAME = re.compile(r"\w[\w-]*", re.ASCII)
_ROW = re.compile(rb"\((?:'(?:[^'\\]++|\\.)*+'|[\w.,+ -]++)*+\);\n", re.DOTALL)
_TOO_LARGE = "one of its rows is larger than the server's max_allowed_packet lets a restore send"
# Text comes in quotes, so no value looks like this.
_LOST_VALUE = "!"
_NUMBERS = ("tinyint", "smallint", "mediumint", "int", "bigint", "decimal", "double", "year")
_TEXTS = ("char", "varchar", "tinytext", "text", "mediumtext", "longtext", "enum", "set", "json")
_WRITTEN_AS_TEXT = (*_TEXTS, "date", "time", "datetime", "timestamp", "uuid", "inet4", "inet6")
_DUMP_OPTIONS = (
    "--single-transaction",
    "--quick",
    "--compact",
    "--no-create-info",
    "--skip-triggers",
    "--no-tablespaces",
    "--skip-extended-insert",
    "--order-by-primary",
    "--hex-blob",
    "--default-character-set=utf8mb4",
    "--max-allowed-packet=1G",
)
_MYSQL_DUMP_OPTIONS = ("--set-gtid-purged=OFF", "--loose-skip-column-statistics")


class RowDump:
    """A row dump yields its part of a copy. Afterwards `counts` has the number of rows of each table."""

    def __init__(
        self, session: MySqlSession, server: MySqlServer, tables: Sequence[ObjectDefinition]
    ) -> None:
        self.counts = [0] * len(tables)
        self._session = session
        self._server = server
        self._tables = tables

    def __iter__(self) -> Iterator[bytes]:
        if not self._tables:
            return
        for number, rows in self._dumped() if self._suits_dump_program() else self._selected():
            if not self.counts[number]:
                yield b"#%d\n" % number
            self.counts[number] += rows.count(b"\n")
            most = self._server.largest_statement - _SPARE_BYTES
            if len(rows) > most and max(map(len, rows.split(b"\n"))) > most:
                raise Unreachable(_TOO_LARGE)
            yield rows

    def _suits_dump_program(self) -> bool:
        """Tells whether mysqldump is installed and would dump these tables exactly.

        It rounds a FLOAT to six digits, and its makers differ on the columns that it lists.
        """
        names = [self._session.database, *(table.name for table in self._tables)]
        if not all(map(_PLAIN_NAME.fullmatch, names)) or len(" ".join(names)) > _MOST_NAME_CHARACTERS:
            return False
        for table in self._tables:
            if any(each.type == "float" or each.is_generated or each.is_invisible for each in table.columns):
                return False
        try:
            return self._session.clients.is_mariadb_client("mysqldump") == self._server.is_mariadb
        except Unreachable:
            return False

    def _dumped(self) -> Iterator[tuple[int, bytes]]:
        """Yields the number of a table with some of its rows, from the dump program."""
        names = [table.name for table in self._tables]
        options = _DUMP_OPTIONS if self._server.is_mariadb else _DUMP_OPTIONS + _MYSQL_DUMP_OPTIONS
        numbers = {encoded(f"INSERT INTO {quoted(name)} VALUES "): at for at, name in enumerate(names)}
        output = self._session.output_of("mysqldump", [*options, self._session.database, *names])
        for lines in _whole_lines(output):
            start = lines[: lines.find(b"(")]
            if start in numbers and lines.count(b"\n" + start) == lines.count(b"\n") - 1:
                yield numbers[start], lines[len(start) :].replace(b"\n" + start, b"\n")
                continue
            for line in lines.split(b"\n"):
                start, _, values = line.partition(b"(")
                if start in numbers:
                    yield numbers[start], b"(" + values + b"\n"
                elif not re.match(rb"$|--|/\*|SET |COMMIT|START ", line, re.IGNORECASE):
                    raise Unreachable("its dump program writes rows in a form that Ringfence does not know")

    def _selected(self) -> Iterator[tuple[int, bytes]]:
        """Yields the number of a table with some of its rows, as lines of a copy, by SELECTs through the
        client, whose escapes are those of SQL.
        """
        statements = [
            "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ",
            "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY",
        ]
        for number, table in enumerate(self._tables):
            values = ", ".join([str(number), *map(_as_literal, _stored_columns(table))])
            key = re.search(r"^  PRIMARY KEY \((`\w+`(?:,`\w+`)*)\)", table.text, re.MULTILINE)
            order = f" ORDER BY {key[1]}" if key else ""
            statements.append(f"SELECT {values} FROM {quoted(table.name)}{order}")
        lost = _LOST_VALUE.encode()
        for lines in _whole_lines(self._session.stream(statements)):
            rows: dict[bytes, list[bytes]] = {}
            for line in lines.split(b"\n")[:-1]:
                label, *fields = line.split(b"\t")
                if lost in fields:
                    raise Unreachable(_TOO_LARGE)
                rows.setdefault(label, []).append(b"(" + b",".join(fields) + b");\n")
            for label, found in rows.items():
                yield int(label), b"".join(found)


def inserts(lines: Iterable[bytes], tables: Sequence[ObjectDefinition]) -> Iterator[bytes]:
    """Yields statements that put the rows of a copy into those tables, which are in the schema's order."""
    start, size = b"", 0
    rows: list[bytes] = []
    for line in lines:
        is_heading = line.startswith(b"#")
        if rows and (is_heading or size + len(line) > _STATEMENT_BYTES):
            yield start + b",".join(rows)
            rows, size = [], 0
        if is_heading:
            table = tables[int(line[1:])]
            columns = ", ".join(quoted(column.name) for column in _stored_columns(table))
            start = encoded(f"INSERT INTO {quoted(table.name)} ({columns}) VALUES ")
        elif _ROW.fullmatch(line):
            rows.append(line[:-2])
            size += len(line)
        else:
            raise Unreachable("its copy has a row that is more than values")
    if rows:
        yield start + b",".join(rows)


def _stored_columns(table: ObjectDefinition) -> list[Column]:
    """Returns a table's columns without the generated ones, which take no values."""
    return [column for column in table.columns if not column.is_generated]


def _as_literal(column: Column) -> str:
    """Returns an expression that writes the column's value as SQL, with nothing lost."""
    name = quoted(column.name)
    if column.type in _NUMBERS:
        return name
    if column.type == "float":
        # The sum is a DOUBLE with all its digits, whatever the column's declared scale.
        return f"{name} + 0e0"
    if column.type == "bit":
        return f"{name} + 0"
    if column.type in _WRITTEN_AS_TEXT:
        text = f"""CONCAT("'", REPLACE(CONVERT({name} USING utf8mb4), "'", "''"), "'")"""
    else:
        text = f"""CONCAT("x'", HEX({name}), "'")"""
    # A function gives NULL if its result would be larger than a packet.
    return f"IF({name} <=> NULL, 'NULL', IFNULL({text}, '{_LOST_VALUE}'))"


def _whole_lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Yields blocks that each end with a line's end."""
    rest: list[bytes] = []
    for block in blocks:
        end = block.rfind(b"\n") + 1
        if end:
            # On Windows the programs end their lines with CR LF. No row ends with a CR of its own.
            yield b"".join([*rest, block[:end]]).replace(b"\r\n", b"\n")
            rest = []
        rest.append(block[end:])
