"""Finds things by name: a function, so that a check imports only the modules that it uses, or a value in
nested tables.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def function_in(package: str, name: str) -> Callable[..., Any]:
    """Imports and returns the function that `name`, written as `module.function`, stands for in a package."""
    module, _, function = name.rpartition(".")
    found: Callable[..., Any] = getattr(__import__(f"{package}.{module}", fromlist=[function]), function)
    return found


def value_at(table: object, *keys: str) -> object:
    """Returns the value below these keys of nested dicts, or None where the data has another shape."""
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table


def on_demand(package: str, name: str) -> Callable[..., Any]:
    """Returns a stand-in for a package's `module.function`, which imports that module only when it
    is called.
    """
    return lambda *arguments: function_in(package, name)(*arguments)
