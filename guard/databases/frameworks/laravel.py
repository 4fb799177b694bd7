"""Finds Laravel's database. config/database.php has the connections, mostly by `env()`."""

from __future__ import annotations

import posixpath
from typing import Any

from guard.databases.clients import at_url, from_settings, in_file
from guard.databases.found import SQLITE, Found, UnclearError, engine_named, text_of
from guard.databases.frameworks.expressions import Expressions, table
from guard.databases.surroundings import Surroundings, known
from guard.programs.options import Arguments

_WORDS = {"null": None, "(null)": None, "empty": "", "(empty)": "", "true": True, "false": False}
_FOLDERS = {"database_path": "database/", "base_path": "", "storage_path": "storage/"}


class _Config(Expressions):
    """This evaluates Laravel's config/database.php."""

    joiner = "."

    def __init__(self, around: Surroundings, text: str) -> None:
        super().__init__(text)
        self._around = around

    def called(self, name: str, args: list[Any]) -> Any:
        """Returns the result of Laravel's `env()` or of a helper such as `database_path()`. Any other call
        raises `UnclearError`.
        """
        if name == "env" and args:
            value = self._around.get(text_of(args[0]))
            if value is None:
                return args[1] if len(args) > 1 else None
            return _WORDS.get(value.lower(), value)
        if name in _FOLDERS and args:
            return self._around.path(_FOLDERS[name] + text_of(args[0]))
        raise UnclearError


def _built_in_config(around: Surroundings) -> str:
    """Returns PHP text like Laravel's own config/database.php, for the driver that DB_CONNECTION names.

    Since version 11, a project may leave the file out, and then has the framework's own.
    """
    driver = around.get("DB_CONNECTION")
    if driver not in ("mysql", "mariadb", "pgsql") or around.text("artisan") is None:
        raise UnclearError
    port, socket = ("5432", "''") if driver == "pgsql" else ("3306", "env('DB_SOCKET')")
    return f"""<?php return ['default' => '{driver}', 'connections' => ['{driver}' => [
        'driver' => '{driver}', 'url' => env('DB_URL'), 'unix_socket' => {socket},
        'host' => env('DB_HOST', '127.0.0.1'), 'port' => env('DB_PORT', '{port}'),
        'database' => env('DB_DATABASE', 'laravel'),
        'username' => env('DB_USERNAME', 'root'), 'password' => env('DB_PASSWORD', ''),
    ]]];"""


def find(around: Surroundings, arguments: Arguments) -> list[Found]:
    """Returns the database that an `artisan` command uses, or raises `UnclearError`."""
    for word in around.call.origin.texts:
        if word.endswith("/artisan"):
            around.folder = posixpath.dirname(around.path(word))
    if around.text("bootstrap/cache/config.php") is not None:
        # The settings are those of the day on which they were cached.
        raise UnclearError
    environments = filter(None, (known(arguments.value("--env") or ""), around.get("APP_ENV")))
    if not any(around.load(f".env.{environment}") for environment in environments):
        around.load(".env")
    config = _Config(around, around.text("config/database.php") or _built_in_config(around))
    returns = config.places_after("return")
    if len(returns) != 1:
        raise UnclearError
    settings = table(config.value_at(returns[0]))
    # `artisan db` takes the connection as its operand.
    operand = arguments.operands[1] if arguments.operands[:-1] == ["db"] else ""
    name = known(arguments.value("--database") or operand) or text_of(settings.get("default"))
    connection = table(table(settings.get("connections")).get(name))
    if connection.get("url"):
        return [at_url(around, connection["url"])]
    engine = engine_named(connection.get("driver"))
    if engine == SQLITE:
        return [in_file(around, connection.get("database"))]
    if "write" in connection:
        raise UnclearError
    host = connection.get("unix_socket") or connection.get("host")
    return [
        from_settings(
            around,
            engine,
            host=host,
            name=connection.get("database"),
            user=connection.get("username"),
            port=connection.get("port"),
            password=connection.get("password"),
        )
    ]
