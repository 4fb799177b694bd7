"""Finds the databases that the setting `databases` lists."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial

from grammar.node import Token
from grammar.source import Source
from guard.analysis.call import ProgramCall
from guard.analysis.changes import Analysis
from guard.analysis.origins import Origin
from guard.analysis.site import Site
from guard.checking import RUNNERS
from guard.databases.clients import at_url
from guard.databases.connections import look_up
from guard.databases.found import FoundDatabase, OnServer
from guard.databases.surroundings import Surroundings
from guard.databases.uses import Address
from guard.settings.databases import variable_of

# Of two files that set one variable, the first wins. The environment comes before them all.
_ENV_FILES = (".env.development.local", ".env.local", ".env.development", ".env")


def listed_databases(entries: Iterable[str], root: str) -> list[tuple[Address, str]]:
    """Returns the address and password of each database that the entries of the setting `databases` name.

    An entry is a URL or a variable. A variable that has no database's URL names none.
    """
    site = Site(root, None, None)
    origin = Origin(Token((Source(""), 0, 0), ""))
    call = ProgramCall(Analysis(site, RUNNERS, "lark", {}, 0), origin, site.first_state())
    found = [each for entry in entries for each in look_up(call, partial(_named_by, entry))]
    return [
        (each.address, each.password) for each in found if isinstance(each, OnServer) and each.address.name
    ]


def _named_by(entry: str, surroundings: Surroundings) -> list[FoundDatabase]:
    """Returns the database for one entry of the setting `databases`: a URL, or a variable of the environment
    or the env files.
    """
    name = variable_of(entry)
    if name is None:
        return [at_url(surroundings, entry)]
    for path in _ENV_FILES:
        surroundings.load(path)
    return [at_url(surroundings, surroundings.get(name))]
