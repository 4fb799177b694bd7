"""Turns a stored dump into the scripts that restore it.

Each script that changes the user's database is one transaction, whose COMMIT is its last statement. So
whatever cuts a script short, the server rolls it back. psql's own `--single-transaction` would not do,
since it commits at the end of any input.
"""

from __future__ import annotations

import re
import secrets
from collections.abc import Iterator
from hashlib import sha256
from typing import NamedTuple

from tracker.checkpoints.store import copies
from tracker.checkpoints.store.databases.postgresql.dumps import (
    LOCALE_NOTE,
    NAME,
    DumpPiece,
    PieceKind,
    pieces_of,
)
from tracker.checkpoints.store.databases.postgresql.sessions import identifier, literal, statements_in
from tracker.checkpoints.store.databases.protocol import Unreachable
from tracker.checkpoints.store.reading import chunks_of

_DAMAGED = "its saved copy is damaged"
_CREATE_DATABASE = re.compile(rb"CREATE DATABASE %s (.*)" % NAME, re.DOTALL)
# pg_dump puts a transaction of its own around large objects, and would wait for locks without end.
_LEFT_OUT = re.compile(rb"BEGIN;|COMMIT;|SET lock_timeout |CREATE DATABASE ")
_ABOUT_THE_DATABASE = re.compile(
    rb"(?:ALTER|COMMENT ON|(?:GRANT|REVOKE) [A-Z, ]+ ON|SECURITY LABEL FOR %s ON|ALTER ROLE %s IN) DATABASE "
    % (NAME, NAME)
)
# These may be about a thing of another role's that has stayed as it was, about a role that is gone, or
# about a setting that only a newer server has. None of them makes a table or a row.
_DISPENSABLE = re.compile(
    rb"(?:CREATE|ALTER|DROP|COMMENT ON) SCHEMA |COMMENT ON EXTENSION |ALTER DEFAULT PRIVILEGES "
    rb"|GRANT |REVOKE |SET transaction_timeout "
)


class Heading(NamedTuple):
    """A heading is what the start of a dump says of how the database was made."""

    locale: str
    # The rest of CREATE DATABASE, after the name.
    options: bytes


def heading_of(copy: str) -> Heading:
    """Returns how the database in a stored dump was made. It raises Unreachable if the dump does not say."""
    locale = ""
    for kind, text in stored_pieces(copy):
        if kind is PieceKind.NOTE:
            locale = text.removeprefix(LOCALE_NOTE).decode(errors="replace").strip()
        elif found := _CREATE_DATABASE.match(text):
            return Heading(locale, found[1])
    raise Unreachable(_DAMAGED)


def stored_pieces(copy: str) -> Iterator[DumpPiece]:
    """Returns the pieces of a dump in the store. A damaged one raises Unreachable by its end."""
    return pieces_of(_checked_blocks(copy))


def in_place(copy: str) -> Iterator[bytes]:
    """Yields the one transaction that replaces all that is in the database with the copy.

    Sessions that are idle stay connected.
    """
    yield b"BEGIN;\n"
    yield statements_in("clear.sql").encode()
    properties: list[bytes] = []
    yield from _contents(copy, properties)
    yield from properties
    yield b"COMMIT;\n"


class DatabaseReplacement:
    """This writes the scripts that build a database under another name and then rename it, since none can be
    made within a transaction.
    """

    def __init__(self, name: str, copy: str) -> None:
        # The names are the same each time, so that the next restore clears what a killed one has left.
        mark = sha256(name.encode()).hexdigest()[:16]
        self.draft = f"ringfence_new_{mark}"
        self._old = f"ringfence_old_{mark}"
        self._name = name
        self._copy = copy
        self._properties: list[bytes] = []

    def making(self) -> Iterator[bytes]:
        """Yields the script that makes the empty draft, after dropping what an earlier restore has left."""
        yield from self.clearing_up()
        yield b"CREATE DATABASE %s %s" % (self.draft.encode(), heading_of(self._copy).options)

    def filling(self) -> Iterator[bytes]:
        """Yields the transaction that loads the copy into the draft."""
        yield b"BEGIN;\n"
        # A new database has grants on `public`, which the dump does not expect.
        yield statements_in("clear.sql").encode()
        yield from _contents(self._copy, self._properties)
        yield b"COMMIT;\n"

    def swapping(self, *, has_old: bool) -> Iterator[bytes]:
        """Yields the transaction that gives the draft the database's name and settings.

        With `has_old`, the old one is renamed first.
        """
        name = identifier(self._name)
        yield b"BEGIN;\n"
        if has_old:
            yield _despite_sessions(self._name, f"ALTER DATABASE {name} RENAME TO {self._old}")
        yield f"ALTER DATABASE {self.draft} RENAME TO {name};\n".encode()
        yield from self._properties
        yield b"COMMIT;\n"

    def clearing_up(self) -> Iterator[bytes]:
        """Yields the script that drops the draft and the renamed old database, if they are there."""
        for name in (self.draft, self._old):
            yield from dropping(name)


