"""Saves, compares and restores one PostgreSQL database."""

from __future__ import annotations

from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress

from tracker.checkpoints.store import copies
from tracker.checkpoints.store.databases.clients import ClientFailed, Clients
from tracker.checkpoints.store.databases.dump_limits import Extent, store_dump
from tracker.checkpoints.store.databases.postgresql import dumps, scripts
from tracker.checkpoints.store.databases.postgresql.sessions import (
    NO_DEADLINE,
    dumping,
    execute,
    in_blocks,
    plain_errors,
)
from tracker.checkpoints.store.databases.postgresql.surveys import Absence, DatabaseSurvey, lobby, survey
from tracker.checkpoints.store.databases.protocol import Unreachable, Version


class PostgreSql:
    """This is a PostgreSQL database as checkpoints use it. It follows the protocol `ServerDatabase`."""

    def __init__(self, clients: Clients) -> None:
        self._clients = clients

    def check(self, deadline: float) -> None:
        """Raises Unreachable if it is plain without a dump that a save or a restore would fail."""
        with plain_errors():
            found = survey(self._clients, deadline)
            if isinstance(found, Absence):
                return
            if found.obstacle:
                raise Unreachable(found.obstacle)
            # This dumps nothing, but fails if pg_dump is missing, or is older than the server.
            self._clients.run("pg_dump", ["--schema-only", "--exclude-schema=*"], deadline=deadline)

    def save(self, deadline: float, last: Version | None = None) -> Version:
        """Returns `last` if the server shows no change since, or else stores a dump by `deadline` and returns
        its version.
        """
        with plain_errors():
            # The stamp is from before the dump, so a change during the dump makes the next one differ.
            found = survey(self._clients, deadline)
            if isinstance(found, Absence):
                return Version("", server=found.server)
            if found.obstacle:
                raise Unreachable(found.obstacle)
            if last and _is_unchanged(found, last) and copies.can_rely_on(last.copy, deadline):
                return last

            counts: Counter[dumps.TableKey] = Counter()
            extent, folder = Extent(found.size, found.rows), self._clients.address.folder
            with closing(self._dump(found, deadline)) as pieces:
                blocks = in_blocks(dumps.counted(pieces, counts))
                copy = store_dump(blocks, extent, counts.total, folder, deadline)
            return Version(copy, found.stamp, found.server, found.tables_with(counts), found.may_replace)

    def is_still(self, version: Version) -> bool:
        """Tells whether the database has the content of that version.

        Unless the server shows that, it compares a new dump.
        """
        with plain_errors():
            found = survey(self._clients, NO_DEADLINE)
            if isinstance(found, Absence):
                return not version.copy
            if not version.copy:
                return False
            if _is_unchanged(found, version):
                return True
            saved = dumps.fingerprint(scripts.stored_pieces(version.copy))
            return dumps.fingerprint(self._dump(found, NO_DEADLINE)) == saved

    def require_its_server(self, version: Version) -> None:
        """Raises Unreachable if a restore would refuse this server, as another than the version's."""
        with plain_errors():
            _require_its_server(survey(self._clients, NO_DEADLINE, takes_locks=False), version)

    def restore(self, version: Version) -> None:
        """Gives the database that version, all or nothing.

        For a version from before it existed, it is dropped.

        One that is gone, or has another locale now, is built anew. Any other is restored in place.
        """
        with plain_errors():
            found = survey(self._clients, NO_DEADLINE, takes_locks=False)
            _require_its_server(found, version)
            if not version.copy:
                if isinstance(found, DatabaseSurvey):
                    script = scripts.dropping(self._clients.address.name, found.release)
                    execute(self._clients, script, lobby(self._clients, NO_DEADLINE))
            elif isinstance(found, Absence):
                self._replace(version.copy, has_old=False)
            elif found.may_replace and found.locale != scripts.heading_of(version.copy).locale:
                self._replace(version.copy, has_old=True)
            else:
                self._restore_in_place(version.copy, found)

    def _dump(self, found: DatabaseSurvey, deadline: float) -> Generator[dumps.DumpPiece, None, None]:
        """Yields the pieces of a new dump, as it is stored.

        If pg_dump fails, this raises where it would have ended, so half a dump never gets a name.
        """
        with dumping(self._clients, found.encoding, deadline) as blocks:
            yield from dumps.settled(dumps.pieces_of(blocks), found.locale, found.public_schema)

    def _restore_in_place(self, copy: str, found: DatabaseSurvey) -> None:
        """Empties the database and loads the copy, in one transaction.

        If the server has too few locks for that, it replaces the database.
        """
        try:
            execute(self._clients, scripts.in_place(copy))
        except ClientFailed as error:
            # To drop and make thousands of tables in one transaction takes more locks than a server has.
            if not (found.may_replace and "max_locks_per_transaction" in error.errors):
                raise
            self._replace(copy, has_old=True)
        if found.has_leftovers:
            self._clear_up(scripts.DatabaseReplacement(self._clients.address.name, copy))

    def _replace(self, copy: str, *, has_old: bool) -> None:
        """Builds the copy as a new database, and then gives that this one's name.

        `has_old` says that one of that name has to make way.
        """
        replacement = scripts.DatabaseReplacement(self._clients.address.name, copy)
        other = lobby(self._clients, NO_DEADLINE)
        try:
            with _explaining_rights():
                execute(self._clients, replacement.making(), other)
            execute(self._clients, replacement.filling(), replacement.draft)
            execute(self._clients, replacement.swapping(has_old=has_old), other)
        finally:
            self._clear_up(replacement)

    def _clear_up(self, replacement: scripts.DatabaseReplacement) -> None:
        """Drops the draft and the old database that a replacement has left, if it can."""
        with suppress(Unreachable):
            execute(self._clients, replacement.clearing_up(), lobby(self._clients, NO_DEADLINE))


def _is_unchanged(found: DatabaseSurvey, version: Version) -> bool:
    """Tells whether the server shows, without a dump, that nothing has changed since the version
    was saved.
    """
    return (found.server, found.stamp) == (version.server, version.stamp)


def _require_its_server(found: DatabaseSurvey | Absence, version: Version) -> None:
    """Raises Unreachable unless the surveyed server is the version's own.

    A cluster or a container that was made anew stands for the old one, while it has no tables to lose.
    """
    if found.server == version.server:
        return
    # An identifier starts with the time at which initdb ran.
    is_newer = version.server.isdigit() and int(found.server) > int(version.server)
    is_empty = isinstance(found, Absence) or (bool(version.copy) and not found.tables)
    if not (is_newer and is_empty):
        raise Unreachable("another server listens there now than the one from which it was saved")


@contextmanager
def _explaining_rights() -> Iterator[None]:
    """Turns a refused CREATE DATABASE into an error that says what the user can do."""
    try:
        yield
    except ClientFailed as error:
        if "permission denied to create database" not in error.errors:
            raise
        reason = "its role may not create a database: make an empty one of that name, and try again"
        raise Unreachable(reason) from error
