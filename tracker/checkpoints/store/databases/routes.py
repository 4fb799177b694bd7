"""Describes the way to a server that is proven to be on this machine, and the defaults of each kind of
server.
"""

from __future__ import annotations

import posixpath
from typing import NamedTuple

from guard.databases.uses import MYSQL, POSTGRESQL, Address
from tracker.checkpoints.store.databases.container_engines import ContainerEngine

TITLES = {POSTGRESQL: "PostgreSQL", MYSQL: "MySQL"}
DEFAULT_PORTS = {POSTGRESQL: 5432, MYSQL: 3306}
# Which of these a client takes was fixed when it was built.
DEFAULT_SOCKETS = {
    POSTGRESQL: ("/var/run/postgresql", "/run/postgresql", "/tmp"),
    MYSQL: ("/run/mysqld/mysqld.sock", "/var/lib/mysql/mysql.sock", "/tmp/mysql.sock"),
}


class Container(NamedTuple):
    """This is a running container in which a database's clients are started, with the variables
    that it has.
    """

    engine: ContainerEngine
    id: str
    # The account that runs the clients. Empty text is the image's own.
    user: str
    variables: dict[str, str]
    # The names of the client programs that it has.
    programs: frozenset[str]


class Route(NamedTuple):
    """A route is where the clients have to connect in order to reach a proven server."""

    # An IP address, or the path of a socket. If there is a container, it is as seen from inside.
    place: str
    port: int
    # The path of the server's program, if it is known.
    server_path: str = ""
    container: Container | None = None

    @property
    def is_socket(self) -> bool:
        return self.place.startswith("/")


def port_of(address: Address) -> int:
    """Returns an address's port, or else its engine's default."""
    return address.port or DEFAULT_PORTS[address.engine]


def sockets_of(address: Address) -> list[str]:
    """Returns the socket that the address names, or else those that a client may take by default."""
    places = [address.host] if address.host.startswith("/") else DEFAULT_SOCKETS[address.engine]
    if address.engine == MYSQL:
        return list(places)
    return [
        place if "/.s.PGSQL." in place else posixpath.join(place, f".s.PGSQL.{port_of(address)}")
        for place in places
    ]
