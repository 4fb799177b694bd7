"""Holds the settings in force, and makes the guard's policy from them."""

from __future__ import annotations

from guard.policy import Policy
from guard.settings.errors import SettingsError
from guard.settings.schema import validate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

# The other features put tools in the model's context, so the user has to ask for them.
DEFAULT_FEATURES = ("checkpoints", "restate", "parks")

# No file can set these keys. They have the `programs` and `tools` of each file that may only add questions.
ADDED = {"programs": "added programs", "tools": "added tools"}

_POLICY_ARGUMENTS = {
    ADDED["programs"]: "added_programs",
    ADDED["tools"]: "added_tools",
    "guard": "guard",
    "externalWrite": "external_write",
    "opaque": "opaque",
    "parser": "parser",
}


class Settings:
    """Holds the merged settings of one project.

    `sources` gives the file behind each key that is not a default. An entry of `rules`, `programs`, `tools`
    or `allowWrite` has a key of its own, such as `rules.git-history`. `problems` has a printable line for
    each thing that was ignored. `keep` and `skip` have the gitignore patterns of all files, in order.
    `databases` has the entries of all files as they are written, so print one only through `databases.shown`.
    """

    __slots__ = (
        "policy",
        "todo",
        "readme",
        "auto_commit",
        "features",
        "undoable",
        "keep",
        "skip",
        "store_size",
        "saves_databases",
        "databases",
        "sources",
        "problems",
    )

    def __init__(self, values: Mapping[str, Any], sources: dict[str, str], problems: list[str]) -> None:
        self.policy = build_policy(values)
        self.todo: bool = values.get("todo", False)
        self.readme: bool = values.get("readme", False)
        self.auto_commit: bool = values.get("autoCommit", False)
        self.features: tuple[str, ...] = values.get("features", DEFAULT_FEATURES)
        self.undoable: str = values.get("undoable", "ask")
        self.keep: tuple[str, ...] = values.get("keep", ())
        self.skip: tuple[str, ...] = values.get("skip", ())
        self.store_size: int | None = values.get("storeSize")
        self.saves_databases: bool = values.get("databases") is not False
        self.databases: tuple[str, ...] = values.get("databases") or ()
        self.sources = sources
        self.problems = problems


def policy_from(section: Mapping[str, Any]) -> Policy:
    """Returns the policy for a `taskTracker` object. Raises `SettingsError` if any key or value is wrong."""
    values, faults = validate(section)
    if faults:
        raise SettingsError("\n".join(faults))
    return build_policy(values)


def build_policy(values: Mapping[str, Any]) -> Policy:
    """Returns the guard's policy for settings that have been checked, and so have flat keys."""
    return Policy(
        allow_write=_entries_with_prefix(values, "allowWrite."),
        rules=_entries_with_prefix(values, "rules."),
        programs=_entries_with_prefix(values, "programs."),
        tools=_entries_with_prefix(values, "tools."),
        **{argument: values[key] for key, argument in _POLICY_ARGUMENTS.items() if key in values},
    )


def _entries_with_prefix(values: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    return {key.removeprefix(prefix): value for key, value in values.items() if key.startswith(prefix)}
