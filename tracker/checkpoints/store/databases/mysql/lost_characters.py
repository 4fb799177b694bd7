"""Puts back what SHOW CREATE TABLE writes as `?`: an emoji in a default, or in an ENUM or a SET.

The server keeps those values whole, so a temporary table with the same column can be made to give them.
"""

from __future__ import annotations

import re

from tracker.checkpoints.store.databases.mysql.session import QUOTED_NAME, MySqlSession, quoted

_TEXT = r"'(?:[^'\\]|''|\\.)*'"
_COLUMN = re.compile(
    rf"^  (?P<name>{QUOTED_NAME}) (?P<type>enum|set|varchar|char)\((?P<members>\d+|(?:{_TEXT},?)+)\)"
    rf"(?P<between>[\w ]*? DEFAULT (?P<default>{_TEXT}))?",
    re.MULTILINE,
)
_ESCAPES = str.maketrans({"'": "''", "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\0": "\\0"})


def with_lost_characters(session: MySqlSession, table: str, definition: str) -> str:
    """Returns a table's definition with the characters that SHOW CREATE TABLE has written as `?`.

    Without a `?`, it asks the server nothing.
    """

    def mended(column: re.Match[str]) -> str:
        """Returns one column's definition with its members and its default as the server really has them."""
        if "?" not in column["members"] + (column["default"] or ""):
            return column[0]
        places = range(len(re.findall(_TEXT, column["members"])))
        # A SET numbers its members by bits, and an ENUM from 1.
        values = [str(2**place if column["type"] == "set" else place + 1) for place in places]
        if column["default"]:
            values.append("DEFAULT")
        texts = _stored_as(session, table, column["name"], values)
        ending = ""
        if column["default"]:
            ending = column["between"].removesuffix(column["default"]) + texts.pop()
        return f"  {column['name']} {column['type']}({','.join(texts) or column['members']}){ending}"

    return _COLUMN.sub(mended, definition)


def _stored_as(session: MySqlSession, table: str, quoted_column: str, values: list[str]) -> list[str]:
    """Return, as SQL, the text that the column holds for each value."""
    rows = ", ".join(f"({value})" for value in values)
    statements = [
        f"CREATE TEMPORARY TABLE _ringfence ENGINE MyISAM "
        f"SELECT {quoted_column} FROM {quoted(table)} LIMIT 0",
        f"INSERT INTO _ringfence VALUES {rows}",
        "SELECT * FROM _ringfence",
    ]
    return [f"'{text.translate(_ESCAPES)}'" for (text,) in session.ask(statements)]
