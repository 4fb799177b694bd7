"""Finds Django's database. manage.py names a module of settings, and `DATABASES` there has a database for
each alias.
"""

from __future__ import annotations

import posixpath

from guard.databases.clients import at_url, from_settings, in_file
from guard.databases.found import SQLITE, UNCLEAR, FoundDatabase, UnclearError, engine_named, text_of
from guard.databases.frameworks.python_libraries import URL
from guard.databases.frameworks.python_settings import SettingsReader
from guard.databases.frameworks.python_values import Outside
from guard.databases.surroundings import Surroundings, known
from guard.programs.options import Arguments

_STATEMENT_OPTIONS = ("-c", "--command", "-e", "--execute", "-f", "--file")
_CHOOSING_KEYS = ("ENGINE", "NAME", "HOST", "PORT")
# The driver gets these after the keys above, so they choose another place.
_CHOOSING_OPTIONS = "service host hostaddr port dbname database db unix_socket read_default_file".split()


def find(surroundings: Surroundings, arguments: Arguments) -> list[FoundDatabase]:
    """Returns the databases that a Django management command may write to, or raises `UnclearError`."""
    call = surroundings.call
    passed_on = call.args[call.args.index("--") + 1 :] if "--" in call.args else []
    if any(word not in _STATEMENT_OPTIONS for word in passed_on[::2]):
        # The client of `dbshell` gets these words, and may be sent elsewhere by them.
        raise UnclearError
    typed = [word for word in call.origin.texts if word.replace("\\", "/").rpartition("/")[2] == "manage.py"]
    script = surroundings.path(typed[0] if typed else "manage.py")
    folders = [*map(surroundings.path, arguments.values("--pythonpath")), posixpath.dirname(script)]
    reader = SettingsReader(surroundings, folders, [call.name, *call.args])
    if not call.name.startswith("django") and surroundings.text(script) is not None:
        reader.read_file(script)
    module = known(arguments.value("--settings") or "") or reader.libraries.variable("DJANGO_SETTINGS_MODULE")
    if not module or surroundings.get("DJANGO_CONFIGURATION"):
        raise UnclearError
    settings = reader.read_module(module)
    databases = settings.get("DATABASES")
    if not isinstance(databases, dict) or arguments.has("-R", "--router", "-D", "--dbname"):
        raise UnclearError
    aliases = [known(arguments.value("--database") or "default")]
    if settings.get("DATABASE_ROUTERS") and "migrate" not in arguments.operands:
        # A router may send a model's rows to any of them.
        aliases = list(databases)
    return [_database(surroundings, databases.get(alias)) for alias in aliases]


def _database(surroundings: Surroundings, settings: object) -> FoundDatabase:
    """Returns the database for one alias's entry in Django's `DATABASES`, or raises `UnclearError`."""
    if not isinstance(settings, dict) or UNCLEAR in settings:
        raise UnclearError
    options = settings.get("OPTIONS", {})
    if not isinstance(options, dict) or any(key in options for key in _CHOOSING_OPTIONS):
        raise UnclearError
    if URL in settings:
        if any(settings[key] != Outside(URL) for key in _CHOOSING_KEYS[1:]):
            raise UnclearError
        return at_url(surroundings, settings[URL])
    engine = engine_named(text_of(settings.get("ENGINE")).rpartition(".")[2].removesuffix("_psycopg2"))
    if engine == SQLITE:
        return in_file(surroundings, settings.get("NAME"))
    parts = {key.lower(): settings.get(key) for key in ("HOST", "PORT", "NAME", "USER", "PASSWORD")}
    return from_settings(surroundings, engine, **parts)
