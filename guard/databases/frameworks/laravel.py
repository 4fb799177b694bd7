"""Finds Laravel's database. config/database.php has the connections, mostly by `env()`."""

from __future__ import annotations

import posixpath
from typing import Any

from guard.databases.clients import at_url, from_settings, in_file
from guard.databases.found import SQLITE, FoundDatabase, UnclearError, engine_named, text_of
from guard.databases.frameworks.expressions import Expressions, table
from guard.databases.surroundings import Surroundings, known
from guard.programs.options import Arguments

_WORDS = {"null": None, "(null)": None, "empty": "", "(empty)": "", "true": True, "false": False}
_FOLDERS = {"database_path": "database/", "base_path": "", "storage_path": "storage/"}


class _LaravelConfig(Expressions):
    """This evaluates Laravel's config/database.php."""

    joiner = "."

    def __init__(self, surroundings: Surroundings, text: str) -> None:
        super().__init__(text)
        self._surroundings = surroundings

    def called(self, name: str, args: list[Any]) -> Any:
        """Returns the result of Laravel's `env()` or of a helper such as `database_path()`.

        Any other call raises `UnclearError`.
        """
        if name == "env" and args:
            value = self._surroundings.get(text_of(args[0]))
            if value is None:
                return args[1] if len(args) > 1 else None
            return _WORDS.get(value.lower(), value)
        if name in _FOLDERS and args:
            return self._surroundings.path(_FOLDERS[name] + text_of(args[0]))
        raise UnclearError


def _built_in_config(surroundings: Surroundings) -> str:
    """Returns PHP text like Laravel's own config/database.php, for the driver that DB_CONNECTION names.

    Since version 11, a project may leave the file out, and then has the framework's own.
    """
    driver = surroundings.get("DB_CONNECTION")
    if driver not in ("mysql", "mariadb", "pgsql") or surroundings.text("artisan") is None:
        raise UnclearError
    port, socket = ("5432", "''") if driver == "pgsql" else ("3306", "env('DB_SOCKET')")
    return f"""<?php return ['default' => '{driver}', 'connections' => ['{driver}' => [
        'driver' => '{driver}', 'url' => env('DB_URL'), 'unix_socket' => {socket},
        'host' => env('DB_HOST', '127.0.0.1'), 'port' => env('DB_PORT', '{port}'),
        'database' => env('DB_DATABASE', 'laravel'),
        'username' => env('DB_USERNAME', 'root'), 'password' => env('DB_PASSWORD', ''),
    ]]];"""


def find(surroundings: Surroundings, arguments: Arguments) -> list[FoundDatabase]:
    """Returns the database that an `artisan` command uses, or raises `UnclearError`."""
    for word in surroundings.call.origin.texts:
        if word.endswith("/artisan"):
            surroundings.folder = posixpath.dirname(surroundings.path(word))
    if surroundings.text("bootstrap/cache/config.php") is not None:
        # The settings are those of the day on which they were cached.
        raise UnclearError
    environments = filter(None, (known(arguments.value("--env") or ""), surroundings.get("APP_ENV")))
    if not any(surroundings.load(f".env.{environment}") for environment in environments):
        surroundings.load(".env")
    config = _LaravelConfig(
        surroundings, surroundings.text("config/database.php") or _built_in_config(surroundings)
    )
    returns = config.places_after("return")
    if len(returns) != 1:
        raise UnclearError
    settings = table(config.value_at(returns[0]))
    # `artisan db` takes the connection as its operand.
    operand = arguments.operands[1] if arguments.operands[:-1] == ["db"] else ""
    name = known(arguments.value("--database") or operand) or text_of(settings.get("default"))
    connection = table(table(settings.get("connections")).get(name))
    if connection.get("url"):
        return [at_url(surroundings, connection["url"])]
    engine = engine_named(connection.get("driver"))
    if engine == SQLITE:
        return [in_file(surroundings, connection.get("database"))]
    if "write" in connection:
        raise UnclearError
    host = connection.get("unix_socket") or connection.get("host")
    return [
        from_settings(
            surroundings,
            engine,
            host=host,
            name=connection.get("database"),
            user=connection.get("username"),
            port=connection.get("port"),
            password=connection.get("password"),
        )
    ]
