"""Finds the database of the migration tools that have no settings but a URL."""

from __future__ import annotations

import re

from guard.databases.clients import at_url
from guard.databases.found import FoundDatabase, OnServer, UnclearError
from guard.databases.surroundings import Surroundings, known
from guard.databases.urls import fields_of_url, from_fields
from guard.programs.options import Arguments

# Each of these loads `.env`, and takes DATABASE_URL unless an option has a URL.
_WITH_ENV_FILE = ("dbmate", "diesel", "sqlx")
_CHOOSING_OPTIONS = ("-e", "--env", "--env-file", "-u", "-D", "--no-dotenv", "--config", "--driver")


def find(surroundings: Surroundings, arguments: Arguments) -> list[FoundDatabase]:
    """Returns the database that the tool's URL option names, or else DATABASE_URL for a tool that reads it.

    Any doubt raises `UnclearError`.
    """
    tool = surroundings.call.name.split()[0]
    url = known(arguments.value("--url", "--database-url", "-database") or "")
    if not url:
        # Their loaders differ on which of two lines counts.
        is_set_twice = (
            len(re.findall(r"(?m)^\s*(?:export\s+)?DATABASE_URL\b", surroundings.text(".env") or "")) > 1
        )
        is_renamed = tool == "sqlx" and "database-url-var" in (surroundings.text("sqlx.toml") or "")
        if tool not in _WITH_ENV_FILE or arguments.has(*_CHOOSING_OPTIONS) or is_set_twice or is_renamed:
            raise UnclearError
        surroundings.load(".env")
        url = surroundings.get("DATABASE_URL") or ""
    found = at_url(surroundings, url)
    if isinstance(found, OnServer):
        # Most have a driver of their own, which need not fill in a URL's gaps as libpq does.
        spelled = from_fields(*fields_of_url(url)).address
        if spelled._replace(user="") != found.address._replace(user=""):
            raise UnclearError
    return [found]