def dropping(name: str, release: int = 0) -> Iterator[bytes]:
    """Yields the script that ends a database's sessions and drops it.

    `release` is the server's major version, if that is known.
    """
    drop = f"DROP DATABASE IF EXISTS {identifier(name)}"
    if release >= 13:
        yield f"{drop} WITH (FORCE);\n".encode()
    else:
        yield f"SELECT {_ending_sessions(name)};\n{drop};\n".encode()


def _contents(copy: str, properties: list[bytes]) -> Iterator[bytes]:
    """Yields what fills the database. The statements that name the database itself go to `properties`."""
    unsent_copy = b""
    for kind, text in stored_pieces(copy):
        if kind is PieceKind.COPY:
            # A COPY with no rows is left out, since the table may be that of another's extension.
            unsent_copy = text
        elif kind is PieceKind.ROWS:
            yield unsent_copy + text
            unsent_copy = b""
        elif kind is PieceKind.END_OF_ROWS and not unsent_copy:
            yield text
        elif kind is PieceKind.STATEMENT and not _LEFT_OUT.match(text):
            if _ABOUT_THE_DATABASE.match(text):
                properties.append(_if_possible(text))
            elif _DISPENSABLE.match(text):
                yield _if_possible(text)
            else:
                yield text


def _checked_blocks(copy: str) -> Iterator[bytes]:
    """Yields the bytes of a stored dump.

    A damaged one raises Unreachable at its end at the latest, and so before the COMMIT.
    """
    digest = sha256()
    try:
        with copies.open_copy(copy) as source:
            for block in chunks_of(source):
                digest.update(block)
                yield block
    except FileNotFoundError as error:
        raise Unreachable("its saved copy is no longer in the store") from error
    except copies.DamagedCopy as error:
        raise Unreachable(_DAMAGED) from error
    if digest.hexdigest() != copy:
        raise Unreachable(_DAMAGED)


def _if_possible(statement: bytes) -> bytes:
    """Returns SQL that runs the statement, and ignores a lack of rights, a schema that exists, or an object
    that does not.
    """
    passed_over = b"insufficient_privilege OR duplicate_schema OR undefined_object"
    return _block(b"EXECUTE %s; EXCEPTION WHEN %s THEN NULL;" % (_quoted(statement), passed_over))


def _despite_sessions(name: str, statement: str) -> bytes:
    """Returns SQL that ends a database's sessions and then runs the statement.

    A dev server may connect again in between, so it tries up to three times.
    """
    body = f"""
        FOR attempt IN 1..3 LOOP
            BEGIN
                PERFORM {_ending_sessions(name)};
                {statement};
                EXIT;
            EXCEPTION WHEN object_in_use THEN
                IF attempt = 3 THEN RAISE; END IF;
                PERFORM pg_stat_clear_snapshot();
            END;
        END LOOP;
    """
    return _block(body.encode())


def _ending_sessions(name: str) -> str:
    """Returns what follows SELECT or PERFORM to end the users' sessions in a database."""
    sessions = f"pg_stat_activity WHERE datname = {literal(name)}::name AND usesysid IS NOT NULL"
    return f"pg_terminate_backend(pid) FROM {sessions}"


def _block(body: bytes) -> bytes:
    """Returns a DO statement with that body of PL/pgSQL."""
    return b"DO %s;\n" % _quoted(b"BEGIN %s END" % body)


def _quoted(text: bytes) -> bytes:
    """Returns text in dollar quotes, with a random tag that it cannot contain."""
    tag = b"$q%s$" % secrets.token_hex(8).encode()
    return tag + text + tag
