"""Finds Prisma's database. The URL is in prisma.config.ts, or in the schema's datasource."""

from __future__ import annotations

import posixpath
import re

from guard.databases.clients import at_url
from guard.databases.found import FoundDatabase, UnclearError, text_of
from guard.databases.frameworks.expressions import table
from guard.databases.frameworks.javascript import EXTENSIONS, JavaScriptSettings, from_connection
from guard.databases.surroundings import Surroundings, known
from guard.databases.uses import POSTGRESQL
from guard.programs.options import Arguments

_SCHEMAS = ("prisma/schema.prisma", "schema.prisma", "prisma/schema/schema.prisma")
_SETTING = r'(?m)^\s*(url|directUrl)\s*=\s*(?:env\(\s*"(\w+)"\s*\)|"([^"]*)")'


def find(surroundings: Surroundings, arguments: Arguments) -> list[FoundDatabase]:
    """Returns the database that a Prisma command uses, or raises `UnclearError`."""
    if url := arguments.value("--url"):
        return [at_url(surroundings, known(url))]
    usual = [
        f"{stem}.{extension}" for stem in ("prisma.config", ".config/prisma") for extension in EXTENSIONS
    ]
    configs = [path for path in arguments.values("--config") or usual if surroundings.text(path) is not None]
    schema = arguments.value("--schema")
    if configs:
        # With such a file, Prisma loads no env file by itself.
        path, text = surroundings.first_file(configs[0])
        script = JavaScriptSettings(surroundings, path, text)
        settings, folder = script.exported(), posixpath.dirname(path)
        if "adapter" in settings:
            # The schema's URL is not used then.
            connections = script.places_after("new", "PrismaPg", "(")
            if len(connections) != 1:
                raise UnclearError
            return [from_connection(surroundings, POSTGRESQL, script.value_at(connections[0]))]
        if "datasource" in settings:
            source = table(settings["datasource"])
            return [at_url(surroundings, source.get("directUrl") or source.get("url"), folder)]
        if not schema and "schema" in settings:
            schema = surroundings.path(text_of(settings["schema"]), folder)
    elif not schema:
        declared = re.search(
            r'"prisma"\s*:\s*\{[^{}]*"schema"\s*:\s*"([^"]+)"', surroundings.text("package.json") or ""
        )
        schema = declared[1] if declared else None
    path, text = surroundings.first_file(*([schema, f"{schema}/schema.prisma"] if schema else _SCHEMAS))
    folder = posixpath.dirname(path)
    for env_file in () if configs else (".env", f"{folder}/.env", "prisma/.env"):
        surroundings.load(env_file)
    block = re.search(r"(?ms)^\s*datasource\s+\w+\s*\{(.*?)^\s*\}", text)
    if block is None:
        raise UnclearError
    urls = {key: surroundings.get(name) if name else url for key, name, url in re.findall(_SETTING, block[1])}
    # Migrations go round a pooler, and the client goes through it.
    is_migration = "directUrl" in urls and arguments.operands and "seed" not in arguments.operands
    return [at_url(surroundings, urls.get("directUrl" if is_migration else "url"), folder)]
