"""Finds the database of Drizzle Kit. drizzle.config.ts exports a dialect and credentials."""

from __future__ import annotations

from guard.databases.clients import at_url, in_file
from guard.databases.found import SQLITE, FoundDatabase, UnclearError, engine_named, text_of
from guard.databases.frameworks.expressions import table
from guard.databases.frameworks.javascript import JavaScriptSettings, from_connection
from guard.databases.surroundings import Surroundings, known
from guard.programs.options import Arguments


def find(surroundings: Surroundings, arguments: Arguments) -> list[FoundDatabase]:
    """Returns the database that Drizzle Kit's `--url` or its settings file names, or raises
    `UnclearError`.
    """
    if url := arguments.value("--url"):
        return [at_url(surroundings, known(url))]
    if arguments.has("--dialect", "--host"):
        raise UnclearError
    # The program itself loads this file, before any that the settings ask for.
    surroundings.load(surroundings.get("DOTENV_CONFIG_PATH") or ".env")
    path, text = surroundings.first_file(
        *(arguments.values("--config") or ["drizzle.config.ts", "drizzle.config.js"])
    )
    settings = JavaScriptSettings(surroundings, path, text).exported()
    if "driver" in settings:
        # Each of those is for a service, or for a database inside the process.
        raise UnclearError
    dialect, credentials = settings.get("dialect"), table(settings.get("dbCredentials"))
    engine = SQLITE if dialect == "turso" else engine_named(dialect)
    if engine == SQLITE:
        return [in_file(surroundings, text_of(credentials.get("url")).removeprefix("file:"))]
    return [from_connection(surroundings, engine, credentials)]
