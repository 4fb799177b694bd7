"""Finds Flask's database, which is the one in the application's config when Flask-SQLAlchemy is given it."""

from __future__ import annotations

import posixpath
import re
from typing import Any

from guard.databases.clients import at_url
from guard.databases.found import UNCLEAR, FoundDatabase, OnServer, UnclearError
from guard.databases.frameworks.python_libraries import Libraries
from guard.databases.frameworks.python_settings import SettingsReader
from guard.databases.frameworks.python_values import Namespace, Outside, ProjectFunction, Scope, forget
from guard.databases.surroundings import Surroundings, known
from guard.programs.options import Arguments

_BINDERS = ("flask_sqlalchemy.SQLAlchemy", "flask_sqlalchemy.SQLAlchemy().init_app")
_CHOOSING_KEYS = (UNCLEAR, "SQLALCHEMY_BINDS", "SQLALCHEMY_ENGINE_OPTIONS")


class _FlaskConfig(dict[Any, Any]):
    """This dict stands for a Flask application's `app.config`."""


class _FlaskLibraries(Libraries):
    """This adds Flask to the known libraries, and notes the URL in each config that Flask-SQLAlchemy is
    given.
    """

    def call(self, name: str, args: list[Any], named: Scope, file: str, *, is_sure: bool) -> Any:
        """Returns what a library call would.

        If it hands an application to Flask-SQLAlchemy, the URL goes into `connected`.
        """
        if name == "flask.Flask":
            return Namespace({"config": _FlaskConfig()})
        configs = _configs_among([*args, *named.values()])
        if name in _BINDERS:
            for config in configs:
                is_plain = is_sure and not any(config.get(key) for key in _CHOOSING_KEYS)
                self.connected.append(config.get("SQLALCHEMY_DATABASE_URI") if is_plain else UNCLEAR)
            return UNCLEAR if "engine_options" in named else Outside(f"{name}()")
        if name.startswith("flask_migrate."):
            return Outside(f"{name}()")
        for config in configs:
            # An extension may load settings of its own.
            forget(config)
        return super().call(name, args, named, file, is_sure=is_sure)

    def method(self, owner: Any, name: str, args: list[Any], named: Scope) -> Any:
        """Returns what a method would.

        Any application's config that it is given is no longer known, since it may change that.
        """
        for config in _configs_among([*args, *named.values()]):
            forget(config)
        return super().method(owner, name, args, named)


class _FlaskReader(SettingsReader):
    """This reads a Flask application's module, and follows what is put into its config."""

    def databases_of_application(self, module: str, name: str) -> list[object]:
        """Returns the URLs that Flask-SQLAlchemy gets from the application or factory `name` in a module.

        With no `name`, Flask calls a factory only if the module has no application.
        """
        self.libraries = _FlaskLibraries(self.surroundings)
        names = self.read_module(module)
        if name or not _configs_among(list(names.values())):
            chosen = names.get(name) if name else names.get("create_app", names.get("make_app"))
            if isinstance(chosen, ProjectFunction):
                self.call_function(chosen)
            elif not _configs_among([chosen]):
                raise UnclearError
        return self.libraries.connected

    def _on_dict(self, owner: dict[Any, Any], method: str, args: list[Any], named: Scope) -> Any:
        """Applies a method to a dict, as the base class does, and also `from_object` and `from_mapping` to a
        config.
        """
        if isinstance(owner, _FlaskConfig) and method == "from_object" and args:
            source = self._object_named(args[0]) if isinstance(args[0], str) else args[0]
            if isinstance(source, Namespace) and not source.reads_environment:
                settings = {key: value for key, value in source.names.items() if key.isupper()}
                return super()._on_dict(owner, "update", [settings], {})
        is_update = isinstance(owner, _FlaskConfig) and method == "from_mapping"
        return super()._on_dict(owner, "update" if is_update else method, args, named)

    def _object_named(self, dotted: str) -> object:
        """Returns the module or the class that a text such as `config.Development` names for
        `from_object`.
        """
        if module := self._imported(dotted, self._folders):
            return module
        parent, _, name = dotted.replace(":", ".").rpartition(".")
        module = self._imported(parent, self._folders) if parent else None
        return module.names.get(name) if module else UNCLEAR


def _configs_among(values: list[Any]) -> list[_FlaskConfig]:
    """Returns the config of each Flask application among the values."""
    configs = [value.names.get("config") for value in values if isinstance(value, Namespace)]
    return [config for config in configs if isinstance(config, _FlaskConfig)]


def find(surroundings: Surroundings, arguments: Arguments) -> list[FoundDatabase]:
    """Returns the server's database that `flask db` or `flask shell` uses, or raises `UnclearError`."""
    is_stock = re.search(r"extensions\[.migrate.\]", surroundings.text("migrations/env.py") or "")
    if not is_stock and arguments.operands[:1] != ["shell"]:
        raise UnclearError
    if arguments.has("-e", "--env-file", "-d", "--directory", "-x", "--x-arg"):
        raise UnclearError
    if surroundings.get("FLASK_SKIP_DOTENV") or surroundings.text("__init__.py") is not None:
        raise UnclearError
    _load_env_files(surroundings)
    usual = "wsgi" if surroundings.text("wsgi.py") is not None else "app"
    given = known(arguments.value("-A", "--app") or surroundings.get("FLASK_APP") or usual)
    application = re.fullmatch(r"([\w.]+?)(?:\.py)?(?::(\w+)(?:\(\))?)?", given)
    if application is None:
        raise UnclearError
    reader = _FlaskReader(surroundings, [surroundings.folder], ["flask", *surroundings.call.args])
    urls = reader.databases_of_application(application[1], application[2] or "")
    found = [at_url(surroundings, url) for url in urls]
    # The path of an SQLite file starts from the instance folder, which is not worked out.
    if len(found) != 1 or not isinstance(found[0], OnServer):
        raise UnclearError
    return found


def _load_env_files(surroundings: Surroundings) -> None:
    """Loads the nearest `.env` and `.flaskenv`, as Flask does.

    Flask needs python-dotenv for that, so this raises `UnclearError` if there is such a file and the project
    does not list the library.
    """
    lists = ("requirements.txt", "pyproject.toml", "Pipfile", "uv.lock", "poetry.lock")
    for name in (".env", ".flaskenv"):
        paths = [posixpath.join(folder, name) for folder in surroundings.folders_upward()]
        if any(map(surroundings.load, paths)) and not any(
            "dotenv" in (surroundings.text(each) or "") for each in lists
        ):
            raise UnclearError
