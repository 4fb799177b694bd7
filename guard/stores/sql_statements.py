"""What SQL statements destroy. It goes by keywords, since no one grammar covers every server's SQL."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from guard.stores.sql_words import Word, statements_of

_MODIFIERS = frozenset(
    "IF NOT EXISTS ONLY CONCURRENTLY FROM TABLE LOW_PRIORITY QUICK IGNORE UNIQUE OR REPLACE".split()
)
_KIND_PREFIXES = frozenset("MATERIALIZED FOREIGN EXTERNAL SNAPSHOT EVENT".split())
# These hold no data, so to drop one and make it again loses nothing.
_DEFINITIONS = frozenset("INDEX VIEW TRIGGER FUNCTION PROCEDURE PROC POLICY RULE".split())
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
_RUNNING_TEXT = frozenset("DO EXECUTE EXEC IMMEDIATE SP_EXECUTESQL FORMAT PLPGSQL".split())
_STARTS = frozenset("DELETE UPDATE INSERT SELECT DROP TRUNCATE ALTER CREATE END RETURNING ORDER ;".split())
_MAX_NESTING = 3
_MAX_CLAUSE = 500


class Lost(NamedTuple):
    """With no `reason`, the statement only goes on in another `database`."""

    reason: str
    database: str = ""
    bounded: bool = False
    is_of_rows: bool = False


def losses_in(text: str, dialect: str, nesting: int = 0) -> list[Lost]:
    statements = statements_of(text, dialect)
    definitions = {name for words in statements if (name := _made_by(words, _DEFINITIONS))}
    temporary: set[str] = set()
    is_tried_out = not any(words[0] in ("COMMIT", "END") for words in statements)
    losses: list[Lost] = []
    begun = None
    for words in statements:
        if words[0] in ("BEGIN", "START") and begun is None:
            begun = len(losses)
        if words[0] == "ROLLBACK" and "TO" not in words and is_tried_out and begun is not None:
            # MySQL commits a DROP or a TRUNCATE at once.
            losses[begun:] = [each for each in losses[begun:] if dialect == "mysql" and not each.is_of_rows]
            begun = None
        losses += _losses_of(words, definitions, temporary)
        if name := _made_by(words, _TEMPORARY):
            temporary.add(name)
        for code in _code_in(words) if nesting < _MAX_NESTING else ():
            losses += losses_in(code, dialect, nesting + 1)
    return losses


def _made_by(words: list[Word], kinds: frozenset[str]) -> str:
    """The name of what the statement makes, if that is of one of these kinds."""
    places = [index for index, word in enumerate(words[:5]) if word in kinds]
    return _name_at(words, places[0] + 1).lower() if words[0] == "CREATE" and places else ""


def _code_in(words: list[Word]) -> Iterator[str]:
    """The strings that the server runs: the body of a DO, and what goes to EXECUTE or to psql's `\\gexec`."""
    runs_all = words[-1].endswith("GEXEC")
    for index, word in enumerate(words if words[0] != "CREATE" else ()):
        if word != "'":
            continue
        before = [each for each in words[max(index - 3, 0) : index] if each not in ("(", "N")]
        is_run = before[-1:] != ["FORMAT"] or before[-2:-1] == ["EXECUTE"]
        if runs_all or (before and before[-1] in _RUNNING_TEXT and is_run):
            yield word.text


