"""Splits a batch of T-SQL, whose statements need no semicolon between them."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.stores.sql_words import SqlWord

# T-SQL reserves these words, so none of them can be a name.
_OPENERS = frozenset(
    """ALTER BACKUP BEGIN COMMIT CREATE DBCC DECLARE DELETE DENY DROP ELSE END EXEC EXECUTE GRANT IF INSERT
    MERGE PRINT RAISERROR RESTORE RETURN REVOKE ROLLBACK SAVE SELECT SET TRUNCATE UPDATE USE WAITFOR
    WHILE""".split()
)
# After one of these, an opener is part of a clause, as in ON DELETE and WITH ROLLBACK IMMEDIATE.
_CONTINUING = frozenset(", FOR OF OR THEN WITH GRANT DENY REVOKE".split())
_OBJECTS = frozenset("TABLE DATABASE SCHEMA VIEW PROC PROCEDURE FUNCTION TRIGGER INDEX LOGIN USER".split())
_ROUTINES = frozenset("PROC PROCEDURE TRIGGER FUNCTION".split())


def split_batch(words: list[SqlWord]) -> list[list[SqlWord]]:
    """Returns the statements of a T-SQL batch, each as its words.

    The body of a routine is all the rest of its batch.
    """
    statements: list[list[SqlWord]] = [[]]
    depth = open_cases = 0
    for index, word in enumerate(words):
        if word in ("CREATE", "ALTER") and not statements[-1] and _is_routine(words[index : index + 4]):
            return [*statements, words[index:]]
        following = words[index + 1] if index + 1 < len(words) else ""
        if word == ";":
            statements.append([])
            depth = open_cases = 0
            continue
        if depth == 0 and open_cases == 0 and _opens(word, following, statements[-1]):
            statements.append([])
        statements[-1].append(word)
        if word == "(":
            depth += 1
        elif word == ")":
            depth -= 1
        elif word == "CASE":
            open_cases += 1
        elif word == "END" and open_cases:
            open_cases -= 1
    return statements


def _is_routine(opening: list[SqlWord]) -> bool:
    """Tells whether the first words of a CREATE or an ALTER are those of a procedure, a trigger or a
    function.
    """
    kind = opening[3:4] if opening[1:2] == ["OR"] else opening[1:2]
    return not _ROUTINES.isdisjoint(kind)


def _opens(word: SqlWord, following: str, statement: list[SqlWord]) -> bool:
    """Tells whether a word of T-SQL starts another statement than the one that has been read so far."""
    if word not in _OPENERS or not statement or statement[-1] in _CONTINUING:
        return False
    first, previous = statement[0], statement[-1]
    if previous == "ON" and first != "SET":
        return False
    if first == "WITH" and previous == ")" and word in ("DELETE", "UPDATE"):
        return False
    if word == "IF":
        return previous not in (*_OBJECTS, "COLUMN", "CONSTRAINT")
    if word in ("DROP", "ALTER") and first == "ALTER":
        return following in _OBJECTS
    if word == "SET":
        if first == "UPDATE":
            return "SET" in statement or statement[1:2] == ["STATISTICS"]
        return first not in ("ALTER", "CREATE", "MERGE")
    return following != "JOIN"
