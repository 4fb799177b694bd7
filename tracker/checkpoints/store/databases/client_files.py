"""Reads the user's own files for the clients: ~/.pgpass and ~/.my.cnf."""

from __future__ import annotations

import os
import re

from tracker.base import system

_MYSQL_GROUPS = ("client", "client-mariadb", "mariadb-client", "mysql")
_MYSQL_ESCAPES = {"b": "\b", "t": "\t", "n": "\n", "r": "\r", "s": " ", "\\": "\\", '"': '"', "'": "'"}
_PGPASS_FIELD = r"((?:\\.|[^:\\])*)"
_PGPASS_LINE = re.compile(":".join(_PGPASS_FIELD for _ in range(5)))


def pgpass_password(host: str, port: int, database: str, user: str) -> str:
    """Returns the password in the first line of ~/.pgpass that matches, as libpq does, or empty text."""
    if system.NAME == "win32":
        default = os.path.join(os.environ.get("APPDATA", ""), "postgresql", "pgpass.conf")
    else:
        default = os.path.expanduser("~/.pgpass")
    hosts = {host, "localhost"} if not host or host.startswith("/") else {host}
    wanted = hosts, {str(port)}, {database}, {user}
    for line in _lines_of(os.environ.get("PGPASSFILE") or default):
        if found := _PGPASS_LINE.match(line):
            *keys, password = (re.sub(r"\\(.)", r"\1", field) for field in found.groups())
            if all(key == "*" or key in values for key, values in zip(keys, wanted, strict=True)):
                return password
    return ""


def mysql_options() -> dict[str, str]:
    """Returns the options that ~/.my.cnf gives the `mysql` client."""
    options = {}
    group = ""
    for line in map(str.strip, _lines_of(os.path.expanduser("~/.my.cnf"))):
        if line.startswith("["):
            group = line[1:].partition("]")[0].strip().lower()
        elif group in _MYSQL_GROUPS and "=" in line:
            name, _, value = line.partition("=")
            options[name.strip()] = _mysql_value(value.strip())
    return options


def _mysql_value(text: str) -> str:
    """Returns the value of a line in a MySQL option file, without its quotes, escapes and comment."""
    quoted = re.fullmatch(r"""(["'])(.*?)\1\s*(#.*)?""", text)
    value = quoted[2] if quoted else text.partition("#")[0].rstrip()
    return re.sub(r"\\(.)", lambda found: _MYSQL_ESCAPES.get(found[1], found[0]), value)


def _lines_of(path: str) -> list[str]:
    """Returns the lines of a regular file, or none if it is missing or cannot be read."""
    if not os.path.isfile(path):
        return []
    try:
        with open(path, encoding="utf-8", errors="surrogateescape") as file:
            return file.read().split("\n")
    except OSError:
        return []
