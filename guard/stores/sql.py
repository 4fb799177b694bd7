"""Reads SQL text: its client's own commands, and the statements that are worth a closer look."""

from __future__ import annotations

import re
from itertools import accumulate

from guard.analysis.streams import Stream
from guard.analysis.values import UNKNOWN
from guard.programs.targets import without_secrets

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.stores.session import ClientSession

# Text with none of these destroys nothing, and the SQL library is not imported for it.
_TELLING = (
    r"(?i)(?:\b|(?<=\d{5}))(?:drop|truncate|delete|update|overwrite|or\s+replace\s+(?:table|database|schema)|use"
    r"|restore|discard|reset|repair_allow_data_loss)\b"
)
_MAY_WRITE = (
    r"(?i)\b(?:insert|update|delete|merge|replace|upsert|create|alter|drop|truncate|rename|grant|revoke|comment"
    r"|refresh|load|import|restore|call|do|exec|gexec|copy|into)\b"
)
_BUILT_STATEMENT = (
    r"(?i)\bselect\s++(?:(?:group_concat|concat|format|string_agg)\s*\(\s*){0,3}"
    r"""['"]((?:drop|truncate)\s[\w ]*)"""
)
_CLIENT_COPY = r"(?im)^[ \t]*+\\copy[ \t]+[^(\s][^\n]*?\bfrom\b"
_COPIED_ROWS = r"(?ims)^(copy\s[^;]{0,2000}\sfrom\s+stdin[^;]{0,200};).*?(?:^\\\.$|\Z)"
# Those of psql, mysql, sqlcmd and SQL*Plus. Each ends with its line.
_CLIENT_COMMAND = (
    r"(?im)^[ \t]*+(?:(?P<include>\\ir?|\\include(?:_relative)?|\\\.|source|:r)[ \t]+(?P<file>\S+?);?[ \t]*$"
    r"|\\(?:c|connect)[ \t]+(?P<database>\S+).*|\\![ \t]*(?P<shell>.*)|\\(?!gexec).*"
    r"|:(?:setvar|on[ \t]+error)\b.*"
    r"|set[ \t]+(?:serveroutput|echo|define|time|scan)[ \t]+on[ \t]*$)"
)
# A client goes on to another database in the middle of a line, or by mysql's `connect`.
_RECONNECTING = r"(?im)[\s;]\\(?:c|connect|u|r)[ \t]+\w|(?:^|;)[ \t]*+connect[ \t]+(?!by\b)\w"
# Past this length, only the statements that start a line with such a word are read.
_MAX_LEXED = 200_000
_MAX_LEXED_FOR_WRITES = 20_000
_STATEMENT_AT_LINE_START = (
    r"(?ims)^[ \t]*+(?:/\*M?!\d*+ *+)?((?:drop|truncate|delete|update|alter|use)\s"
    r"(?>(?:[^;']++|'(?>(?:[^'\\]++|\\.)*)'?)*))"
)


def run(session: ClientSession, text: str) -> None:
    r"""Records on the session what an SQL script writes or destroys, and follows its client's commands such
    as `\\i` and `\\c`.
    """
    text, start = re.sub(_COPIED_ROWS, r"\1", text), 0
    if session.call.captured and (built := re.findall(_BUILT_STATEMENT, text)):
        # These count if another client gets the output.
        session.call.stdout = Stream((";\n".join(f"{start}{UNKNOWN}" for start in built),))
    if re.search(_CLIENT_COPY, text):
        session.note_write()
    for command in re.finditer(_CLIENT_COMMAND, text):
        _run_statements(session, text[start : command.start()])
        if session.connection is not None and re.match(r"\s*\\[ur]\s", command[0]):
            # These are mysql's short forms of USE and CONNECT.
            session.connection.reconnect(command[0].split()[1:] or ["-"])
        start = command.end()
        if command["include"]:
            session.run_file(command["file"].strip("'\""))
        elif command["database"]:
            session.database = without_secrets(command["database"].strip("'\";"))
            if session.connection is not None:
                session.connection.reconnect(command[0].split()[1:])
        elif command["shell"]:
            session.call.run_shell(command["shell"])
    _run_statements(session, text[start:])


def is_write(text: str, dialect: str) -> bool:
    """Tells whether any of the SQL statements changes the database.

    In a long text, a word for that is enough.
    """
    if not re.search(_MAY_WRITE, text):
        return False
    if len(text) > _MAX_LEXED_FOR_WRITES:
        return True
    from guard.stores.sql_writes import writes

    return writes(text, dialect)


def _run_statements(session: ClientSession, text: str) -> None:
    """Records the losses and the writes of SQL text that has none of its client's own commands."""
    _find_losses(session, text)
    writes = is_write(text, session.language)
    if session.connection is not None and re.search(_RECONNECTING, text):
        session.connection.lose_track()
    if session.connection is not None and session.is_outward and (writes or re.search(_TELLING, text)):
        session.connection.follow(text)
    if writes:
        session.note_outward()


def _find_losses(session: ClientSession, text: str) -> None:
    """Records what SQL statements destroy, and which database they go on in.

    Of a very long text, only a part is read.
    """
    if len(text) > _MAX_LEXED:
        # Those with no WHERE first, since they are the ones that ask.
        found = [each for each in re.findall(_STATEMENT_AT_LINE_START, text) if len(each) < _MAX_LEXED // 2]
        statements = sorted(found, key=lambda each: "WHERE" in each.upper())
        # Whole ones only, or a statement would lose its WHERE.
        ends = accumulate(map(len, statements))
        text = ";\n".join(each for each, end in zip(statements, ends, strict=True) if end <= _MAX_LEXED)
    if re.search(_TELLING, text):
        from guard.stores.sql_statements import losses_in

        for lost in losses_in(text, session.language):
            if lost.reason:
                session.lose(
                    lost.reason,
                    database=lost.database,
                    bounded=lost.bounded,
                    drops_database=lost.drops_database,
                )
            else:
                session.database = lost.database
