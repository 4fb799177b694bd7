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
    here = os.path.dirname(__file__)
    sources = [os.path.join(here, name) for name in ("cmdlets.toml", "dotnet.toml", "compiler.py")]

    def build() -> object:
        from guard.powershell.compiler import compile_models

        return compile_models(sources[0], sources[1])

    return Built("powershell", sources, build)


def cmdlet_model(name: str) -> Model | None:
    """`name` is a cmdlet's or an alias's, in small letters."""
    return None if name.startswith(".") or "::" in name else dotnet_model(name)


def dotnet_model(name: str) -> Model | None:
    if not _packed:
        _packed.update(catalog().load())
    model: Model | None = marshal.loads(_packed[name]) if name in _packed else None
    return model
