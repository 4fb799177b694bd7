"""Tells what SQL statements destroy. It goes by keywords, since no one grammar covers every server's SQL."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from guard.stores.sql_dynamic import Definitions
from guard.stores.sql_transactions import rolled_back
from guard.stores.sql_words import SqlWord, statements_of

_MODIFIERS = frozenset(
    "IF NOT EXISTS ONLY CONCURRENTLY FROM TABLE LOW_PRIORITY QUICK IGNORE PERCENT UNIQUE OR REPLACE".split()
)
_LONG_KINDS = (
    "MATERIALIZED VIEW",
    "FOREIGN TABLE",
    "EXTERNAL TABLE",
    "SNAPSHOT TABLE",
    "EVENT TRIGGER",
    "RETENTION POLICY",
)
# These hold no data, so to drop one and make it again loses nothing.
_DEFINITIONS = frozenset("INDEX VIEW TRIGGER FUNCTION PROCEDURE PROC POLICY RULE EVENT".split())
_ROUTINES = frozenset("PROC PROCEDURE FUNCTION TRIGGER EVENT".split())
_TEMPORARY = frozenset(("TEMP", "TEMPORARY"))
# What ALTER can drop without a value being lost.
_NO_DATA = frozenset(
    """CONSTRAINT DEFAULT NOT INDEX KEY FOREIGN PRIMARY CHECK IDENTITY EXPRESSION UNIQUE PROJECTION TABLE
    TABLES USER MEMBER SYSTEM PERIOD""".split()
)
# After one of these, the word names an event or a right, as in ON DELETE and FOR UPDATE.
_BEFORE_A_MENTION = frozenset(
    "ON FOR OF OR DO KEY BEFORE AFTER COMMIT PREPARE . , AS SELECT WHERE AND BY SET".split()
)
_ONLY_NAMING = frozenset("DENY SHOW COMMENT HELP DESCRIBE".split())
_STARTS = frozenset("DELETE UPDATE INSERT SELECT DROP TRUNCATE ALTER CREATE END RETURNING ;".split())
_LOSING_VERBS = ("DROP", "TRUNCATE", "DELETE", "UPDATE")
_CHANGE_OF_DEPTH = {"(": 1, ")": -1}
_MAX_NESTING = 3
_MAX_TEXTS = 50
_MAX_CLAUSE = 500


class SqlLoss(NamedTuple):
    """This is what one statement destroys, as a phrase. A `bounded` loss is of some chosen rows only.

    With no `reason`, the statement only goes on in another `database`.
    """

    reason: str
    database: str = ""
    bounded: bool = False
    drops_database: bool = False


def losses_in(text: str, dialect: str, nesting: int = 0) -> list[SqlLoss]:
    """Returns what the statements in SQL text destroy, with the SQL that they run in turn, but not what is
    rolled back.

    `nesting` says how deep the text itself lies in other SQL.
    """
    statements = statements_of(text, dialect)
    definitions = {name for words in statements if (name := _made_by(words, _DEFINITIONS))}
    temporary: set[str] = set()
    undone = rolled_back(statements, dialect)
    defined = Definitions(dialect)
    losses: list[SqlLoss] = []
    already_run: set[str] = set()
    for place, words in enumerate(statements):
        found = list(_losses_of(words, definitions, temporary))
        if name := _made_by(words, _TEMPORARY):
            temporary.add(name)
        for code in defined.code_run_by(words) if nesting < _MAX_NESTING else ():
            if code not in already_run and len(already_run) < _MAX_TEXTS:
                found += losses_in(code, dialect, nesting + 1)
                if place not in undone:
                    already_run.add(code)
        losses += [each for each in found if place not in undone or not each.reason]
    return losses


def _made_by(words: list[SqlWord], kinds: frozenset[str]) -> str:
    """Returns the name, in small letters, of what a CREATE statement makes if that is of one of the `kinds`,
    or else empty text.
    """
    places = [index for index, word in enumerate(words[:5]) if word in kinds]
    return _name_at(words, places[0] + 1).lower() if words[0] == "CREATE" and places else ""


def _losses_of(words: list[SqlWord], definitions: set[str], temporary: set[str]) -> Iterator[SqlLoss]:
    """Yields what one SQL statement destroys.

    `definitions` are the views, indexes and the like that are made anywhere in the text. `temporary` has the
    temporary tables that exist by now. To drop one of either kind is no loss.
    """
    first = words[0]
    if first in _ONLY_NAMING or (first == "EXPLAIN" and {"ANALYZE", "ANALYSE"}.isdisjoint(words[:4])):
        return
    if first == "USE":
        yield SqlLoss("", _name_at(words, 1))
    yield from _replaced(words)
    if first in ("CREATE", "ALTER") and not _ROUTINES.isdisjoint(words[1:2]):
        return
    if (first == "CREATE" and "TABLE" not in words[:4]) or first == "PREPARE":
        return
    if words[:2] == ["ALTER", "TABLE"] and _is_temporary(_name_at(words, 1), temporary):
        return
    is_altering = False
    for index, word in enumerate(words):
        is_altering = is_altering or word == "ALTER"
        if word in ("GRANT", "REVOKE"):
            return
        if word not in _LOSING_VERBS or (index + 1 == len(words) and first != "MERGE"):
            continue
        if index and words[index - 1] in _BEFORE_A_MENTION and not (is_altering and words[index - 1] == ","):
            continue
        yield from _losses_of_verb(words, index, definitions, temporary, is_altering=is_altering)


def _losses_of_verb(
    words: list[SqlWord], index: int, definitions: set[str], temporary: set[str], *, is_altering: bool
) -> Iterator[SqlLoss]:
    """Yields what the DROP, TRUNCATE, DELETE or UPDATE at `index` of a statement destroys.

    `is_altering` says that it is a clause of an ALTER. The `definitions` that are made again, and the
    `temporary` tables, are no loss.
    """
    first, word = words[0], words[index]
    rest = words[index + 1 : index + _MAX_CLAUSE]
    if word == "DROP" and is_altering:
        if rest and rest[0] not in _NO_DATA:
            kind = "partition" if rest[0] == "PARTITION" else "column"
            # The word COLUMN may be left out.
            name = _name_at(rest, 1 if rest[0] == kind.upper() else 0)
            yield SqlLoss(f"drops the {kind} {name} of {_name_at(words, 1)}")
    elif word == "DROP" and rest[:1] == ["SERIES"]:
        bounded = _is_bounded(rest)
        yield SqlLoss(f"drops {'some' if bounded else 'all'} series of a measurement", bounded=bounded)
    elif word == "DROP":
        yield from _dropped(rest, definitions, temporary)
    elif word == "TRUNCATE":
        tables = [_name_at(words, 1)] if is_altering and first == "ALTER" else _names_at(rest, 0)
        lasting = [table for table in tables if not _is_temporary(table, temporary)]
        if lasting and rest[:1] != ["("]:
            what = "a partition of" if rest[:1] == ["PARTITION"] else "the table"
            yield SqlLoss(f"empties {what} {lasting[0]}")
    elif word == "DELETE" or is_altering or "SET" in rest:
        tables = [_name_at(words, 1)] if is_altering or first == "MERGE" else _changed_tables(rest)
        lasting = [table for table in tables if not _is_temporary(table, temporary)]
        if lasting:
            verb = "deletes" if word == "DELETE" else "overwrites"
            bounded = first == "MERGE" or _is_bounded(rest) or _is_a_selection(lasting[0], words[:index])
            yield SqlLoss(
                f"{verb} {'some rows' if bounded else 'every row'} of {lasting[0]}", bounded=bounded
            )


def _replaced(words: list[SqlWord]) -> Iterator[SqlLoss]:
    """Yields the loss of a statement that destroys without saying DROP, DELETE or the like, such as CREATE OR
    REPLACE TABLE.
    """
    if words[:4] == ["CREATE", "OR", "REPLACE", "TABLE"] or words[:2] == ["INSERT", "OVERWRITE"]:
        yield SqlLoss(f"replaces the table {_name_at(words, 2)}")
    elif words[:3] == ["CREATE", "OR", "REPLACE"] and words[3:4] in (["DATABASE"], ["SCHEMA"]):
        name = _name_at(words, 4)
        yield SqlLoss(f"replaces the {words[3].lower()} {name}", name if words[3] == "DATABASE" else "")
    elif words[:2] == ["RESTORE", "DATABASE"] and "FROM" in words:
        # Without these, SQL Server refuses most restores over a database that is in use.
        is_forced = "REPLACE" in words or "DATABASE_SNAPSHOT" in words
        name = _name_at(words, 2)
        yield SqlLoss(
            f"{'replaces' if is_forced else 'may replace'} the database {name}", name, not is_forced
        )
    elif words[:2] == ["ALTER", "TABLE"] and words[-2:] == ["DISCARD", "TABLESPACE"]:
        yield SqlLoss(f"deletes the data file of {_name_at(words, 1)}")
    elif words[:2] == ["RESET", "MASTER"] or words[:3] == ["RESET", "BINARY", "LOGS"]:
        yield SqlLoss("deletes every binary log")
    elif words[0] == "DBCC" and "REPAIR_ALLOW_DATA_LOSS" in words:
        yield SqlLoss("discards the data that it cannot repair")


def _dropped(words: list[SqlWord], definitions: set[str], temporary: set[str]) -> Iterator[SqlLoss]:
    """Yields the loss of a DROP, from the words after it, unless it drops only temporary tables or
    `definitions` that are made again.

    It takes the tables that it drops out of `temporary`.
    """
    length = 2 if " ".join(words[:2]) in _LONG_KINDS else 1
    kind, names = " ".join(words[:length]).lower(), _names_at(words, length)
    if kind in ("", "temporary", "temp", "prepare"):
        return
    if kind == "table":
        lasting = [name for name in names if not _is_temporary(name, temporary)]
        # From now on the names mean the lasting tables.
        temporary.difference_update(name.lower() for name in names)
    elif not _DEFINITIONS.isdisjoint(words[:length]) and "CASCADE" not in words:
        lasting = [name for name in names if name.lower() not in definitions and not name.startswith("#")]
    else:
        lasting = names
    for name in lasting[:1]:
        is_database = kind in ("database", "keyspace")
        yield SqlLoss(
            f"drops the {kind} {name}".rstrip(), name if is_database else "", drops_database=is_database
        )


def _is_temporary(table: str, temporary: set[str]) -> bool:
    """Tells whether a table is one of the `temporary` ones, or is by its name one of T-SQL's temporary tables
    or table variables.
    """
    return table.lower() in temporary or table.rpartition(".")[2].startswith(("#", "@"))


def _changed_tables(words: list[SqlWord]) -> list[str]:
    """Returns the tables that follow DELETE or UPDATE. An alias gives way to the table that it stands for."""
    if words[:2] == ["TOP", "("] and ")" in words:
        words = words[next(index for index, word in enumerate(words) if word == ")") + 1 :]
    tables = {}
    for index, word in enumerate(words):
        if word in ("FROM", "JOIN") and index:
            end = _end_of_name(words, index + 1)
            aliases = [each.text for each in words[end : end + 2] if each != "AS"]
            tables[aliases[0] if aliases else ""] = _name_at(words, index + 1)
    return [tables.get(name, name) for name in _names_at(words, 0)]


def _name_at(words: list[SqlWord], index: int) -> str:
    """Returns the name, with its schema, that starts at `index` or after words such as IF EXISTS there."""
    return _names_at(words, index)[0]


def _names_at(words: list[SqlWord], index: int) -> list[str]:
    """Returns a list of names with their schemas, which comes after words such as IF EXISTS."""
    while index < len(words) and (words[index] in _MODIFIERS or words[index] == "INTO"):
        index += 1
    names = []
    while True:
        end = _end_of_name(words, index)
        # A string may be anything, and a password too.
        names.append("".join(word.text for word in words[index:end] if word != "'"))
        if words[end : end + 1] != [","]:
            return names
        index = end + 1


def _end_of_name(words: list[SqlWord], start: int) -> int:
    """Returns the index after the dotted name that starts at `start`."""
    end = start + 1
    while end < len(words) and "." in (words[end], words[end - 1]):
        end += 1
    return end


def _is_bounded(words: list[SqlWord]) -> bool:
    """Tells whether the words after DELETE or UPDATE limit it to some rows: by a limit, a join, or a WHERE
    that is not always true.
    """
    outer: list[tuple[int, SqlWord]] = []
    depth = 0
    for index, word in enumerate(words):
        depth += _CHANGE_OF_DEPTH.get(word, 0)
        if depth < 0 or (depth == 0 and word in _STARTS and not (word == "END" and "CASE" in words[:index])):
            words = words[:index]
            break
        if depth == 0:
            outer.append((index, word))
    places = {str(word): index for index, word in reversed(outer)}
    if "LIMIT" in places or (words[:1] == ["TOP"] and words[2:5] != ["100", ")", "PERCENT"]):
        return True
    if _has_narrowing_join([word for _, word in outer]):
        return True
    return "WHERE" in places and not _is_always_true(words[places["WHERE"] + 1 : places.get("ORDER")])


def _is_a_selection(table: str, opening: list[SqlWord]) -> bool:
    """Tells whether the table is the statement's own WITH query, and that picks rows.

    T-SQL can change those.
    """
    is_own = opening[:1] == ["WITH"] and _name_at(opening, 1) == table
    return is_own and not {"TOP", "WHERE"}.isdisjoint(opening)


def _has_narrowing_join(words: list[SqlWord]) -> bool:
    """Tells whether the words have a join that leaves out rows.

    An outer join keeps every row, and so does one with no condition.
    """
    for index, (kind, word) in enumerate(pairwise(words)):
        if word != "JOIN" or kind in ("LEFT", "OUTER", "FULL", "CROSS"):
            continue
        if kind == "NATURAL" or not {"ON", "USING"}.isdisjoint(words[index:]):
            return True
    return False


def _is_always_true(condition: list[SqlWord]) -> bool:
    """Tells whether every row plainly meets the condition of a WHERE, such as `1 = 1` or `id > 0`."""
    alternatives = _split(condition, "OR")
    terms = _split(condition, "AND")
    if len(alternatives) > 1:
        return any(map(_is_always_true, alternatives))
    if len(terms) > 1:
        return all(map(_is_always_true, terms))
    if condition[:1] == ["("] and condition[-1] == ")" and len(condition) < 100:
        return _is_always_true(condition[1:-1])
    spelled = [word.text.upper() for word in condition]
    if (
        len(spelled) == 3
        and spelled[1] in ("=", "<>", "!=")
        and (spelled[1] == "=" or spelled[0].isdecimal())
    ):
        is_same = condition[0] == condition[2] and spelled[0] == spelled[2]
        return is_same == (spelled[1] == "=") and spelled[0].isascii() and (is_same or spelled[2].isdecimal())
    # The last ones are how people get round a server that refuses a DELETE with no WHERE.
    return spelled[1:] == ["LIKE", "%"] or " ".join(spelled) in (
        "",
        "TRUE",
        "1",
        "ID > 0",
        "ID >= 0",
        "ID IS NOT NULL",
    )


def _split(words: list[SqlWord], separator: str) -> list[list[SqlWord]]:
    """Splits words at each `separator` that is outside brackets."""
    parts: list[list[SqlWord]] = [[]]
    depth = 0
    for word in words:
        depth += _CHANGE_OF_DEPTH.get(word, 0)
        if word == separator and depth == 0:
            parts.append([])
        else:
            parts[-1].append(word)
    return parts
