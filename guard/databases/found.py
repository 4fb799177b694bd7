"""Defines what the search for a database finds: one on a server, a file, or nothing that can be relied on."""

from __future__ import annotations

from typing import NamedTuple

from guard.databases.uses import MYSQL, POSTGRESQL, Address, Premises

SQLITE = "sqlite"
_ENGINES = {
    **dict.fromkeys("postgres postgresql pgsql pg postgis psql".split(), POSTGRESQL),
    **dict.fromkeys("mysql mysql2 mariadb trilogy mysqlgis".split(), MYSQL),
    **dict.fromkeys("sqlite sqlite3 better-sqlite3 spatialite file".split(), SQLITE),
}
# This stands for a setting whose value is not known.
UNCLEAR = object()


class UnclearError(Exception):
    """The text does not tell which database is meant. To name none is safe, and to guess is not."""


# The last two are for settings of a shape that the framework itself would refuse.
DOUBTS = (UnclearError, RecursionError, ValueError, TypeError)


class OnServer(NamedTuple):
    """This is a database on a server, with its password.

    Its name is empty if the client has chosen none yet.
    """

    address: Address
    password: str
    premises: tuple[Premises, ...] = ()

    def __repr__(self) -> str:
        return f"OnServer({self.address!r})"


class InFile(NamedTuple):
    """This is an SQLite database, by its absolute path."""

    path: str


FoundDatabase = OnServer | InFile


def engine_named(name: object) -> str:
    """Returns the engine for a URL's scheme or a framework's adapter, such as `postgresql+psycopg`."""
    engine = _ENGINES.get(text_of(name).partition("+")[0].lower())
    if engine is None:
        raise UnclearError
    return engine


def text_of(value: object) -> str:
    """Returns a setting as text, which is empty for one that is not set.

    Any but a text or a number raises `UnclearError`.
    """
    if value is None:
        return ""
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise UnclearError
    return str(value)


def on_server(
    engine: str, host: object, port: object, name: object, user: object, password: object
) -> OnServer:
    """Returns the database on a server for settings of any type, or raises `UnclearError` if its place is not
    plain.

    A user or a password that is not known is left empty, since it does not change which database is meant.
    """
    place, number, database = text_of(host), text_of(port) or "0", text_of(name)
    is_port = number.isascii() and number.isdigit() and len(number) <= 5
    # With one of these, the text is a list of hosts, a placeholder, or a part of something with a password.
    is_odd = any(sign in place + database for sign in (",", "$", "=", "@", "://", "\0", "\n", "{", "<"))
    if is_odd or not is_port:
        raise UnclearError
    address = Address(engine, place, int(number), database, user if isinstance(user, str) else "")
    return OnServer(address, str(password) if isinstance(password, str | int) else "")
