"""Joins the flags, the settings and the analysis."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from guard import Report, check, check_tool, check_write
from guard.cli.console import complain
from guard.settings import Settings, load_settings

_ROOTS_REMEMBERED = 4096


class Result(NamedTuple):
    """A result is a report and what it is about. `file` is None unless the text came from one."""

    report: Report
    text: str | None
    file: str | None
    settings: Settings


class Checker:
    """A checker runs checks with the settings of each root.

    `flags` has the `shell`, `root`, `cwd` and `home` given.
    """

    def __init__(self, flags: Mapping[str, str], parser: str | None) -> None:
        self.flags = flags
        self._parser = parser
        self._problems_told: set[str] = set()
        self._settings = lru_cache(_ROOTS_REMEMBERED)(self._load_settings)

    def command(self, text: str, *, file: str | None = None, **overrides: str) -> Result:
        """Checks a command or a script's text with its root's settings.

        `overrides` take the place of the flags.

        Raises ValueError for a folder that cannot be used.
        """
        context: dict[str, Any] = {**self.flags, **overrides}
        settings = self._settings(_settings_folder(context))
        return Result(check(text, policy=settings.policy, **context), text, file, settings)

    def tool(self, name: str, arguments: Mapping[str, object], **overrides: str) -> Report:
        """Checks the call of an MCP tool with its root's settings.

        `overrides` take the place of the flags.
        """
        context: dict[str, Any] = {**self.flags, **overrides}
        settings = self._settings(_settings_folder(context))
        return check_tool("", name, arguments, policy=settings.policy, **context)

    def write(self, path: str) -> Result:
        """Checks a plain write to a path, with the root's settings."""
        root, cwd, home = map(self.flags.get, ("root", "cwd", "home"))
        settings = self._settings(_settings_folder(self.flags))
        report = check_write(path, root=root, cwd=cwd, home=home, policy=settings.policy)
        return Result(report, None, None, settings)

    def _load_settings(self, root: str) -> Settings:
        """Loads a root's settings, applies `--parser` to them, and warns of each problem in them once."""
        settings = load_settings(root)
        if self._parser:
            settings.policy.parser = self._parser
            settings.sources["parser"] = "--parser"
        for problem in settings.problems:
            if problem not in self._problems_told:
                self._problems_told.add(problem)
                complain("Warning", problem)
        return settings


def _settings_folder(context: Mapping[str, str]) -> str:
    """Returns the root whose settings apply, with `~` read as the given home, as the analysis reads it."""
    root = context.get("root", "")
    return context.get("home", "~") + root[1:] if root.partition("/")[0] == "~" else root
