"""Finds Knex's database. The knexfile exports settings, for each environment or for all."""

from __future__ import annotations

import posixpath

from guard.databases.clients import at_url, in_file
from guard.databases.found import SQLITE, FoundDatabase, engine_named
from guard.databases.frameworks.expressions import table
from guard.databases.frameworks.javascript import JavaScriptSettings, from_connection
from guard.databases.surroundings import Surroundings, known
from guard.programs.options import Arguments

_NAMES = ("knexfile.js", "knexfile.mjs", "knexfile.ts", "knexfile.cjs")


def find(surroundings: Surroundings, arguments: Arguments) -> list[FoundDatabase]:
    """Returns the database that Knex's `--connection` or its knexfile names, or raises `UnclearError`."""
    if url := arguments.value("--connection"):
        return [at_url(surroundings, known(url))]
    surroundings.folder = surroundings.path(arguments.value("--cwd") or ".")
    nearby = [f"{folder}/{name}" for folder in surroundings.folders_upward() for name in _NAMES]
    path, text = surroundings.first_file(*(arguments.values("--knexfile") or nearby))
    if not arguments.has("--cwd"):
        # Knex moves to the file's folder before it loads the file.
        surroundings.folder = posixpath.dirname(path)
    exported = JavaScriptSettings(surroundings, path, text).exported()
    environment = known(arguments.value("--env") or "") or surroundings.get("NODE_ENV") or "development"
    settings = table(exported.get(environment, exported))
    engine, connection = engine_named(settings.get("client")), settings.get("connection")
    if engine == SQLITE:
        return [
            in_file(
                surroundings, connection if isinstance(connection, str) else table(connection).get("filename")
            )
        ]
    return [from_connection(surroundings, engine, connection)]
