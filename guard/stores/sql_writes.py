"""Tells whether SQL statements change a database at all."""

from __future__ import annotations

from itertools import pairwise

from guard.stores.sql_transactions import rolled_back
from guard.stores.sql_words import SqlWord, statements_of

_ON_ROWS = frozenset("INSERT UPDATE DELETE MERGE REPLACE UPSERT".split())
# What a procedure or a block does is not known, so it is taken to write.
_WRITING = _ON_ROWS | frozenset(
    "CREATE ALTER DROP TRUNCATE RENAME GRANT REVOKE COMMENT REFRESH LOAD IMPORT RESTORE CALL DO EXEC".split()
)
_TEMPORARY = frozenset(("TEMP", "TEMPORARY"))


def writes(text: str, dialect: str) -> bool:
    """Tells whether SQL text changes the database.

    What is rolled back does not count, and nor does work on a temporary table.
    """
    temporary: set[str] = set()
    statements = statements_of(text, dialect)
    undone = rolled_back(statements, dialect)
    for place, words in enumerate(statements):
        table = _table_of(words)
        if words[0] == "CREATE" and not _TEMPORARY.isdisjoint(words[1:4]):
            temporary.add(table)
        elif (
            is_writing(words)
            and place not in undone
            and not (table in temporary or table.startswith(("#", "@")))
        ):
            return True
    return False


def is_writing(words: list[SqlWord]) -> bool:
    """Tells whether one SQL statement may change the database."""
    first = words[0]
    if words[:2] == ["DROP", "PREPARE"] or (first == "RESTORE" and words[1:2] and words[1].endswith("ONLY")):
        return False
    if first in _WRITING or words[-1].endswith("GEXEC"):
        return True
    if first == "COPY":
        return words[1:2] != ["("] and "FROM" in words
    if first == "EXPLAIN":
        is_run = not {"ANALYZE", "ANALYSE"}.isdisjoint(words[:4])
        return is_run and ("SELECT" not in words[:8] or "INSERT" in words) and not _ON_ROWS.isdisjoint(words)
    if first not in ("SELECT", "WITH"):
        return False
    for word, following in pairwise(words):
        if word in ("(", ")") and following in _ON_ROWS and following != "REPLACE":
            return True
        if word == "INTO" and following not in (*_TEMPORARY, "OUTFILE") and following[0] not in "@#":
            return True
    return False


def _table_of(words: list[SqlWord]) -> str:
    """Returns the first word that is not part of the statement's opening, such as DROP TABLE IF EXISTS."""
    opening = {*_TEMPORARY, "TABLE", "VIEW", "INTO", "FROM", "IF", "NOT", "EXISTS", "OR", "REPLACE"}
    if words[0] in ("EXEC", "SELECT"):
        return ""
    return next((word for word in words[1:] if word not in opening), "")
