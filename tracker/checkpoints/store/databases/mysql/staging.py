"""Rewrites a table's definition so that it can be made beside the live one, and back after the swap.

A constraint's name must be unique in the whole database, so a staged one has a name of ours at first.
"""

from __future__ import annotations

import re
from collections.abc import Container

from tracker.checkpoints.store.databases.mysql.schema import SEQUENCE, TABLE, ObjectDefinition, Schema
from tracker.checkpoints.store.databases.mysql.session import QUOTED_NAME, quoted

_TEXT = r"'(?:[^'\\]|\\.)*'"
# A name or a text may hold anything, line breaks too, so each pattern steps over them whole.
_LINE = re.compile(rf"(?:{QUOTED_NAME}|{_TEXT}|[^\n])+")
_CONSTRAINT = re.compile(rf"  CONSTRAINT ({QUOTED_NAME}) (FOREIGN KEY|CHECK) ")
_REFERENCE = re.compile(rf"\) REFERENCES (?P<table>{QUOTED_NAME}) \(|{QUOTED_NAME}")
_SEQUENCE_CALL = re.compile(
    rf"\b(?:next|last)val\((?:(?P<database>{QUOTED_NAME})\.)?(?P<sequence>{QUOTED_NAME})\)|{QUOTED_NAME}|{_TEXT}"
)


class TableStaging:
    """A staging knows the names under which one restore, with its token, loads a schema."""

    def __init__(self, schema: Schema, token: str, *, is_mariadb: bool) -> None:
        self._schema = schema
        self._token = token
        # MariaDB's checks need a name that is unique only in their table.
        self._renamed_constraints = ("FOREIGN KEY",) if is_mariadb else ("FOREIGN KEY", "CHECK")
        tables = schema.of_kind(SEQUENCE, TABLE)
        self.names = {table.name: self.work_name("new", index) for index, table in enumerate(tables)}
        self._quoted_names = {quoted(name): quoted(staged) for name, staged in self.names.items()}

    def work_name(self, role: str, number: int | None = None) -> str:
        """Returns the name of a table that this restore makes for its own work, such as
        `_ringfence_TOKEN_new3`.
        """
        return f"_ringfence_{self._token}_{role}{'' if number is None else number}"

    def staged(self, table: ObjectDefinition, live_sequences: Container[str]) -> ObjectDefinition:
        """Returns the table under its staged name. `live_sequences` has quoted names."""
        name = self.names[table.name]
        start = f"CREATE {table.kind} "
        lines = _LINE.findall(start + quoted(name) + table.text.removeprefix(start + quoted(table.name)))
        for index, line in enumerate(lines):
            if constraint := self._constraint_in(line):
                rest = _REFERENCE.sub(self._staged_reference, line[constraint.end(1) :])
                lines[index] = f"  CONSTRAINT {self._constraint_name(table, index)}{rest}"
            else:
                lines[index] = self._without_missing_sequences(line, live_sequences)
        return table._replace(name=name, text="\n".join(lines))

    def mending(self, table: ObjectDefinition, live_text: str) -> str | None:
        """Returns the statement that gives a swapped table its own definition, if it still lacks that."""
        changes = []
        for index, line in enumerate(_LINE.findall(table.text)):
            clause = line.strip().removesuffix(",")
            if constraint := self._constraint_in(line):
                staged_name = self._constraint_name(table, index)
                if staged_name in live_text:
                    changes += [f"DROP {constraint[2]} {staged_name}", f"ADD {clause}"]
            elif self._without_missing_sequences(line, ()) != line and clause not in live_text:
                changes.append(f"MODIFY {clause}")
        return f"ALTER TABLE {quoted(table.name)} {', '.join(changes)}" if changes else None

    def _constraint_in(self, line: str) -> re.Match[str] | None:
        """Returns the match if a line of a table's definition is a constraint that is staged under another
        name, or else None.
        """
        found = _CONSTRAINT.match(line)
        return found if found and found[2] in self._renamed_constraints else None

    def _constraint_name(self, table: ObjectDefinition, line_number: int) -> str:
        """Returns the quoted name under which the constraint in that line of a table's definition
        is staged.
        """
        return quoted(f"{self.names[table.name]}k{line_number:04}")

    def _staged_reference(self, match: re.Match[str]) -> str:
        """Returns a foreign key's REFERENCES with the staged name of its table, and any other match
        as it is.
        """
        staged = self._quoted_names.get(match["table"])
        return f") REFERENCES {staged} (" if staged else match[0]

    def _without_missing_sequences(self, line: str, live_sequences: Container[str]) -> str:
        """Returns a line of a table's definition with 0 for each call of a sequence that is not among the
        live ones.

        A default finds its sequence by name, so it cannot use one that only the swap will bring.
        """

        def replace(match: re.Match[str]) -> str:
            is_ours = match["database"] in (None, quoted(self._schema.database))
            return (
                "0" if match["sequence"] and is_ours and match["sequence"] not in live_sequences else match[0]
            )

        return _SEQUENCE_CALL.sub(replace, line)
