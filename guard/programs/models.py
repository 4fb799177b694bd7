"""Finds the model of a program."""

from __future__ import annotations

import marshal
import os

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
    return _unpacked.get(name) or _unpack(name)


def _unpack(name: str) -> Model | None:
    if not _packed:
        _packed.update(catalog().load())
    # python3.12 and gcc-13 are python and gcc.
    packed = _packed.get(name) or _packed.get(name.rstrip("0123456789.").removesuffix("-"))
    if isinstance(packed, str):
        packed = _packed[packed]
    if not isinstance(packed, bytes):
        return None
    model = _unpacked[name] = marshal.loads(packed)
    return model  # type: ignore[no-any-return]
