"""Reads the settings files in order: a later one wins, as far as it is allowed to."""

from __future__ import annotations

import os

from guard.display import printable
from guard.settings.errors import SettingsError
from guard.settings.files import parse_settings, project_file, read_content, user_file
from guard.settings.merged import Settings
from guard.settings.schema import PATTERN_KEYS, TRACKING_KEYS
from guard.worktrees import folders_up_to_top

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any


def load_settings(
    root: str | os.PathLike[str] | None, *, host_files: Iterable[str] = (), tracking: bool = False
) -> Settings:
    """The settings for the project at `root`, or the user's alone for None. Faults go to `problems`.

    `host_files` are a host's settings files with a `taskTracker` object. They count as the user's own
    word, so none may come from a project. `tracking` is the default of `todo`, `readme` and `autoCommit`.
    """
    loader = _Loader(dict.fromkeys(TRACKING_KEYS, tracking))
    loader.add_file(user_file())
    for path in host_files:
        loader.add_file(path, shared=True)
    if root is not None:
        folder = _expand_home(os.fspath(root))
        for above in reversed(folders_up_to_top(folder)[1:] if os.path.isabs(folder) else []):
            loader.inherit_tracking(above)
        loader.add_file(project_file(folder), project=folder)
    return Settings(loader.values, loader.sources, loader.problems)


def _expand_home(path: str) -> str:
    try:
        return os.path.expanduser(path)
    except ValueError:  # a user name that the system cannot look up, such as one with a NUL
        return path


class _Loader:
    __slots__ = ("values", "sources", "problems")

    def __init__(self, defaults: dict[str, Any]) -> None:
        self.values = defaults
        self.sources: dict[str, str] = {}
        self.problems: list[str] = []

    def add_file(self, path: str, *, shared: bool = False, project: str | None = None) -> None:
        try:
            content = read_content(path)
            if content is None:
                return
            values, faults = parse_settings(content, shared=shared)
        except SettingsError as error:
            self._report(path, f"{error}; the file is ignored")
            return
        for fault in faults:
            self._report(path, fault)
        if project is not None:
            for key, change in self._refused(values, project, content).items():
                self._report(path, f"{key}: {change}, so it is ignored until you run `ringfence trust`")
                del values[key]
        for key in values.keys() & PATTERN_KEYS:
            values[key] = self.values.get(key, ()) + values[key]
        self.values.update(values)
        self.sources.update(dict.fromkeys(values, path))

    def inherit_tracking(self, project: str) -> None:
        """Task commits are the repository's affair, wherever in it a host starts. The guard is the root's."""
        other = _Loader(dict(self.values))
        other.add_file(project_file(project), project=project)
        for key in other.sources.keys() & TRACKING_KEYS:
            self.values[key], self.sources[key] = other.values[key], other.sources[key]

    def _refused(self, values: dict[str, Any], root: str, content: bytes) -> dict[str, str]:
        from guard.settings import tightening, trust

        changes = tightening.needing_trust(values, self.values)
        try:
            return {} if not changes or trust.is_trusted(root, content) else changes
        except SettingsError as error:
            self._report(trust.record_file(root), f"{error}; the project is not trusted")
            return changes

    def _report(self, path: str, fault: str) -> None:
        self.problems.append(printable(f"{path}: {fault}"))
