"""Turns entries as people write them into the form that the option parser reads."""

from __future__ import annotations

import marshal
import zlib
from typing import Any

from grammar.errors import RingfenceError
from guard.programs.options import ATTACHED, FLAG, MORE_OPTIONS, VALUE

Entry = dict[str, Any]
Overlays = list[tuple[list[str], Entry]]

# A subcommand inherits these keys from its parent.
_HANDED_DOWN = (
    "carries",
    "syntax",
    "remote",
    "strict",
    "all_opaque",
    "advice",
    "target",
    "server",
    "recipient",
    "selects",
    "connects",
    "stage",
    "trial_stages",
    "verb_last",
    "traits",
)
_DECLARATIONS = ("names", "like", "values", "attached", "flags", "options", "variables", "when", "commands")
_COMPUTED = ("input", "written", "operand", "last", "group", "public", "unknown", "npm")
# With none of these, and no option that has a role, a program only reads.
_ACTS = (
    "environment",
    "changes",
    "system",
    "history",
    "protected",
    "opaque",
    "detaches",
    "commands",
    "destroys",
    "irreversible",
    "language",
    "outward",
    "sends",
)


def compile_catalog(paths: list[str]) -> dict[str, bytes | str]:
    """Checks and compiles the catalog's TOML files, and returns a table by the names of programs.

    A value is the program's model, compressed so that each start reads little, or else the name under which
    that model is.
    """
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
        if " " in name and not name.startswith("cmd "):
            # Such an entry is no program, and is only there for others to be `like`.
            del catalog[name]
            continue
        model = compile_entry(entry, entries, {"strict": True})
        # No option can make a program write that cannot write at all.
        model["strict"] = _with_base(entry, entries).get("strict", not model["only_reads"])
        catalog[name] = zlib.compress(marshal.dumps(_shared(model, {}), 4))
    return catalog


def compile_entry(entry: Entry, others: dict[str, Entry], parent: Entry | None = None) -> Entry:
    """Returns the model for one entry, with those of its subcommands.

    `others` are the entries that it may be `like`. `parent` is the model that a subcommand inherits from.
    """
    entry = _with_base(entry, others)
    parent = parent or {}
    model = {key: parent[key] for key in _HANDED_DOWN if key in parent} | _settings(entry)
    if model.get("always_opaque"):
        model["all_opaque"] = True
    if model.get("all_opaque"):
        model["opaque"] = True
    kinds = model["kinds"] = dict(parent.get("kinds", {}))
    model["roles"] = parent.get("roles", {}) | _roles(entry)
    model["when"] = _overlays(entry, others)
    overlays = _flattened(model["when"])
    if computed := [name for names, _ in overlays for name in names if _is_computed(name)]:
        model["computed_conditions"] = computed
    for names, overlay in overlays:
        for name in names:
            kinds.setdefault(name.partition("=")[0], VALUE if "=" in name or name[0] == "$" else FLAG)
        kinds |= dict.fromkeys([*overlay["roles"], *_passing_options(overlay)], VALUE)
    kinds |= dict.fromkeys([*_roles(entry), *_passing_options(entry)], VALUE)
    for key, kind in (("values", VALUE), ("attached", ATTACHED), ("flags", FLAG)):
        for name in entry.get(key, "").split():
            kinds[name] = kind
            if name not in _roles(entry):
                model["roles"].pop(name, None)
    variables = parent.get("variables", {}) | entry.get("variables", {})
    model["variables"] = _variables(variables, model)
    if "commands" in entry:
        model["commands"] = {}
        for names, command in entry["commands"].items():
            compiled = compile_entry(command, others, model | {"variables": variables})
            model["commands"] |= dict.fromkeys(names.split(), compiled)
        if patterns := [name for name in model["commands"] if "*" in name and name != "*"]:
            model["patterns"] = patterns
    model["only_reads"] = all(map(_only_reads, [model, *(overlay for _, overlay in overlays)]))
    return model


def _overlays(entry: Entry, others: dict[str, Entry]) -> Overlays:
    """Compiles an entry's `when` into pairs: some conditions, and the keys that apply if any of them
    holds.
    """
    overlays = []
    for names, declared in entry.get("when", {}).items():
        overlay = _with_base(declared, others)
        compiled = _settings(overlay) | {"roles": _roles(overlay), "when": _overlays(overlay, others)}
        overlays.append((names.split(), compiled))
    return overlays


