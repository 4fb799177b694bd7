"""Checks the keys of a tool's entry, in the catalog and in the setting `tools`."""

from __future__ import annotations

from guard.settings.schema import did_you_mean
from guard.tools.roles import ROLES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_TEXTS = ("command", "destroys", "irreversible", "target", "advice", "shape", "program", "machine")
_SWITCHES = ("reads", "bounded", "from_root", "detaches")
_CHOICES = {"outward": ("service", "database", "request", ""), "runs_on": ("server", "container", "")}
_KEYS = (*_TEXTS, *_SWITCHES, *_CHOICES, "arguments", "methods", "when")
_QUESTIONS = ("command", "destroys", "irreversible", "arguments")


def can_ask(tools: dict[str, Any]) -> bool:
    """Tells whether any of a server's valid entries tells of a change, and so may add a question."""
    return any(any(map(entry.get, _QUESTIONS)) or can_ask(entry.get("when", {})) for entry in tools.values())


def faults(name: str, entries: object) -> Iterator[str]:
    """Yields what is wrong with a server's entries. Each line starts with the key that it is about."""
    if not isinstance(entries, dict):
        yield f"{name}: must be an object"
        return
    for key, entry in entries.items():
        if not isinstance(key, str) or not key.strip():
            yield f"{name}: has an entry with no name"
        elif isinstance(entry, dict):
            for inner, value in entry.items():
                yield from _key_faults(f"{name}.{key}.{inner}", inner, value)
        else:
            yield f"{name}.{key}: must be an object"


def _key_faults(where: str, key: str, value: object) -> Iterator[str]:
    """Yields what is wrong with one key of a tool's entry. `where` is its dotted path, for the messages."""
    if key not in _KEYS:
        yield f"{where}: unknown key{did_you_mean(key, _KEYS)}"
    elif key == "when":
        yield from faults(where, value)
    elif key == "arguments":
        yield from _role_faults(where, value)
    elif key == "methods":
        if not isinstance(value, dict) or not all(isinstance(each, str) for each in value.values()):
            yield f"{where}: must be an object whose values are text"
    elif key in _SWITCHES and not isinstance(value, bool):
        yield f"{where}: must be true or false"
    elif key in _TEXTS and not isinstance(value, str):
        yield f"{where}: must be text"
    elif key in _CHOICES and value not in _CHOICES[key]:
        yield f"{where}: must be {', '.join(_CHOICES[key][:-1])} or empty"


def _role_faults(where: str, roles: object) -> Iterator[str]:
    """Yields what is wrong with an entry's `arguments`, which must give each a known role.

    `where` is its dotted path.
    """
    if not isinstance(roles, dict):
        yield f"{where}: must be an object"
        return
    for name, role in roles.items():
        if role not in ROLES:
            yield f"{where}.{name}: unknown role{did_you_mean(role, ROLES) or '; use ' + ', '.join(ROLES)}"