def _losses_of(words: list[Word], definitions: set[str], temporary: set[str]) -> Iterator[Lost]:
    """`definitions` are made anywhere in the text. `temporary` has the temporary tables that exist by now."""
    first = words[0]
    if first in _ONLY_NAMING or (first == "EXPLAIN" and {"ANALYZE", "ANALYSE"}.isdisjoint(words[:4])):
        return
    if first == "USE":
        yield Lost("", _name_at(words, 1))
    if words[:4] == ["CREATE", "OR", "REPLACE", "TABLE"] or words[:2] == ["INSERT", "OVERWRITE"]:
        yield Lost(f"replaces the table {_name_at(words, 2)}")
    if first == "CREATE" and "TABLE" not in words[:4]:
        return
    is_altering = False
    for index, word in enumerate(words):
        is_altering = is_altering or word == "ALTER"
        if word in ("GRANT", "REVOKE"):
            return
        if word not in ("DROP", "TRUNCATE", "DELETE", "UPDATE") or (
            index + 1 == len(words) and first != "MERGE"
        ):
            continue
        rest = words[index + 1 : index + _MAX_CLAUSE]
        if index and words[index - 1] in _BEFORE_A_MENTION and not (is_altering and words[index - 1] == ","):
            continue
        if word == "DROP" and is_altering:
            if rest and rest[0] not in _NO_DATA:
                kind = "partition" if rest[0] == "PARTITION" else "column"
                yield Lost(
                    f"drops the {kind} {_name_at(rest, rest[0] == kind.upper())} of {_name_at(words, 1)}"
                )
        elif word == "DROP":
            yield from _dropped(rest, definitions, temporary)
        elif word == "TRUNCATE":
            if rest[:1] != ["("] and (_name_at(rest, 0).lower() not in temporary or "," in rest):
                yield Lost(f"empties the table {_name_at(rest, 0)}")
        else:
            table = _name_at(words, 1) if is_altering or first == "MERGE" else _name_at(rest, 0)
            if table.lower() not in temporary and (word == "DELETE" or is_altering or "SET" in rest):
                verb = "deletes" if word == "DELETE" else "overwrites"
                bounded = first == "MERGE" or _is_bounded(rest)
                yield Lost(
                    f"{verb} {'some rows' if bounded else 'every row'} of {table}",
                    bounded=bounded,
                    is_of_rows=True,
                )


def _dropped(words: list[Word], definitions: set[str], temporary: set[str]) -> Iterator[Lost]:
    length = 1 + (len(words) > 2 and words[0] in _KIND_PREFIXES and words[1] in ("VIEW", "TABLE", "TRIGGER"))
    kind, name = " ".join(words[:length]).lower(), _name_at(words, length)
    made = (
        definitions
        if not _DEFINITIONS.isdisjoint(words[:length])
        else temporary
        if kind == "table"
        else set()
    )
    is_remade = name.lower() in made and "CASCADE" not in words and "," not in words[: length + 4]
    if kind == "table":
        # From now on the name means the lasting table.
        temporary.discard(name.lower())
    if kind and kind not in ("temporary", "temp") and not is_remade and not name.startswith("#"):
        yield Lost(f"drops the {kind} {name}".rstrip(), name * (kind in ("database", "keyspace")))


def _name_at(words: list[Word], index: int) -> str:
    """With its schema, and after words such as IF EXISTS."""
    while index < len(words) and (words[index] in _MODIFIERS or words[index] == "INTO"):
        index += 1
    end = index + 1
    while words[end : end + 1] == ["."]:
        end += 2
    # A string may be anything, and a password too.
    return "".join(word.text for word in words[index:end] if word != "'")


def _is_bounded(words: list[Word]) -> bool:
    """Whether what follows DELETE or UPDATE picks rows."""
    outer, depth = list[tuple[int, Word]](), 0
    for index, word in enumerate(words):
        depth += (word == "(") - (word == ")")
        if depth < 0 or (depth == 0 and word in _STARTS and not (word == "END" and "CASE" in words[:index])):
            words = words[:index]
            break
        if depth == 0:
            outer.append((index, word))
    if any(word in ("LIMIT", "TOP", "JOIN") for _, word in outer):
        return True
    where = next((index for index, word in outer if word == "WHERE"), None)
    return where is not None and not _is_always_true(words[where + 1 :])


def _is_always_true(condition: list[Word]) -> bool:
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


def _split(words: list[Word], separator: str) -> list[list[Word]]:
    parts: list[list[Word]] = [[]]
    depth = 0
    for word in words:
        depth += (word == "(") - (word == ")")
        if word == separator and depth == 0:
            parts.append([])
        else:
            parts[-1].append(word)
    return parts
