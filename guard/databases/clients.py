"""Finds the database that one of PostgreSQL's or MySQL's own programs connects to."""

from __future__ import annotations

import os
import re

from guard.analysis.changes import WRITE
from guard.analysis.values import as_typed, is_known
from guard.databases.found import (
    SQLITE,
    FoundDatabase,
    InFile,
    OnServer,
    UnclearError,
    engine_named,
    on_server,
)
from guard.databases.option_files import with_option_files
from guard.databases.surroundings import known
from guard.databases.urls import fields_of_conninfo, fields_of_url, from_fields
from guard.databases.uses import MYSQL, POSTGRESQL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.databases.surroundings import Surroundings
    from guard.programs.options import Arguments

_LIBPQ_VARIABLES = {
    "host": "PGHOST",
    "hostaddr": "PGHOSTADDR",
    "port": "PGPORT",
    "dbname": "PGDATABASE",
    "user": "PGUSER",
    "service": "PGSERVICE",
}
_LIBPQ_OPTIONS = {"host": ("-h", "--host"), "port": ("-p", "--port"), "user": ("-U", "--username")}
# With one of these, pg_restore may leave out the entry that makes the database and moves on to it.
_RESTORING_A_PART = ("-L", "--use-list", "-a", "--data-only", "--section")
_START_OF_ARCHIVE = 4096
_MYSQL_VARIABLES = {"host": "MYSQL_HOST", "port": "MYSQL_TCP_PORT", "socket": "MYSQL_UNIX_PORT"}
_MYSQL_OPTIONS = {
    "host": ("-h", "--host"),
    "port": ("-P", "--port"),
    "socket": ("-S", "--socket"),
    "protocol": ("--protocol",),
    "database": ("-D", "--database"),
}


def psql(surroundings: Surroundings, arguments: Arguments) -> list[FoundDatabase]:
    """Returns the database that psql connects to. Its operands are the database and then the user."""
    operands = list(arguments.operands)
    name = arguments.value("-d", "--dbname")
    if name is None and operands:
        name = operands.pop(0)
    fields = {"user": known(operands[0])} if operands else {}
    return [with_libpq(surroundings, fields | _libpq_options(arguments) | _fields_of_name(name))]


def pg_restore(surroundings: Surroundings, arguments: Arguments) -> list[FoundDatabase]:
    """Returns the database that pg_restore loads into. With `--create`, it is the archive that names it."""
    fields = _libpq_options(arguments) | _fields_of_name(arguments.value("-d", "--dbname"))
    if arguments.has("-C", "--create"):
        if len(arguments.operands) != 1 or arguments.has(*_RESTORING_A_PART):
            raise UnclearError
        fields["dbname"] = _database_in_archive(surroundings, known(arguments.operands[0]))
    return [with_libpq(surroundings, fields)]


def _database_in_archive(surroundings: Surroundings, archive: str) -> str:
    """Returns the name of the database that a pg_dump archive creates, or raises `UnclearError`.

    Each format starts with its table of contents, which is not compressed and has the statement.
    """
    if surroundings.call.analysis.machine is not None:
        raise UnclearError
    place = surroundings.path(archive)
    path = f"{place}/toc.dat" if os.path.isdir(place) else place
    written = [
        change.path for change in surroundings.call.analysis.changes.values() if change.action == WRITE
    ]
    is_rewritten = any(surroundings.call.analysis.site.real(each) in written for each in (place, path))
    if is_rewritten or not os.path.isfile(path):
        raise UnclearError
    try:
        with open(path, "rb") as file:
            start = file.read(_START_OF_ARCHIVE)
    except OSError:
        raise UnclearError from None
    statement = re.search(rb'CREATE DATABASE (?:(\w+)|"([^"]+)") WITH TEMPLATE', start)
    if statement is None or b"PGDMP" not in start[: statement.start()]:
        raise UnclearError
    return (statement[1] or statement[2]).decode()


def dropdb(surroundings: Surroundings, arguments: Arguments) -> list[FoundDatabase]:
    """Returns the database that dropdb or createdb acts on.

    What `--maintenance-db` says of the server overrides the options.
    """
    fields = _libpq_options(arguments) | _fields_of_name(arguments.value("--maintenance-db"))
    fields["dbname"] = known(arguments.operands[0]) if arguments.operands else ""
    return [with_libpq(surroundings, fields)]


def with_libpq(surroundings: Surroundings, given: dict[str, str]) -> OnServer:
    """Returns the PostgreSQL database for the `given` fields, with gaps filled from the `PG*` variables as
    libpq does.
    """
    fields = {key: given.get(key) or surroundings.get(name) or "" for key, name in _LIBPQ_VARIABLES.items()}
    fields["service"] = given.get("service") or fields["service"]
    fields["password"] = given.get("password") or surroundings.login("PGPASSWORD")
    # A container's own PGDATABASE is not in view.
    if not fields["dbname"] and surroundings.call.analysis.machine is None:
        fields["dbname"] = fields["user"] or surroundings.inherited("USER") or ""
    return from_fields(POSTGRESQL, fields)


