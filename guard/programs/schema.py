"""Checks the form of a program's model, in the catalog and in the `programs` setting.

docs/programs.md explains that form.
"""

from __future__ import annotations

from typing import Any

from guard import traits
from guard.programs.roles import ROLES

SYNTAXES = ("gnu", "exact", "words", "compiler", "slash")
LANGUAGES = (
    "sql",
    "mysql",
    "tsql",
    "redis",
    "mongo",
    "cypher",
    "python",
    "ruby",
    "php",
    "javascript",
    "elixir",
)
# Empty text takes back what an outer model or an earlier `when` says.
OUTWARD = ("push", "request", "database", "service", "system", "")
PRINTS = (
    "unknown",
    "nothing",
    "name",
    "names",
    "below",
    "paths",
    "lines",
    "input",
    "operands",
    "files",
    "matches",
    "listing",
    "full listing",
    "programs",
    "fetched",
    "set-up",
)
_TEXT = (
    "values",
    "attached",
    "flags",
    "operands",
    "default",
    "changes",
    "system",
    "history",
    "protected",
    "destroys",
    "irreversible",
    "advice",
    "target",
    "server",
    "spares",
    "selects",
    "supplies",
    "stage",
    "trial_stages",
    "traits",
    "subject",
    "publishes",
    "recipient",
    "envelope",
)
_SWITCHES = (
    "opaque",
    "inert",
    "remote",
    "elevates",
    "detaches",
    "options_first",
    "recursive",
    "follow",
    "exact_target",
    "backup",
    "whole_path",
    "versioned",
    "strict",
    "abbreviated",
    "any_depth",
    "leading",
    "verb_last",
    "all_opaque",
    "always_opaque",
    "script",
    "bounded",
    "ignores_dry_run",
    "spares_loopback",
)
_CHOICES = {"syntax": SYNTAXES, "prints": PRINTS, "language": LANGUAGES, "outward": OUTWARD}
_PASSING = tuple("file tree text field input exclude include only exclude_from filter picks".split())
_FIELDS = {
    "sends": (*_PASSING, "prose", "items", "copies", "commits", "new_remote"),
    "carries": (*_PASSING, "into"),
}
_NESTED = ("when", "commands")
# Only the catalog may name code, give a regular expression, or build on another entry.
_INTERNAL = ("names", "like", "handler", "cuts", "connects", "migrations")
_INTERNAL_SWITCHES = ("drops_database",)
_QUESTIONS = ("changes", "system", "history", "protected", "destroys", "irreversible", "publishes", "sends")


def can_ask(entry: dict[str, Any]) -> bool:
    """Tells whether a valid entry declares any change.

    One that does not could only make the guard quieter.
    """
    named = (*entry.get("options", {}).values(), *entry.get("environment", {}).values())
    roles = " ".join((entry.get("operands", ""), *named)).replace("...", "").split()
    return (
        any(map(entry.get, _QUESTIONS))
        or not {"text", "read"}.issuperset(roles)
        or any(can_ask(inner) for key in _NESTED for inner in entry.get(key, {}).values())
    )


def faults(name: str, entry: object, *, internal: bool = False) -> list[str]:
    """Returns a message for each thing that is wrong with a model's entry, starting with the key at fault.

    `internal` allows the keys that only the catalog may use.
    """
    if not isinstance(entry, dict):
        return [f"{name}: must be an object"]
    messages = []
    for key, value in entry.items():
        where = f"{name}.{key}"
        if key in _TEXT or (internal and key in _INTERNAL):
            messages += _text_faults(where, key, value)
        elif key in _SWITCHES or (internal and key in _INTERNAL_SWITCHES):
            if not isinstance(value, bool):
                messages.append(f"{where}: must be true or false")
        elif key in _CHOICES:
            if value not in _CHOICES[key]:
                choices = ", ".join(filter(None, _CHOICES[key]))
                messages.append(f"{where}: must be one of {choices}")
        elif key in _FIELDS:
            messages += _field_faults(where, value, _FIELDS[key])
        elif key not in (*_NESTED, "options", "environment", "variables"):
            messages.append(f"{where}: unknown key")
        elif not isinstance(value, dict):
            messages.append(f"{where}: must be an object")
        else:
            for names, item in value.items():
                if key in _NESTED:
                    messages += faults(f"{where}.{names}", item, internal=internal)
                elif key != "variables":
                    messages += _role_faults(f"{where}.{names}", item)
                elif not (isinstance(item, str) and item.startswith("-")):
                    messages.append(f"{where}.{names}: must be an option")
    return messages


def _text_faults(where: str, key: str, value: Any) -> list[str]:
    """Returns the messages for a key of a model that must be text, and whose words may be roles or traits."""
    if not isinstance(value, str):
        return [f"{where}: must be text"]
    if key == "operands":
        if value.count("...") > 1:
            return [f"{where}: only one role can repeat"]
        return [fault for role in value.split() for fault in _role_faults(where, role.removesuffix("..."))]
    if key == "traits":
        unknown = [trait for trait in value.split() if trait not in traits.ALL]
        return [
            f"{where}: unknown trait {name!r}; the traits are {', '.join(traits.ALL)}" for name in unknown
        ]
    if key == "changes":
        if not all(item.partition(":")[2] for item in value.split()):
            return [f"{where}: each item must be ROLE:PATH"]
        return [fault for item in value.split() for fault in _role_faults(where, item.partition(":")[0])]
    return []


def _field_faults(where: str, table: object, fields: tuple[str, ...]) -> list[str]:
    """Returns the messages for what is wrong with a `sends` or `carries` table, which may have these
    fields.
    """
    if not isinstance(table, dict):
        return [f"{where}: must be an object"]
    messages = []
    for field, value in table.items():
        if field not in fields:
            messages.append(f"{where}.{field}: unknown field; the fields are {', '.join(fields)}")
        elif not isinstance(value, str):
            messages.append(f"{where}.{field}: must be text")
        elif field == "input" and value not in ("always", "default"):
            messages.append(f"{where}.input: must be always or default")
    return messages


def _role_faults(where: str, roles: object) -> list[str]:
    """Returns a message unless `roles` is the name of a role, or several that `+` joins."""
    if isinstance(roles, str) and all(map(_is_role, roles.split("+"))):
        return []
    return [f"{where}: unknown role {roles!r}; the roles are {', '.join(ROLES)}"]


def _is_role(text: str) -> bool:
    """Tells whether text is a role, or is `FIELD=ROLE` with a role that needs no other argument."""
    _, equals, role = text.rpartition("=")
    return ROLES.get(role) is not None if equals else role in ROLES
