"""Looks a database's password up again, since no record has it."""

from __future__ import annotations

import os
from contextlib import suppress

from guard.assignments import variables_in
from guard.databases.listed import listed_databases
from guard.databases.projects import databases_in_code, databases_of
from guard.databases.urls import address_of
from guard.databases.uses import MYSQL, POSTGRESQL, Address
from guard.settings import load_settings
from tracker.checkpoints.store.databases.routes import port_of

# A command often hands one of these to its client, as in `mysql -p"$DB_PASSWORD"`.
_VARIABLES = {
    POSTGRESQL: "PGPASSWORD POSTGRES_PASSWORD DB_PASSWORD DATABASE_PASSWORD".split(),
    MYSQL: "MYSQL_PWD MYSQL_PASSWORD MYSQL_ROOT_PASSWORD MARIADB_PASSWORD MARIADB_ROOT_PASSWORD "
    "DB_PASSWORD DATABASE_PASSWORD".split(),
}
_THIS_MACHINE = ("", "localhost", "127.0.0.1", "::1", "0.0.0.0")


def passwords_for(address: Address, root: str) -> list[str]:
    """Returns the passwords that the database may have now. The clients add those of their own files."""
    named = [*listed_databases(load_settings(root).databases, root), *databases_of(root)]
    named += databases_in_code(root)
    named += filter(None, (address_of(value) for value in os.environ.values() if "://" in value))
    # The database's own come before those of its neighbours on the server.
    named.sort(key=lambda pair: pair[0].name != address.name)
    found = [password for other, password in named if _is_same_login(address, other)]
    for variables in (os.environ, _in_env_file(root)):
        found += [variables.get(name, "") for name in _VARIABLES[address.engine]]
    return list(dict.fromkeys(filter(None, found)))


def _is_same_login(address: Address, other: Address) -> bool:
    """Tells whether the `other` address is for the same user on the same server, so that its password may be
    tried.
    """
    if address.engine != other.engine or other.user not in (address.user, ""):
        return False
    if address.container:
        # The project knows this database by a published port, or by the name of its service.
        is_near = _is_this_machine(other.host) or other.host in (address.host, address.container[-1])
        return is_near and address.name == other.name
    is_same_host = address.host == other.host or all(map(_is_this_machine, (address.host, other.host)))
    return is_same_host and port_of(address) == port_of(other)


def _is_this_machine(host: str) -> bool:
    return host in _THIS_MACHINE or host.startswith("/")


def _in_env_file(root: str) -> dict[str, str]:
    """Returns the variables in the project's `.env`, or none unless that is a regular file which
    can be read.
    """
    path = os.path.join(root, ".env")
    # A password manager may have put a pipe there, and to open that would wait.
    if os.path.isfile(path):
        with suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
            return variables_in(file.read())
    return {}
