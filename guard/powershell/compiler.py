"""Turns cmdlets.toml and dotnet.toml into the form that the interpreter reads."""

from __future__ import annotations

import marshal
import tomllib
from typing import Any

from guard.powershell.models import parameters_by_spelling

Entry = dict[str, Any]


def compile_models(cmdlets_path: str, dotnet_path: str) -> dict[str, bytes]:
    """Reads both files, and returns each model, marshalled, under each of its names in small letters."""
    with open(cmdlets_path, "rb") as cmdlets_file, open(dotnet_path, "rb") as dotnet_file:
        cmdlets, members = tomllib.load(cmdlets_file), tomllib.load(dotnet_file)
    models: dict[str, Entry] = {}
    for name, entry in cmdlets.items():
        merged = cmdlets.get(entry.get("like"), {}) | {"aliases": "", "programs": "", "names": ""} | entry
        for own_name in (name, *merged["names"].split()):
            models[own_name] = _cmdlet(own_name, merged)
        models |= dict.fromkeys(merged["aliases"].split(), models[name])
        models |= dict.fromkeys(merged["programs"].split(), models[name] | {"also_a_program": True})
    for names, entry in members.items():
        models |= dict.fromkeys(names.split(), entry | {"roles": entry.get("roles", "").split()})
    return {name.lower(): marshal.dumps(model, 4) for name, model in models.items()}


def _cmdlet(name: str, entry: Entry) -> Entry:
    """Returns the model for one entry of cmdlets.toml, with its lists split and its parameters lowered."""
    model = {
        key: value for key, value in entry.items() if key not in ("like", "aliases", "programs", "names")
    }
    model["name"] = name
    model["parameters"] = parameters_by_spelling(
        entry.get("parameters", "").lower(), entry.get("switches", "").lower()
    )
    model.pop("switches", None)
    model["positions"] = entry.get("positions", "").lower().split()
    model["pipeline"] = entry.get("pipeline", "").lower()
    model["roles"] = {parameter.lower(): role for parameter, role in entry.get("roles", {}).items()}
    return model
