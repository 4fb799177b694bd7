"""Says which verdict each rule gets, and what else the user has told the guard."""

from __future__ import annotations

from guard.rules import RULES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import Any

PARSERS = ("lark", "bashlex", "both")


class Policy:
    """A policy is the guard's part of the settings. The arguments are the settings' keys, in snake case.

    Each of `added_programs` is like `programs`, but what its models find is added to what is found without.
    `added_tools` is the same for `tools`.
    """

    __slots__ = (
        "guard",
        "external_write",
        "allow_write",
        "rules",
        "opaque",
        "parser",
        "programs",
        "added_programs",
        "tools",
        "added_tools",
    )

    def __init__(
        self,
        *,
        guard: bool = True,
        external_write: str = "ask",
        allow_write: Iterable[str] = (),
        rules: Mapping[str, str] | None = None,
        opaque: str = "allow",
        parser: str = "lark",
        programs: Mapping[str, Mapping[str, Any]] | None = None,
        added_programs: Iterable[Mapping[str, Mapping[str, Any]]] = (),
        tools: Mapping[str, Mapping[str, Any]] | None = None,
        added_tools: Iterable[Mapping[str, Mapping[str, Any]]] = (),
    ) -> None:
        self.guard = guard
        self.external_write = external_write
        self.allow_write = tuple(allow_write)
        self.rules = dict(rules or {})
        self.opaque = opaque
        self.parser = parser
        self.programs = dict(programs or {})
        self.added_programs = tuple(added_programs)
        self.tools = dict(tools or {})
        self.added_tools = tuple(added_tools)

    def verdict_for(self, rule: str) -> tuple[str, str]:
        """Returns the rule's verdict, and the key of the setting behind it (`default` if there is none)."""
        if not self.guard:
            return "allow", "guard"
        default = RULES[rule].default
        if rule in self.rules:
            verdict, setting = self.rules[rule], f"rules.{rule}"
        elif rule == "opaque":
            verdict, setting = self.opaque, "opaque"
        elif default is None:
            verdict, setting = self.external_write, "externalWrite"
        else:
            verdict, setting = default, "default"
        return ("allow" if verdict == "off" else verdict), setting
