"""A place that a call may change, and the paths that are in it now."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from guard.analysis.changes import DELETE, WRITE
from tracker.base.files import ABSENT, FOLDER, SPECIAL, FileState, look
from tracker.base.paths import HOST_FOLDERS, ancestors, is_within
from tracker.base.storage import state_folder
from tracker.checkpoints.capture.remade import is_remade, is_remade_folder

_WILD = re.compile(r"[*?\[]|XXXXXX")
_REMADE_SIGNS = frozenset(("CACHEDIR.TAG", "pyvenv.cfg"))


class Place(NamedTuple):
    """`pattern` is an effect's path. What it `destroys` is asked about if it cannot be saved.

    A `guessed` place is not the analysis's: it is watched because the call cannot be seen into.
    """

    pattern: str
    recursive: bool
    action: str = WRITE
    destroys: bool = False
    guessed: bool = False
    program: str = ""

    @property
    def start(self) -> str:
        """The part that is certain. A name such as `[id].tsx` is certain if it exists."""
        start = self.pattern
        while _WILD.search(start) and not os.path.lexists(start):
            start = os.path.dirname(start)
        return start

    def holds(self, path: str) -> bool:
        """Errs towards yes, since here a `*` also matches a slash."""
        pattern = self.pattern.replace(f"**{os.sep}", "*")
        return any(_fits(each, pattern) for each in (path, *(ancestors(path) if self.recursive else ())))

    @property
    def is_one_path(self) -> bool:
        return not self.recursive and "*" not in self.pattern


class Listing(NamedTuple):
    states: dict[str, FileState]
    is_whole: bool


def list_place(
    place: Place, root: str, deadline: float, limit: float = float("inf"), only: Iterable[str] | None = None
) -> Listing:
    """At most `limit` paths, and with `only`, those at or below these. It follows no link."""
    walk = _Walk(place, root, deadline, only)
    states: dict[str, FileState] = {}
    for path in walk.paths():
        if len(states) >= limit:
            return Listing(states, False)
        state = look(path)
        if state != ABSENT and state.kind != SPECIAL and path != root:
            states[path] = state
    return Listing(states, walk.is_whole)


class _Walk:
    def __init__(self, place: Place, root: str, deadline: float, only: Iterable[str] | None) -> None:
        self.place = place
        self.root = root
        self.deadline = deadline
        self.only = None if only is None else sorted(only)
        self.is_whole = True
        self._store = os.path.realpath(state_folder())

    def paths(self) -> Iterator[str]:
        pattern = self.place.pattern
        wild = _WILD.search(pattern, len(self.root) if is_within(pattern, self.root) else 0)
        start = os.path.dirname(pattern[: wild.start()]) if wild else pattern
        parts = pattern[len(start) :].strip(os.sep).split(os.sep) if wild else []
        starts = {start: parts}
        if self.only is not None and not any(is_within(start, folder) for folder in self.only):
            below = (path for path in self.only if is_within(path, start))
            starts = {path: rest for path in below if (rest := self._left_at(path, start, parts)) is not None}
        for path, rest in starts.items():
            is_folder = bool(rest) or look(path).kind == FOLDER
            if not is_remade(path, self.root, is_folder=is_folder) and not is_within(path, self._store):
                yield from self._matches(path, rest, is_folder)

    def _left_at(self, path: str, start: str, parts: list[str]) -> list[str] | None:
        """What is left of the pattern below `path`, or None if that is not on its way."""
        for name in filter(None, path[len(start) :].split(os.sep)):
            if not parts:
                return [] if self.place.recursive else None
            if "**" in parts[0]:
                is_match = _fits(os.path.basename(path), parts[-1])
                return (
                    parts
                    if os.path.isdir(path) and not (is_match and self.place.recursive)
                    else []
                    if is_match
                    else None
                )
            if not _fits(name, parts[0]):
                return None
            parts = parts[1:]
        return parts

    def _matches(self, start: str, start_parts: list[str], is_folder: bool) -> Iterator[str]:
        # Breadth first, so that a walk that is cut short has seen what is nearest.
        pending = [(start, start_parts, is_folder)]
        for path, parts, is_folder in pending:
            if time.monotonic() > self.deadline:
                self.is_whole = False
                return
            if parts[:1] == ["**"]:
                pending.append((path, parts[1:], is_folder))
            elif parts and "**" in parts[0]:
                pending.append((path, ["**", "*" + parts[0].rpartition("**")[2], *parts[1:]], is_folder))
                continue
            elif not parts:
                yield path
            if is_folder and (parts or self.place.recursive):
                for entry in self._entries(path, by_pattern=bool(parts)):
                    if not parts or parts[0] == "**":
                        pending.append((entry.path, parts, entry.is_dir(follow_symlinks=False)))
                    elif _fits(entry.name, parts[0]):
                        pending.append((entry.path, parts[1:], entry.is_dir(follow_symlinks=False)))

    def _entries(self, folder: str, *, by_pattern: bool) -> list[os.DirEntry[str]]:
        try:
            with os.scandir(folder) as listed:
                entries = list(listed)
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError:
            self.is_whole = False
            return []
        if folder != self.root and any(entry.name in _REMADE_SIGNS for entry in entries):
            return []
        takes_repositories = self.place.action == DELETE and not by_pattern
        return [
            entry
            for entry in entries
            if entry.name not in HOST_FOLDERS and entry.path != self._store
            if entry.name != ".git" or takes_repositories
            if not (entry.is_dir(follow_symlinks=False) and is_remade_folder(entry.path, self.root))
        ]


def _fits(name: str, part: str) -> bool:
    return name == part or fnmatchcase(name, part.replace("XXXXXX", "*"))
