"""Lists the databases that a project's own files name."""

from __future__ import annotations

import re
from functools import partial

from grammar.node import Token
from grammar.source import Source
from guard.analysis.call import ProgramCall
from guard.analysis.changes import Analysis
from guard.analysis.origins import Origin
from guard.analysis.site import Site
from guard.analysis.state import FOLDER
from guard.assignments import variables_in
from guard.checking import RUNNERS
from guard.databases.clients import at_url
from guard.databases.connections import look_up
from guard.databases.emptying import settings_near
from guard.databases.found import FoundDatabase, OnServer
from guard.databases.frameworks import FRAMEWORKS, finder_for
from guard.databases.services import found_in_any_service
from guard.databases.suites.runs import URL
from guard.databases.surroundings import Surroundings
from guard.databases.urls import address_of
from guard.databases.uses import Address

_APP_FOLDERS = (".", "backend", "server", "api", "app", "src")
_MODULE = r"\.(?:py|[cm]?[jt]s|rb|php)$"
_MAX_MODULES = 500
_ENV_FILES = (".env", ".env.local", ".env.development", ".env.development.local", ".env.test")


def databases_of(root: str) -> list[tuple[Address, str]]:
    """Returns each database on a server that the settings or an env file name, with its password."""
    site = Site(root, None, None)
    origin = Origin(Token((Source(""), 0, 0), ""))
    call = ProgramCall(Analysis(site, RUNNERS, "lark", {}, 0), origin, site.first_state())
    found = []
    for folder in _APP_FOLDERS:
        if (
            site.disk is not None
            and site.disk.look(site.paths.normalise(f"{site.root}/{folder}"))[0] is FOLDER
        ):
            there = ProgramCall(call.analysis, origin, call.state)
            there.enter(folder)
            for find in (*map(finder_for, FRAMEWORKS), _in_env_files):
                found += look_up(there, find)
    found += look_up(call, partial(found_in_any_service, list(map(finder_for, FRAMEWORKS))))
    servers = [each for each in found if isinstance(each, OnServer) and each.address.name]
    return list(dict.fromkeys((each.address, each.password) for each in servers))


def databases_in_code(root: str) -> list[tuple[Address, str]]:
    """Returns the address and password of each database URL in the project's settings and source files, in
    use or not.
    """
    site = Site(root, None, None)
    if site.disk is None:
        return []
    modules = [path for path in site.disk.files_below(site.root) if re.search(_MODULE, path)]
    texts = list(settings_near(site.root, site.disk).values())
    texts += [site.disk.text_of(path) or "" for path in modules[:_MAX_MODULES]]
    urls = [url for text in texts if "://" in text for url in re.findall(URL, text)]
    return list(filter(None, map(address_of, urls)))


def _in_env_files(surroundings: Surroundings) -> list[FoundDatabase]:
    """Returns the databases whose URLs are in DATABASE_URL, or in any variable of the usual env files."""
    urls = [surroundings.login("DATABASE_URL")]
    for path in _ENV_FILES:
        loaded = surroundings.fork()
        loaded.load(path, overrides=True)
        urls += map(loaded.login, variables_in(surroundings.text(path) or ""))
    return [at_url(surroundings, url) for url in urls if address_of(url)]
