"""Turns entries as people write them into the form that the option parser reads."""

from __future__ import annotations

import marshal
from typing import Any

from grammar.errors import RingfenceError
from guard.programs.options import ATTACHED, FLAG, VALUE

Entry = dict[str, Any]

_HANDED_DOWN = ("syntax", "remote")
_DECLARATIONS = ("names", "like", "values", "attached", "flags", "options", "when", "commands")
# With none of these, and no option that has a role, a program only reads.
_ACTS = ("environment", "changes", "system", "history", "protected", "opaque", "detaches", "commands")


def compile_catalog(paths: list[str]) -> dict[str, bytes | str]:
    """For each name, its model as bytes, to be unpacked when needed, or the name that has its model."""
    import tomllib

    from guard.programs.schema import faults

    entries: dict[str, Entry] = {}
    catalog: dict[str, bytes | str] = {}
    for path in paths:
        with open(path, "rb") as file:
            for name, entry in tomllib.load(file).items():
                problems = faults(name, entry, internal=True)
                names = [name, *entry.get("names", "").split()]
                problems += [f"{other}: has two models" for other in names if other in catalog]
                if problems:
                    raise RingfenceError(f"{path}: {problems[0]}")
                entries[name] = entry
                catalog |= dict.fromkeys(names, name)
    for name, entry in entries.items():
        catalog[name] = marshal.dumps(compile_entry(entry, entries), 4)
    return catalog


def compile_entry(entry: Entry, others: dict[str, Entry], parent: Entry | None = None) -> Entry:
    entry = _with_base(entry, others)
    parent = parent or {}
    model = {key: parent[key] for key in _HANDED_DOWN if key in parent} | _settings(entry)
    kinds = model["kinds"] = dict(parent.get("kinds", {}))
    model["roles"] = parent.get("roles", {}) | _roles(entry)
    overlays = [(names.split(), overlay) for names, overlay in entry.get("when", {}).items()]
    for names, overlay in overlays:
        for name in names:
            kinds.setdefault(name.partition("=")[0], VALUE if "=" in name else FLAG)
        kinds |= dict.fromkeys(_roles(overlay), VALUE)
    kinds |= dict.fromkeys(_roles(entry), VALUE)
    for key, kind in (("values", VALUE), ("attached", ATTACHED), ("flags", FLAG)):
        for name in entry.get(key, "").split():
            kinds[name] = kind
            if name not in _roles(entry):
                model["roles"].pop(name, None)
    model["when"] = [(names, _settings(overlay) | {"roles": _roles(overlay)}) for names, overlay in overlays]
    if "commands" in entry:
        model["commands"] = {}
        for names, command in entry["commands"].items():
            model["commands"] |= dict.fromkeys(names.split(), compile_entry(command, others, model))
    model["only_reads"] = all(map(_only_reads, [model, *(overlay for _, overlay in model["when"])]))
    return model


def _with_base(entry: Entry, others: dict[str, Entry]) -> Entry:
    if "like" not in entry:
        return entry
    base = _with_base(others[entry["like"]], others)
    merged = base | entry
    for key in ("values", "attached", "flags"):
        merged[key] = f"{base.get(key, '')} {entry.get(key, '')}"
    for key in ("options", "when", "commands"):
        if key in merged:
            merged[key] = base.get(key, {}) | entry.get(key, {})
    return merged


def _settings(entry: Entry) -> Entry:
    settings = {key: value for key, value in entry.items() if key not in _DECLARATIONS}
    for key in ("operands", "changes"):
        if key in settings:
            settings[key] = settings[key].split()
    return settings


def _roles(entry: Entry) -> dict[str, str]:
    return {name: role for names, role in entry.get("options", {}).items() for name in names.split()}


def _only_reads(model: Entry) -> bool:
    roles = [*model["roles"].values(), *model.get("operands", ())]
    harmless = all(role.removesuffix("...") in ("read", "text", "chdir") for role in roles)
    harmless = harmless and model.get("handler", "outputs.").startswith("outputs.")
    return harmless and not any(model.get(key) for key in _ACTS)
