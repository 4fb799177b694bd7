"""Finds the database behind an MCP server, from the call's arguments or from how the host starts it."""

from __future__ import annotations

import re

from guard.databases.found import FoundDatabase, OnServer, UnclearError, on_server
from guard.databases.urls import fields_of_url, from_fields
from guard.databases.uses import MYSQL, POSTGRESQL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.databases.surroundings import Surroundings
    from guard.tools.request import ToolRequest

_URL_ARGUMENTS = ("connection_string", "connection_url", "database_url", "dsn", "url", "uri")
_NAME_ARGUMENTS = ("database", "database_name", "db", "dbname", "db_name")
# With one of these, a call chooses among several servers.
_CHOOSING_ARGUMENTS = (
    r"(?:connection|source|host|server|project|instance|branch|profile|env)(?:_?(?:id|name))?"
)
_PREFIXES = {"PG": POSTGRESQL, "POSTGRES_": POSTGRESQL, "MYSQL_": MYSQL, "MARIADB_": MYSQL}
_SUFFIXES = (
    ("SOCKET_PATH", "HOST"),
    ("PORT",),
    ("DATABASE", "DB"),
    ("USER", "USERNAME"),
    ("PASSWORD", "PASS"),
)


def behind(request: ToolRequest, surroundings: Surroundings) -> list[FoundDatabase]:
    """Returns the database that an MCP tool's call goes to, from its arguments or its server's settings, or
    raises `UnclearError`.
    """
    if any(re.fullmatch(_CHOOSING_ARGUMENTS, name) for name in request.arguments):
        raise UnclearError
    if url := request.text(*_URL_ARGUMENTS):
        found = from_fields(*fields_of_url(url))
    else:
        read = surroundings.call.analysis.site.server_settings
        settings = read(request.server) if read and request.server else []
        found = _configured([(name, _expanded(value, surroundings)) for name, value in settings])
    address = found.address
    name = request.text(*_NAME_ARGUMENTS) or address.name
    return [on_server(address.engine, address.host, address.port, name, address.user, found.password)]


def _configured(settings: list[tuple[str, str]]) -> OnServer:
    """Returns the one database that an MCP server's settings name, by a URL or by variables.

    None or several raise `UnclearError`.
    """
    urls = {value for _, value in settings if "://" in value}
    candidates = {from_fields(*fields_of_url(url)) for url in urls}
    variables = dict(settings)
    if any(re.search(r"(?i)ssh|tunnel", name) for name in variables):
        raise UnclearError
    for prefix, engine in _PREFIXES.items():
        values = [
            next(filter(None, (variables.get(prefix + suffix) for suffix in suffixes)), None)
            for suffixes in _SUFFIXES
        ]
        if values[0]:
            candidates.add(on_server(engine, *values))
    if len(candidates) != 1:
        raise UnclearError
    return candidates.pop()


def _expanded(value: str, surroundings: Surroundings) -> str:
    """Returns an MCP server's setting with `${NAME}`, `${NAME:-DEFAULT}` and `${env:NAME}` filled in, as
    hosts do from their own environment.
    """
    reference = r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}"
    return re.sub(reference, lambda match: surroundings.inherited(match[1]) or match[2] or match[0], value)
