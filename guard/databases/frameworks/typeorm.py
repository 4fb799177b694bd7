"""Finds TypeORM's database. The file that `--dataSource` names makes one `DataSource`."""

from __future__ import annotations

from guard.databases.clients import in_file
from guard.databases.found import SQLITE, FoundDatabase, UnclearError, engine_named
from guard.databases.frameworks.expressions import table
from guard.databases.frameworks.javascript import JavaScriptSettings, from_connection
from guard.databases.surroundings import Surroundings, known
from guard.programs.options import Arguments

_CHOOSING_KEYS = frozenset(("host", "port", "database", "socketPath", "connectionString", "uri"))


def find(surroundings: Surroundings, arguments: Arguments) -> list[FoundDatabase]:
    """Returns the database of the one `new DataSource(...)` in the file that TypeORM is given, or raises
    `UnclearError`.
    """
    given = arguments.value("-d", "--dataSource")
    # AdonisJS's `ace` shares the model.
    if not given or not surroundings.call.name.startswith("typeorm"):
        raise UnclearError
    script = JavaScriptSettings(surroundings, *surroundings.first_file(known(given)))
    places = script.places_after("new", "DataSource", "(")
    if len(places) != 1 or "setOptions" in script.tokens:
        raise UnclearError
    settings = table(script.value_at(places[0]))
    engine = engine_named(settings.get("type"))
    if engine == SQLITE:
        return [in_file(surroundings, settings.get("database"))]
    # The driver gets `extra` over all else, and the drivers differ on a URL beside its parts.
    is_overridden = not _CHOOSING_KEYS.isdisjoint(table(settings.get("extra", {})))
    is_said_twice = settings.get("url") and any(map(settings.get, _CHOOSING_KEYS))
    if is_overridden or is_said_twice or "replication" in settings:
        raise UnclearError
    return [from_connection(surroundings, engine, settings | {"user": settings.get("username")})]
