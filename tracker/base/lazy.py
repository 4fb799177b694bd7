"""Lets a package offer names from its modules, and import each module only when one of them is used."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def lazy_names(package: str, homes: dict[str, str]) -> Callable[[str], object]:
    """Returns a `__getattr__` for a package, which imports a module only when one of its names is used.

    `homes` maps each module to its names, with spaces between them.
    """

    def find(name: str) -> object:
        """Imports the module of the package that has this name, and returns what the name stands for."""
        for module, names in homes.items():
            if name in names.split():
                return getattr(__import__(f"{package}.{module}", fromlist=[name]), name)
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return find
