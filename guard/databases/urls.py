"""Reads the URL of a database, and libpq's connection strings."""

from __future__ import annotations

import re
from urllib.parse import unquote

from guard.databases.found import SQLITE, OnServer, UnclearError, engine_named, on_server
from guard.databases.uses import Address

_URL = (
    r"(?s)(?:jdbc:)?(?P<scheme>[\w+-]+)://(?:(?P<user>[^:/?@]*)(?::(?P<password>[^/]*))?@)?"
    r"(?:\[(?P<ipv6>[^\]]*)\]|(?P<host>[^:/?@]*))(?::(?P<port>\d*))?(?:/(?P<dbname>[^?]*))?(?:\?(?P<query>.*))?"
)
_PAIR = r"\s*(\w+)\s*=\s*(?:'((?:[^'\\]|\\.)*)'|((?:[^\s\\]|\\.)*))\s*"
_SOCKET_KEYS = ("socket", "unix_socket", "socketPath")


def address_of(url: str) -> tuple[Address, str] | None:
    """Returns the PostgreSQL or MySQL database that a URL names, with its password."""
    try:
        found = from_fields(*fields_of_url(url))
    except UnclearError:
        return None
    return (found.address, found.password) if found.address.name else None


def fields_of_url(url: str) -> tuple[str, dict[str, str]]:
    """Returns the engine, and what the URL sets, under libpq's names."""
    match = re.fullmatch(_URL, url.strip())
    if match is None or (engine := engine_named(match["scheme"])) == SQLITE:
        raise UnclearError
    fields = {key: unquote(match[key] or "") for key in ("user", "password", "host", "port", "dbname")}
    fields["host"] = match["ipv6"] or fields["host"]
    for pair in (match["query"] or "").split("&"):
        key, _, value = pair.partition("=")
        fields["host" if key in _SOCKET_KEYS else key] = unquote(value)
    return engine, {key: value for key, value in fields.items() if value}


def fields_of_conninfo(text: str) -> dict[str, str]:
    """Returns what a string such as `host=db dbname='my shop'` sets."""
    fields, position = {}, 0
    pair = re.compile(_PAIR)
    while position < len(text):
        match = pair.match(text, position)
        if match is None:
            raise UnclearError
        fields[match[1]] = re.sub(r"\\(.)", r"\1", match[2] or match[3] or "")
        position = match.end()
    return fields


def from_fields(engine: str, fields: dict[str, str]) -> OnServer:
    """Returns the database for connection fields under libpq's names.

    A libpq service raises `UnclearError`, since its settings are in a file that is not read.
    """
    if fields.get("service"):
        raise UnclearError
    host = fields.get("hostaddr") or fields.get("host")
    return on_server(engine, host, *map(fields.get, ("port", "dbname", "user", "password")))
