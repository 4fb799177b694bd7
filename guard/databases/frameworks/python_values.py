"""Defines the values that Python settings are read into.

Texts, numbers, lists and dicts stand for themselves.
"""

from __future__ import annotations

import ast
from typing import Any, NamedTuple

from guard.databases.found import UNCLEAR, UnclearError

Scope = dict[str, Any]


class Path(str):
    """This text stands for a `pathlib.Path` in the settings."""


class Outside(NamedTuple):
    """This stands for something of a library or of Python itself, by its dotted name."""

    name: str


class ProjectFunction(NamedTuple):
    """This is a function of the project, with the names that its body sees."""

    node: ast.FunctionDef | ast.AsyncFunctionDef
    scope: Scope


class Namespace(NamedTuple):
    """This is a module, a class or an instance of the project.

    The fields of one that `reads_environment` are pydantic's.
    """

    names: Scope
    reads_environment: bool = False


class SqlAlchemyEngine(NamedTuple):
    """This stands for an engine of SQLAlchemy, by the URL that it was made with."""

    url: object


def plain(value: Any) -> Any:
    """Returns the value if it is ordinary data that may be computed with.

    UNCLEAR and any other stand-in raise `UnclearError`.
    """
    if value is not None and type(value) not in (str, Path, int, bool, list, dict):
        raise UnclearError
    if isinstance(value, list):
        return [plain(item) for item in value]
    return value


def forget(value: object) -> None:
    """Marks all that is in a dict as not known, since code that is not followed may have changed it."""
    if isinstance(value, dict):
        inner = list(value.values())
        value.update(dict.fromkeys([*value, UNCLEAR], UNCLEAR))
        for each in inner:
            forget(each)
