"""Reads a framework's settings as text, to find its database. Each framework has a module with a `find`."""

from __future__ import annotations

from guard.lookup import function_in
from guard.programs.options import Arguments

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from guard.databases.connections import Finder
    from guard.databases.found import FoundDatabase
    from guard.databases.surroundings import Surroundings

FRAMEWORKS = ("django", "rails", "prisma", "drizzle", "laravel", "alembic", "flask", "knex")
_ENVIRONMENT_VARIABLES = {"rails": "RAILS_ENV", "laravel": "APP_ENV", "knex": "NODE_ENV"}


def finder_for(framework: str, environment: str = "", variables: Mapping[str, str] | None = None) -> Finder:
    """Returns a function that finds a framework's database in the working folder.

    `environment` is one such as Rails's `test`, and `variables` override all others.
    """

    def find(surroundings: Surroundings) -> list[FoundDatabase]:
        surroundings.forced.update(variables or {})
        if environment and framework in _ENVIRONMENT_VARIABLES:
            surroundings.forced[_ENVIRONMENT_VARIABLES[framework]] = environment
        found: list[FoundDatabase] = function_in(__name__, f"{framework}.find")(surroundings, Arguments())
        return found

    return find
