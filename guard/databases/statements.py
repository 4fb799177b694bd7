"""Tells which of a server's databases SQL text writes to, since that need not be the connection's own."""

from __future__ import annotations

import re

from guard.analysis.values import UNKNOWN
from guard.databases.uses import MYSQL
from guard.stores.sql import is_write

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.databases.connections import Connection
    from guard.stores.sql_words import SqlWord

# No dump of one database brings back what these take.
_BEYOND_A_DATABASE = (
    r"(?i)\bdrop\s+(?:role|user|group|tablespace|owned|subscription|server|foreign)\b|\bdblink"
    r"|\b(?:reset|purge)\s+(?:master|binary)\b"
)
_BUILT_IN_MYSQL = r"(?i)\bprepare\s+\w+\s+from\b|\bexecute\s+immediate\b"
_TELLING = r"(?i)\b(?:use|database|schema|role|user|grant|revoke)\b|\."
_MAX_LEXED = 20_000
_OPENINGS = (
    r"(?im)(?:^|;)[ \t]*+(?:/\*M?!\d*+ *+)?((?:use|drop|truncate|delete|update|alter|create)\s[^;'(]{0,300})"
)
_BEFORE_A_TABLE = frozenset("TABLE TABLES INTO UPDATE FROM JOIN TRUNCATE EXISTS VIEW TO IGNORE".split())
_FILLERS = ("IF", "NOT", "EXISTS", "OR", "REPLACE")


def follow(connection: Connection, text: str, engine: str) -> None:
    """Notes each database that the text writes to, and the one that it leaves the connection in."""
    dialect = "mysql" if engine == MYSQL else "sql"
    if re.search(_BEYOND_A_DATABASE, text) or (engine == MYSQL and re.search(_BUILT_IN_MYSQL, text)):
        connection.is_confined = False
    writes = is_write(text, dialect)
    if not re.search(_TELLING, text) or not (writes or re.search(r"(?i)\buse\b", text)):
        if writes:
            connection.note_write()
        return
    from guard.stores.sql_words import statements_of
    from guard.stores.sql_writes import is_writing

    is_long = len(text) > _MAX_LEXED
    if is_long:
        text = ";\n".join(re.findall(_OPENINGS, text))
        connection.is_confined &= len(text) <= _MAX_LEXED
    for words in statements_of(text[:_MAX_LEXED], dialect):
        if words[0] == "USE" and engine == MYSQL:
            connection.current = _name_of(words[1:], text, engine)
        elif writes and is_writing(words):
            names = _written_by(words, text, engine)
            connection.changes_server |= not names
            for name in names:
                connection.note_write(name)
    if is_long and writes:
        connection.note_write()


def _written_by(words: list[SqlWord], text: str, engine: str) -> list[str]:
    """Returns the names of the databases that one writing SQL statement changes.

    Empty text stands for the connection's own. The list is empty for a change to the server itself, such as
    to a role.
    """
    verb, *rest = [word for word in words if word not in _FILLERS]
    kinds = ("DATABASE", "SCHEMA") if engine == MYSQL else ("DATABASE",)
    if verb in ("CREATE", "DROP", "ALTER") and rest:
        if rest[0] in kinds:
            return [_name_of(rest[1:], text, engine)]
        if rest[0] in ("ROLE", "USER", "TABLESPACE"):
            return []
    if engine != MYSQL:
        return [] if verb in ("GRANT", "REVOKE") and "DATABASE" in rest else [""]
    if verb in ("GRANT", "REVOKE"):
        return []
    names = []
    for index, word in enumerate(words[:-1]):
        # After these, a comma parts columns, and the name before a dot is a table's.
        lists_tables = word == "," and {"SET", "(", "WHERE", "SELECT"}.isdisjoint(words[:index])
        is_only_read = word in ("FROM", "JOIN") and verb in ("INSERT", "REPLACE", "CREATE")
        is_indexed = word == "ON" and "INDEX" in words[:3]
        opens = (word in _BEFORE_A_TABLE and not is_only_read) or lists_tables or is_indexed
        if opens and words[index + 1] not in (*_FILLERS, *_BEFORE_A_TABLE):
            is_qualified = words[index + 2 : index + 3] == ["."]
            names.append(_name_of(words[index + 1 :], text, engine) if is_qualified else "")
    return names or [""]


def _name_of(words: list[SqlWord], text: str, engine: str) -> str:
    """Returns the database's name that the `words` start with, or the mark for unknown text, as for a
    variable of psql's.

    PostgreSQL folds a name to small letters unless it is quoted in the `text`.
    """
    name = words[0].text if words else ""
    if not re.fullmatch(r"\w[\w.-]*", name) or re.search(rf"{re.escape(name)}[^\x00-\x7f]", text):
        return UNKNOWN
    return name if engine == MYSQL or f'"{name}"' in text else name.lower()
