"""Finds Knex's database. The knexfile exports settings, for each environment or for all."""

from __future__ import annotations

import posixpath

from guard.databases.clients import at_url, in_file
from guard.databases.found import SQLITE, Found, engine_named
from guard.databases.frameworks.expressions import table
from guard.databases.frameworks.javascript import Script, from_connection
from guard.databases.surroundings import Surroundings, known
from guard.programs.options import Arguments

_NAMES = ("knexfile.js", "knexfile.mjs", "knexfile.ts", "knexfile.cjs")


def find(around: Surroundings, arguments: Arguments) -> list[Found]:
    """Returns the database that Knex's `--connection` or its knexfile names, or raises `UnclearError`."""
    if url := arguments.value("--connection"):
        return [at_url(around, known(url))]
    around.folder = around.path(arguments.value("--cwd") or ".")
    nearby = [f"{folder}/{name}" for folder in around.folders_upward() for name in _NAMES]
    path, text = around.first_file(*(arguments.values("--knexfile") or nearby))
    if not arguments.has("--cwd"):
        # Knex moves to the file's folder before it loads the file.
        around.folder = posixpath.dirname(path)
    exported = Script(around, path, text).exported()
    environment = known(arguments.value("--env") or "") or around.get("NODE_ENV") or "development"
    settings = table(exported.get(environment, exported))
    engine, connection = engine_named(settings.get("client")), settings.get("connection")
    if engine == SQLITE:
        return [
            in_file(around, connection if isinstance(connection, str) else table(connection).get("filename"))
        ]
    return [from_connection(around, engine, connection)]
