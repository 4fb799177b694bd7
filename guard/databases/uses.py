"""Defines what the analysis tells checkpoints of the database servers that a call writes to."""

from __future__ import annotations

from typing import NamedTuple

POSTGRESQL = "postgresql"
# MariaDB is one of these.
MYSQL = "mysql"


class Address(NamedTuple):
    """An address says how a program reaches one database. It has no secret in it, so it may be stored."""

    engine: str
    # A name, an IP address, or the path of a socket or of its folder. Empty text is the client's default.
    host: str
    # 0 is the engine's default.
    port: int
    name: str
    # Empty text is the client's default.
    user: str = ""
    # Where the client itself runs in a container, the words that start a program there: `docker exec -i db`.
    container: tuple[str, ...] = ()
    # The folder in which those words are run, since Compose finds its project by that.
    folder: str = ""

    @property
    def has_domain(self) -> bool:
        """Tells whether the host is spelled as one beyond a container's own network, such as
        `db.example.com`.
        """
        return "." in self.host and not self.host.startswith(("/", "127.", "0."))

    @property
    def label(self) -> str:
        """Returns the database as messages name it, such as `shop at localhost:5432`."""
        if self.container and not self.has_domain:
            return f"{self.name} at {self.container[-1]}"
        port = f":{self.port}" if self.port else ""
        return f"{self.name} at {self.host or 'localhost'}{port}"


class Premises(NamedTuple):
    """Premises are what the Compose files said of a service while its database was looked up.

    The address is right only if the running container agrees with them.
    """

    service: str
    # Each variable that was read, with None for one that is not set. These stay in memory only.
    variables: tuple[tuple[str, str | None], ...]
    # Each path in the container that is mounted from this machine, with its path here.
    mounts: tuple[tuple[str, str], ...]
    # The container's working folder, or empty text if the command gives one.
    folder: str
    # The name by which the service reaches the database's container, if it is another one.
    host: str

    def __repr__(self) -> str:
        return f"Premises({self.service!r})"


class DatabaseUse(NamedTuple):
    """A use says that a call writes to a database, by the program at `line` and `column` of its command."""

    address: Address
    # This stays in memory. It goes in no record, message or argument list.
    password: str
    program: str
    line: int
    column: int
    # The target of each `data-loss` finding whose whole loss lies in this database. If several uses have
    # the same target, the loss lies in all of them together.
    targets: tuple[str | None, ...] = ()
    # Whether those findings are only for a database that could not be saved, as with a test run's fixtures.
    asks_only_if_unsaved: bool = False
    # The kind, program and target of each outward act that is this write and nothing more.
    acts: tuple[tuple[str, str, str], ...] = ()
    # Whether the program drops a whole database, which takes more rights to bring back than its tables do.
    drops_database: bool = False
    # The line and column at which each of its losses starts. One in inline code lies within that code.
    places: tuple[tuple[int, int], ...] = ()
    premises: tuple[Premises, ...] = ()

    def __repr__(self) -> str:
        fields = self._asdict()
        del fields["password"]
        return f"DatabaseUse({fields})"
