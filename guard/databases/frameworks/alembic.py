"""Finds Alembic's database. alembic.ini has a URL, and env.py makes an engine of that or of another."""

from __future__ import annotations

import configparser
import posixpath
import re
import tomllib

from guard.databases.clients import at_url
from guard.databases.found import FoundDatabase, UnclearError
from guard.databases.frameworks.python_settings import SettingsReader
from guard.databases.surroundings import Surroundings, known
from guard.programs.options import Arguments


def find(surroundings: Surroundings, arguments: Arguments) -> list[FoundDatabase]:
    """Returns the databases that Alembic's env.py connects to, or raises `UnclearError`."""
    if len(arguments.values("-c", "--config")) > 1:
        # One of the two is a pyproject.toml from elsewhere.
        raise UnclearError
    path, text = surroundings.first_file(
        arguments.value("-c", "--config") or surroundings.get("ALEMBIC_CONFIG") or "alembic.ini"
    )
    here = posixpath.dirname(path)
    parser = configparser.ConfigParser({"here": here.replace("%", "%%")})
    section = known(arguments.value("-n", "--name") or "alembic")
    try:
        parser.read_string(text)
        options = dict(parser.items(section))
    except configparser.Error:
        raise UnclearError from None
    scripts = options.get("script_location") or _location_in_pyproject(surroundings)
    prepended = options.get("prepend_sys_path", ".")
    if re.search(r"[\s,;:]", prepended.removeprefix(here)):
        # How a list is split depends on other options, and on the system.
        raise UnclearError
    reader = SettingsReader(
        surroundings,
        [surroundings.path(prepended), surroundings.folder, surroundings.path("src")],
        ["alembic", *surroundings.call.args],
    )
    reader.libraries.section = section
    reader.libraries.options.update(options)
    reader.read_file(surroundings.first_file(f"{scripts}/env.py")[0], "env_py")
    return list(dict.fromkeys(at_url(surroundings, url) for url in reader.libraries.connected))


def _location_in_pyproject(surroundings: Surroundings) -> str:
    """Returns the folder of Alembic's scripts that pyproject.toml names, or raises `UnclearError`."""

    try:
        location = tomllib.loads(surroundings.text("pyproject.toml") or "")["tool"]["alembic"][
            "script_location"
        ]
    except (tomllib.TOMLDecodeError, KeyError, TypeError):
        raise UnclearError from None
    return str(location).replace("%(here)s", surroundings.folder)
