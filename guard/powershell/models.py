"""Finds the models of cmdlets and of .NET's members."""

from __future__ import annotations

import marshal
import os

from grammar.cache import Built

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.programs.models import Model

_packed: dict[str, bytes] = {}


def catalog() -> Built:
    """Returns the cached build of cmdlets.toml and dotnet.toml, which is made again when they change."""
    here = os.path.dirname(__file__)
    names = ("cmdlets.toml", "dotnet.toml", "compiler.py", "models.py")
    sources = [os.path.join(here, name) for name in names]

    def build() -> object:
        from guard.powershell.compiler import compile_models

        return compile_models(sources[0], sources[1])

    return Built("powershell", sources, build)


def cmdlet_model(name: str) -> Model | None:
    """Returns the model of a cmdlet or an alias, whose name is in small letters, or None if there is none."""
    return None if name.startswith(".") or "::" in name else dotnet_model(name)


def dotnet_model(name: str) -> Model | None:
    """Returns a fresh copy of the model named `type::member` or `.member`, or None if there is none."""
    if not _packed:
        _packed.update(catalog().load())
    model: Model | None = marshal.loads(_packed[name]) if name in _packed else None
    return model


def parameters_by_spelling(with_values: str, switches: str) -> dict[str, tuple[str, bool]]:
    """Maps each spelling of a parameter to its name, and to whether it is a switch.

    Both texts list parameters with blanks between them, each as `name|alias|alias`.
    """
    parameters = {}
    for listed, is_switch in ((with_values, False), (switches, True)):
        for entry in listed.split():
            spellings = entry.split("|")
            for spelling in spellings:
                parameters[spelling] = spellings[0], is_switch
    return parameters