def at_url(surroundings: Surroundings, url: object, folder: str = "") -> FoundDatabase:
    """Returns what a framework's URL names. The path of an SQLite file starts from `folder`."""
    if not isinstance(url, str):
        raise UnclearError
    scheme, _, rest = url.partition(":")
    if engine_named(scheme) == SQLITE:
        return in_file(surroundings, rest if scheme == "file" else rest.removeprefix("///"), folder)
    engine, fields = fields_of_url(url)
    return with_libpq(surroundings, fields) if engine == POSTGRESQL else from_fields(engine, fields)


def in_file(surroundings: Surroundings, path: object, folder: str = "") -> InFile:
    """Returns the SQLite database at `path`, which starts from `folder`.

    It raises `UnclearError` if that is no plain path.
    """
    # A colon is that of `:memory:` or of a URL, unless it follows a drive.
    if not isinstance(path, str) or not path or ":" in path[:1] + path[2:] or path.startswith(("//", "~")):
        raise UnclearError
    return InFile(surroundings.path(path.partition("?")[0], folder))


def from_settings(surroundings: Surroundings, engine: str, **settings: object) -> OnServer:
    """Returns the database for a framework's `host`, `port`, `socket`, `name`, `user` and `password`."""
    if engine == MYSQL and settings.get("host") in (None, "", "localhost"):
        # MySQL's library takes that name for its socket, whatever the port.
        settings |= {"host": settings.get("socket"), "port": None}
    found = on_server(engine, *map(settings.get, ("host", "port", "name", "user", "password")))
    address = found.address
    if engine == MYSQL:
        return found
    fields = {"host": address.host, "port": str(address.port or ""), "dbname": address.name}
    return with_libpq(surroundings, fields | {"user": address.user, "password": found.password})


def _libpq_options(arguments: Arguments) -> dict[str, str]:
    """Returns the host, port and user that a PostgreSQL program's options give, under libpq's names."""
    given = {key: arguments.value(*names) for key, names in _LIBPQ_OPTIONS.items()}
    return {key: known(value) for key, value in given.items() if value}


def _fields_of_name(name: str | None) -> dict[str, str]:
    """Returns the libpq fields that a client's database argument sets.

    In place of a name there may be a URL or a connection string, which overrides the options.
    """
    text = known(name or "")
    if text.startswith(("postgres://", "postgresql://")):
        return fields_of_url(text)[1]
    if "=" in text:
        fields = fields_of_conninfo(text)
        if any(fields.get(key) == "" for key in _LIBPQ_VARIABLES):
            # An empty value brings back the built-in default, over the option and the variable.
            raise UnclearError
        return fields
    return {"dbname": text} if text else {}


def mysql(surroundings: Surroundings, arguments: Arguments) -> list[FoundDatabase]:
    """Returns the database that a MySQL client connects to.

    The first operand is the database, also for mysqlimport. That of mycli may be a URL.
    """
    name = known(arguments.operands[0]) if arguments.operands else ""
    return [
        at_url(surroundings, name) if "://" in name else _with_option_files(surroundings, arguments, name)
    ]


def mysqladmin(surroundings: Surroundings, arguments: Arguments) -> list[FoundDatabase]:
    """Returns the databases that mysqladmin drops or creates.

    It takes several commands in a row, as in `drop shop create shop`.
    """
    words = list(map(known, arguments.operands))
    names = [words[index + 1] for index, word in enumerate(words[:-1]) if word in ("drop", "create")]
    return [_with_option_files(surroundings, arguments, name) for name in dict.fromkeys(names)]


def _with_option_files(surroundings: Surroundings, arguments: Arguments, name: str) -> OnServer:
    """Returns the database `name` on the server that a MySQL client reaches, or its default one if `name` is
    empty.

    The command overrides the option files, and those override the environment.
    """
    if arguments.has("--login-path", "--defaults-group-suffix", "--dsn"):
        raise UnclearError
    fields = {key: surroundings.get(variable) or "" for key, variable in _MYSQL_VARIABLES.items()}
    fields["password"] = surroundings.login("MYSQL_PWD")
    fields = with_option_files(surroundings, arguments, fields)
    for key, names in _MYSQL_OPTIONS.items():
        if value := arguments.value(*names):
            fields[key] = known(value)
    for key, names in (("user", ("-u", "--user")), ("password", ("-p", "--password"))):
        if (value := as_typed(arguments.value(*names) or "")) and is_known(value):
            fields[key] = value
    host, port = fields["host"], fields["port"]
    if host in ("", "localhost") and fields.get("protocol", "").lower() == "tcp":
        host = "127.0.0.1"
    elif host in ("", "localhost") and fields["socket"]:
        if arguments.has("-P", "--port") and not arguments.has("-S", "--socket"):
            # MariaDB's client then takes the port, and MySQL's the socket.
            raise UnclearError
        socket = fields["socket"]
        host, port = socket if socket.startswith("/") else surroundings.path(socket), ""
    return on_server(
        MYSQL, host, port, name or fields.get("database"), fields.get("user"), fields["password"]
    )
