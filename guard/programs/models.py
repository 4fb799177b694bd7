"""Finds the model of a program."""

from __future__ import annotations

import marshal
import os
from zlib import decompress

from grammar.cache import Built

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from guard.analysis.changes import Analysis

# A model is a compiled entry of the catalog or of the settings. docs/programs.md explains its keys.
Model = dict[str, "Any"]

_packed: dict[str, bytes | str] = {}
_unpacked: dict[str, Model] = {}


def catalog() -> Built:
    """Returns the cached build of the catalog, which is compiled again when one of its files changes."""
    here = os.path.dirname(__file__)
    folder = os.path.join(here, "catalog")
    paths = [os.path.join(folder, name) for name in sorted(os.listdir(folder)) if name.endswith(".toml")]

    def build() -> object:
        from guard.programs.compiler import compile_catalog

        return compile_catalog(paths)

    return Built("programs", [*paths, os.path.join(here, "compiler.py")], build)


def model_of(analysis: Analysis, name: str) -> Model | None:
    """Returns the model of a program: the user's if there is one, or else the catalog's, or else None."""
    if name in analysis.programs:
        from guard.programs.compiler import compile_entry

        if ("model", name) not in analysis.memo:
            analysis.memo["model", name] = compile_entry(dict(analysis.programs[name]), {})
        users_model: Model = analysis.memo["model", name]
        return users_model
    return _unpacked.get(name) or catalog_model(name)


def catalog_model(name: str) -> Model | None:
    """Returns the catalog's model of a program, or None if it has none.

    A name with a version gets the model of the plain name, made opaque unless that is `versioned`.
    """
    if not _packed:
        _packed.update(catalog().load())
    packed = _packed.get(name)
    if isinstance(packed, str):
        packed = _packed[packed]
    if isinstance(packed, bytes):
        model: Model = marshal.loads(decompress(packed))
        return _unpacked.setdefault(name, model)
    # python3.12, gcc-13 and prettier@3 are versions of a program. test1 is no version of test.
    plain = name.partition("@")[0].rstrip("0123456789.").removesuffix("-")
    base = catalog_model(plain) if plain != name else None
    if not base or base.get("versioned"):
        return base
    return base | {"opaque": True, "only_reads": False}
