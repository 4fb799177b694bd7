"""Reads what inline code and scripts hand to a database's driver.

The connection is seldom followed, so this goes by the name of the method and by what the code mentions.
"""

from __future__ import annotations

import re
from functools import partial

from guard.analysis.values import ANYTHING
from guard.databases.own_code import through_modules
from guard.inline.objects import Items, texts
from guard.programs.targets import without_secrets
from guard.stores.session import ClientSession
from guard.stores.sql import is_write

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.databases.connections import Connection
    from guard.inline.process import InlineProcess

_WIPES = {
    "flushall": "deletes every key of every database",
    "flushdb": "deletes every key",
    "dropdatabase": "drops a database",
    "dropcollection": "drops a collection",
    "dropall": "drops every table",
}
# Strict enough that a sentence such as "Delete from the list" does not pass.
_STATEMENT = r"""(?ix)
    \b drop \s+ (?:table|database|schema|view|materialized|index|sequence|type|user|role|owned) \s
  | \b (?:truncate(?:\s+table)?|delete\s+from) \s+ [^\s;,]+ \s*
      (?: $ | [;,] | (?:\w+\s+)? (?:where|using|returning|cascade|restart) \b )
  | \b update \s+ \S+ \s+ (?:\w+\s+)? set \s
  | \b alter \s+ table \s
"""
_START = r"(?i)\s*(?:--|/\*|(?:drop|truncate|delete|update|alter|begin|with|do|set|create|insert|use)\s)"
_FILE_DATABASES = r"(?i)sqlite|duckdb"
_SERVERS = r"(?i)psycopg|asyncpg|postgres|pgsql|mysql|mariadb|mssql|odbc|clickhouse|['\"]pg['\"]"
_OTHER_STORES = r"(?i)redis|mongo|flushall|flushdb"
_ADDRESS = r"(?:postgres|mysql|mariadb|mssql|rediss?|mongodb)[\w+]*://[^\s'\"`]+"
_JAVASCRIPT_IMPORT = r"""\b(?:require\(|import\(|from )\s*['"]"""
_DIALECTS = {"mysql": "mysql", "mariadb": "mysql", "mssql": "tsql", "SQL Server": "tsql"}
_ADVICE = "Dump the database first."


def send(process: InlineProcess, method: str, arguments: Items) -> None:
    """Records the writes and losses of a call such as `cursor.execute(SQL)` or `redis.flushall()` in some
    code.

    `method` is in small letters, with no underscore or dollar sign.
    """
    code = process.source.text
    given = [] if method in _WIPES else texts(arguments.get(0))
    statements = [text for text in given if re.match(_START, text) and re.search(_STATEMENT, text)]
    if (
        method.startswith(("exec", "query"))
        and process.call.analysis.piped_files
        and re.search(_SERVERS, code)
    ):
        # It may be the text of a file that the code has read.
        statements += [text for text in given if text.startswith(ANYTHING)]
    # In other code, `orm` reads this call.
    is_unfiltered = (
        process.is_file
        and method == "deletemany"
        and all(isinstance(each, Items) and not each.values and not each.named for each in arguments.get(0))
    )
    is_lost = method in _WIPES or is_unfiltered
    # A statement that loses nothing counts only where the code is known to have a server.
    others = [text for text in given if re.match(_START, text) and re.search(_SERVERS, code)]
    writes = any(is_write(text, _dialect_of(code)) for text in others)
    if not (statements or is_lost or writes):
        return
    if _has_only_a_file(code) and not method.startswith("flush"):
        return
    session = _session_of(process)
    if is_lost or writes:
        session.note_write()
    for text in statements:
        session.run(text)
    if is_lost:
        reason = _WIPES.get(method, "deletes every record of a collection")
        session.lose(reason, drops_database=method == "dropdatabase")


def offer_to_orm(process: InlineProcess, language: str) -> None:
    """Records what the ORM's calls in some code destroy, unless its only database is a file."""
    from guard.stores.orm import find_losses

    if not _has_only_a_file(process.source.text):
        find_losses(process, language, _session_of(process))


def _has_only_a_file(code: str) -> bool:
    """Tells whether the code mentions SQLite or DuckDB, and no database server."""
    return bool(re.search(_FILE_DATABASES, code)) and not re.search(_SERVERS, code)


def _dialect_of(code: str) -> str:
    """Returns the dialect of SQL for the server that the code mentions, or else `sql`."""
    return next((dialect for name, dialect in _DIALECTS.items() if name in code), "sql")


def _session_of(process: InlineProcess) -> ClientSession:
    """Returns a session for the statements that some code sends: to the one URL in it, or else to its
    console's database.
    """
    code, console = process.source.text, process.session
    addresses = set(map(without_secrets, re.findall(_ADDRESS, code)))
    database = addresses.pop() if len(addresses) == 1 else ""
    if console is not None and not database:
        session = ClientSession(
            process.call, _dialect_of(code), console.server, console.database, console.advice
        )
    else:
        session = ClientSession(process.call, _dialect_of(code), "", database, _ADVICE)
    session.connection = _connection_of(process)
    return session


def _connection_of(process: InlineProcess) -> Connection | None:
    """Returns a connection that can look up the database of some code: its console's, its modules' or its
    own.

    It returns None for Redis and MongoDB, and for a console's code that connects elsewhere.
    """
    from guard.databases import code
    from guard.databases.connections import Connection

    text, console = process.source.text, process.session
    if re.search(_OTHER_STORES, text):
        return None
    if console is not None:
        return console.connection if code.stays_in_console(text) else None
    if code.uses_modules(text):
        call, name = process.call, process.argv[0]
        language = "javascript" if re.search(_JAVASCRIPT_IMPORT, text) else "python"
        return Connection(call, lambda _: through_modules(call, language, name, text))
    return Connection(process.call, partial(code.find, text, process.argv[0]))
