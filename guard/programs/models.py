"""Finds the model of a program."""

from __future__ import annotations

import marshal
import os
from zlib import decompress

from grammar.cache import Built

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeAlias

    from guard.analysis.changes import Analysis

    Model: TypeAlias = dict[str, Any]

_packed: dict[str, bytes | str] = {}
_unpacked: dict[str, Model] = {}


def catalog() -> Built:
    here = os.path.dirname(__file__)
    folder = os.path.join(here, "catalog")
    paths = [os.path.join(folder, name) for name in sorted(os.listdir(folder)) if name.endswith(".toml")]

    def build() -> object:
        from guard.programs.compiler import compile_catalog

        return compile_catalog(paths)

    return Built("programs", [*paths, os.path.join(here, "compiler.py")], build)


def model_of(analysis: Analysis, name: str) -> Model | None:
    """The user's model if there is one, or else the catalog's."""
    if name in analysis.programs:
        from guard.programs.compiler import compile_entry

        if ("model", name) not in analysis.memo:
            analysis.memo["model", name] = compile_entry(dict(analysis.programs[name]), {})
        own: Model = analysis.memo["model", name]
        return own
    return _unpacked.get(name) or catalog_model(name)


def catalog_model(name: str) -> Model | None:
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
    return base and (base if base.get("versioned") else base | {"opaque": True, "only_reads": False})
