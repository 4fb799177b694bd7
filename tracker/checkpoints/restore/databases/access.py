"""Opens a database for an undo. The log has no password, so that has to be looked up again."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from guard.databases.uses import POSTGRESQL, Address
from tracker.checkpoints.store.copies import open_copy
from tracker.checkpoints.store.databases.protocol import ServerDatabase
from tracker.checkpoints.store.log import LogEntry
from tracker.secrets.env_files import MAX_BYTES, is_env_file
from tracker.secrets.known import decoded

# Such as DB_PASSWORD, PGPASSWORD, MYSQL_PWD and DJANGO_DATABASE_PASS. No other secret is sent to a server.
_PASSWORD_VARIABLE = re.compile(
    r"(\w+_)?(DB|DATABASE|PG|POSTGRES|POSTGRESQL|MYSQL|MARIADB)(_\w+)?_?(PASS|PASSWORD|PWD)"
)
_REFUSED_LOGIN = re.compile(r"password|access denied", re.IGNORECASE)


def open_for_undo(address: Address, root: str, entries: Iterable[LogEntry]) -> ServerDatabase:
    """Opens a database with the passwords that the project has now, or raises Unreachable.

    The task may have changed an env file, so the saved versions of those in the `entries` count too.
    """
    from tracker.checkpoints.store.databases import servers

    passwords = list(servers.passwords_for(address, root))
    versions = (version for entry in entries for version in entry.versions())
    for copy in dict.fromkeys(state.copy for path, state in versions if state.copy and is_env_file(path)):
        passwords += _passwords_in(copy, address)
    return servers.open_database(address, list(dict.fromkeys(passwords)), root)


def with_advice(reason: str, address: Address) -> str:
    """Returns the reason, and adds which variable to set if the server took none of the passwords."""
    variable = "PGPASSWORD" if address.engine == POSTGRESQL else "MYSQL_PWD"
    if variable in reason or not _REFUSED_LOGIN.search(reason):
        return reason
    return f"{reason.rstrip('.')}. Set {variable} to its password, and run this again"


def _passwords_in(copy: str, address: Address) -> Iterator[str]:
    """Yields the passwords for the address that the stored copy of an env file has."""
    from guard.assignments import variables_in
    from guard.databases.urls import address_of

    try:
        with open_copy(copy) as file:
            text = decoded(file.read(MAX_BYTES))
    except OSError:
        return  # The store may have given up an old copy for its room.
    for name, value in variables_in(text).items():
        if _PASSWORD_VARIABLE.fullmatch(name.upper()):
            yield value
        elif (found := address_of(value)) and found[1] and _is_same_login(found[0], address):
            yield found[1]


def _is_same_login(one: Address, other: Address) -> bool:
    """Tells whether two addresses are for the same user, host and engine."""
    return (one.engine, one.host, one.user) == (other.engine, other.host, other.user)
