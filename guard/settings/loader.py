"""Reads the settings files in order: a later one wins, as far as it is allowed to."""

from __future__ import annotations

import os

from guard.display import printable
from guard.lookup import function_in
from guard.settings.errors import SettingsError
from guard.settings.files import parse_settings, project_file, read_content, user_file
from guard.settings.merged import ADDED, Settings
from guard.settings.schema import DATABASES, PATTERN_KEYS, STORE_SIZE, TRACKING_KEYS
from guard.worktrees import folders_up_to_top

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any


def load_settings(
    root: str | os.PathLike[str] | None, *, host_files: Iterable[str] = (), tracking: bool = False
) -> Settings:
    """Returns the settings for the project at `root`, or the user's alone for None. Faults go to `problems`.

    `host_files` are a host's settings files with a `taskTracker` object. They count as the user's own word,
    so none may come from a project. `tracking` is the default of `todo`, `readme` and `autoCommit`.
    """
    loader = _SettingsLoader(dict.fromkeys(TRACKING_KEYS, tracking))
    loader.add_file(user_file())
    for path in host_files:
        loader.add_file(path, shared=True)
    if root is not None:
        folder = _expand_home(os.fspath(root))
        for above in reversed(folders_up_to_top(folder)[1:] if os.path.isabs(folder) else []):
            loader.add_file(project_file(above), project=above, is_above=True)
        loader.add_file(project_file(folder), project=folder)
    return Settings(loader.values, loader.sources, loader.problems)


def _expand_home(path: str) -> str:
    try:
        return os.path.expanduser(path)
    except ValueError:  # a user name that the system cannot look up, such as one with a NUL
        return path


def _adds_questions(key: str, value: Any) -> bool:
    """Tells whether an entry of `programs` or `tools` can make the guard ask.

    Even without trust, such an entry is kept, for the sole purpose of adding questions.
    """
    group = key.partition(".")[0]
    return group in ADDED and bool(function_in("guard", f"{group}.schema.can_ask")(value))


class _SettingsLoader:
    """Merges settings files one by one into `values`, and notes each key's file, and any problems."""

    __slots__ = ("values", "sources", "problems")

    def __init__(self, defaults: dict[str, Any]) -> None:
        self.values = defaults
        self.sources: dict[str, str] = {}
        self.problems: list[str] = []

    def add_file(
        self, path: str, *, shared: bool = False, project: str | None = None, is_above: bool = False
    ) -> None:
        """Merges one settings file, if it exists, over those before it, and reports what it has to ignore.

        `project` is the folder of a file that may have come with a clone, and so needs trust to loosen
        anything. `is_above` says that this folder is above the root. A `shared` file holds another program's
        keys too.
        """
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
        if path != user_file() and values.pop(STORE_SIZE, None):
            self._report(path, f"{STORE_SIZE}: all projects share one store, so set this in {user_file()}")
        refused = {} if project is None else self._refused_keys(values, project, content, is_above)
        added: dict[str, dict[str, Any]] = {}
        for key, change in refused.items():
            value = values.pop(key)
            if _adds_questions(key, value):
                group, _, name = key.partition(".")
                added.setdefault(ADDED[group], {})[name] = value
                self.sources[key] = path
            elif not is_above:
                self._report(path, f"{key}: {change}, so it is ignored until you run `ringfence trust`")
        for key, entries in added.items():
            self.values[key] = (*self.values.get(key, ()), entries)
        for key in values.keys() & PATTERN_KEYS:
            values[key] = self.values.get(key, ()) + values[key]
        if self.values.get(DATABASES) and values.get(DATABASES, False) is not False:
            values[DATABASES] = tuple(dict.fromkeys(self.values[DATABASES] + values[DATABASES]))
        self.values.update(values)
        self.sources.update(dict.fromkeys(values, path))

    def _refused_keys(
        self, values: dict[str, Any], folder: str, content: bytes, is_above: bool
    ) -> dict[str, str]:
        """Returns the keys of a project's file that may not take effect, each with words for what it does.

        Those are the keys that need trust, unless the user has trusted this content. A trusted file above the
        root gains only the keys for tracking tasks.
        """
        from guard.settings import tightening, trust

        changes = tightening.needing_trust(values, self.values)
        try:
            if not (changes and trust.is_trusted(folder, content)):
                return changes
        except SettingsError as error:
            self._report(trust.record_file(folder), f"{error}; the project is not trusted")
            return changes
        # Task commits are the repository's affair, wherever a host starts. Only the root loosens the guard.
        return {key: change for key, change in changes.items() if is_above and key not in TRACKING_KEYS}

    def _report(self, path: str, fault: str) -> None:
        self.problems.append(printable(f"{path}: {fault}"))