def _is_computed(condition: str) -> bool:
    """Tells whether a condition of `when` takes more than a look at which options are given."""
    return condition.partition("=")[0] in _COMPUTED or "*" in condition


def _flattened(overlays: Overlays) -> Overlays:
    """Returns the overlays in one list, each followed by those that are nested in it."""
    return [item for pair in overlays for item in (pair, *_flattened(pair[1]["when"]))]


def _variables(declared: dict[str, str], model: Entry) -> dict[str, str]:
    """Returns the option that each environment variable stands for.

    A variable whose option would change nothing in the model is left out.
    """
    relevant = dict.fromkeys([MORE_OPTIONS, *model["roles"]])
    for names, overlay in _flattened(model["when"]):
        relevant |= dict.fromkeys([*(name.partition("=")[0] for name in names), *overlay["roles"]])
    relevant |= dict.fromkeys(source for source in model.get("stage", "").split() if source[0] == "-")
    option_of = {}
    for patterns, meaning in declared.items():
        for pattern in patterns.split():
            for option in relevant:
                if option == meaning:
                    option_of[pattern] = option
                elif meaning == "--*" and option.startswith("--"):
                    name = option[2:].replace("-", "_")
                    option_of[pattern.replace("*", name.upper() if pattern.isupper() else name)] = option
    # A variable that the model names as `$NAME` is treated as an option of that name.
    option_of |= {name[1:]: name for name in model["kinds"] if name.startswith("$")}
    return {name: option for name, option in option_of.items() if option in relevant}


def _shared(value: Any, seen: dict[object, Any]) -> Any:
    """Returns a copy of a value in which equal parts are one object, which `marshal` stores and loads
    once.
    """
    if isinstance(value, str):
        return seen.setdefault(value, value)
    # The parts have been shared by then, so their identities tell whether two containers are equal.
    identity: object
    if isinstance(value, dict):
        value = {_shared(key, seen): _shared(item, seen) for key, item in value.items()}
        identity = (*map(id, value), *map(id, value.values()))
    elif isinstance(value, list | tuple):
        value = type(value)(_shared(item, seen) for item in value)
        identity = tuple(map(id, value))
    else:
        identity = repr(value)
    return seen.setdefault((type(value), identity), value)


def _with_base(entry: Entry, others: dict[str, Entry]) -> Entry:
    """Returns the entry merged on top of those that its key `like` names. Of several, a later one wins."""
    if "like" not in entry:
        return entry
    base: Entry = {}
    for name in entry["like"].split(", "):
        base = _merged(base, _with_base(others[name], others))
    return _merged(base, entry)


def _merged(base: Entry, entry: Entry) -> Entry:
    """Returns an entry on top of its base. Their options and tables add up, and other keys are replaced."""
    merged = base | entry
    for key in ("values", "attached", "flags"):
        merged[key] = f"{base.get(key, '')} {entry.get(key, '')}"
    for key in ("options", "variables", "when", "commands"):
        if key in merged:
            merged[key] = base.get(key, {}) | entry.get(key, {})
    return merged


def _settings(entry: Entry) -> Entry:
    """Returns the keys of an entry that go straight into its model, with lists of words split up."""
    settings = {key: value for key, value in entry.items() if key not in _DECLARATIONS}
    for key in ("operands", "changes"):
        if key in settings:
            settings[key] = settings[key].split()
    if settings.get("publishes"):
        settings.setdefault("outward", "service")
    if "traits" in settings:
        settings["traits"] = frozenset(settings["traits"].split())
    return settings


def _roles(entry: Entry) -> dict[str, str]:
    """Returns the role of each option of an entry, where one key may name several spellings."""
    return {name: role for names, role in entry.get("options", {}).items() for name in names.split()}


def _passing_options(entry: Entry) -> list[str]:
    """Returns the options whose values `sends` and `carries` take. Those of `picks` need have no value."""
    fields = entry.get("sends", {}) | entry.get("carries", {})
    sources = " ".join(text for field, text in fields.items() if field != "picks").split()
    return [source for source in sources if source.startswith("-") and not source.endswith("...")]


def _only_reads(model: Entry) -> bool:
    """Tells whether a model, or one overlay of it, declares nothing but reading and printing."""
    roles = [*model["roles"].values(), *model.get("operands", ())]
    harmless = all(role.removesuffix("...") in ("read", "text", "chdir") for role in roles)
    harmless = harmless and model.get("handler", "outputs.").startswith(("outputs.", "listings."))
    return harmless and not any(model.get(key) for key in _ACTS)
