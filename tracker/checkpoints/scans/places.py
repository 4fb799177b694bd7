"""Describes a place that a call may change, and lists the paths that are in it now."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from guard.analysis.changes import DELETE, WRITE
from guard.spellings import PathSet, Spellings, folded, ignores_case
from tracker.base.cloud import OnlyInCloud, check_on_disk
from tracker.base.files import ABSENT, FOLDER, SPECIAL, FileState, look
from tracker.base.paths import HOST_FOLDERS, ancestors, is_covered, is_within, parent_of
from tracker.base.storage import state_folder
from tracker.base.system import is_real_folder
from tracker.checkpoints.scans.coverage import Coverage

# This finds a wildcard, or the part of a name that `mktemp` fills in.
_WILD = re.compile(r"[*?\[]|XXXXXX")
NOT_IN_TIME = "not all of it could be read in time"


class AffectedPlace(NamedTuple):
    """An affected place is a path or a pattern of paths that a call may change, as the analysis predicts."""

    # The effect's path, which may have wildcards.
    pattern: str
    # Whether all that lies below it belongs to it too.
    recursive: bool
    action: str = WRITE
    # Whether the call destroys what is there, so that the user is asked if that cannot be saved.
    destroys: bool = False
    # Whether it says only where a program may write, as a formatter may anywhere in the project.
    vague: bool = False
    # The program that has the effect.
    program: str = ""

    @property
    def start(self) -> str:
        """Returns the pattern's leading folders, up to the first wildcard, or all of it if it has none.

        A name such as `[id].tsx` is no wildcard if it exists.
        """
        start = self.pattern
        while _WILD.search(start) and not os.path.lexists(start):
            start = os.path.dirname(start)
        return start

    def holds(self, path: str) -> bool:
        """Tells whether the path is in this place. It errs towards yes: here a `*` also matches a slash."""
        pattern = self.pattern.replace(f"**{os.sep}", "*")
        candidates = path, *(ancestors(path) if self.recursive else ())
        if any(_fits(candidate, pattern) for candidate in candidates):
            return True
        pattern = folded(pattern.replace("XXXXXX", "*"))
        return any(_fits(folded(candidate), pattern) for candidate in candidates) and ignores_case(
            parent_of(path)
        )

    @property
    def is_one_path(self) -> bool:
        return not self.recursive and "*" not in self.pattern

    @property
    def is_wild(self) -> bool:
        return self.start != self.pattern


class Area:
    """An area is the set of paths that any of some places holds.

    A command may name thousands of places, so those without wildcards are looked up in a set.
    """

    def __init__(self, places: Iterable[AffectedPlace]) -> None:
        places = list(places)
        self._paths = PathSet(place.pattern for place in places)
        self._trees = PathSet(place.pattern for place in places if place.recursive)
        self._wild = [place for place in places if _WILD.search(place.pattern)]

    def __contains__(self, path: str) -> bool:
        is_named = path in self._paths or (bool(self._trees) and is_covered(path, self._trees))
        return is_named or any(place.holds(path) for place in self._wild)


class Listing(NamedTuple):
    """A listing has the state of each path that was found in one place.

    What is `passed_over` is never saved: a socket, a `.git`, the store, or what a build remakes.
    """

    states: dict[str, FileState]
    is_whole: bool
    passed_over: list[str]
    # Why it is not whole, if it is not.
    gap: str = NOT_IN_TIME


def list_place(
    place: AffectedPlace,
    coverage: Coverage,
    deadline: float,
    limit: float = float("inf"),
    spellings: Spellings | None = None,
) -> Listing:
    """Returns the states of the paths that are in the place now, as far as the `deadline` and `limit` allow.

    It follows no link. Calls for many places should share their `spellings`, which caches folders' names.
    """
    walk = _Walk(place, coverage, deadline, spellings or Spellings())
    states: dict[str, FileState] = {}
    for path in walk.paths():
        if len(states) >= limit:
            return Listing(states, False, walk.passed_over)
        state = look(path)
        if state.kind == SPECIAL:
            walk.passed_over.append(path)
        elif state != ABSENT and path != coverage.root:
            states[path] = state
    return Listing(states, not walk.gap, walk.passed_over, walk.gap)


class _Walk:
    """A walk finds the paths on disk that one place holds. `gap` says why it has missed some, if it has."""

    def __init__(
        self, place: AffectedPlace, coverage: Coverage, deadline: float, spellings: Spellings
    ) -> None:
        self.place = place
        self.coverage = coverage
        self.deadline = deadline
        self.gap = ""
        self.passed_over: list[str] = []
        self._store = spellings.of(os.path.realpath(state_folder()))
        self._spellings = spellings
        # No install remakes a patch to one package, so a path that is named in there is listed.
        self._is_in_package = coverage.dependency_folder_of(place.start) is not None

    def paths(self) -> Iterator[str]:
        """Yields the paths that the place holds, unless it lies in the store or in a folder that a build
        remakes.
        """
        pattern, root = self.place.pattern, self.coverage.root
        wild = _WILD.search(pattern, len(root) if is_within(pattern, root) else 0)
        start = os.path.dirname(pattern[: wild.start()]) if wild else pattern
        parts = pattern[len(start) :].strip(os.sep).split(os.sep) if wild else []
        # The call may have renamed it by case.
        start = self._spellings.of(start)
        is_folder = bool(parts) or look(start).kind == FOLDER
        folder = start if is_folder else os.path.dirname(start)
        if is_within(start, self._store) or self._is_remade(folder):
            self.passed_over.append(start)
        else:
            yield from self._matches(start, parts, is_folder)

    def _is_remade(self, folder: str) -> bool:
        return not self._is_in_package and self.coverage.is_remade(folder)

    def _matches(self, start: str, start_parts: list[str], is_folder: bool) -> Iterator[str]:
        """Yields the paths below `start` that match `start_parts`, the rest of the pattern split at slashes.

        For a recursive place, it also yields all that is below a match. It stops at the deadline.
        """
        # It goes breadth first, so that a walk that is cut short has seen what is nearest.
        pending = [(start, start_parts, is_folder)]
        for path, parts, is_folder in pending:
            if time.monotonic() > self.deadline:
                self.gap = NOT_IN_TIME
                return
            if parts[:1] == ["**"]:
                pending.append((path, parts[1:], is_folder))
            elif parts and "**" in parts[0]:
                # A part such as `a**b` is widened to `**/*b`.
                ending = parts[0].rpartition("**")[2]
                pending.append((path, ["**", "*" + ending, *parts[1:]], is_folder))
                continue
            elif not parts:
                yield path
            if is_folder and (parts or self.place.recursive):
                is_any = not parts or parts[0] == "**"
                for entry in self._entries(path, None if is_any else parts[0], by_pattern=bool(parts)):
                    rest = parts if is_any else parts[1:]
                    pending.append((entry.path, rest, is_real_folder(entry)))

    def _entries(self, folder: str, name: str | None, *, by_pattern: bool) -> list[os.DirEntry[str]]:
        """Returns the entries of the folder that match the pattern `name`, or all if that is None.

        Folders that are never saved go to `passed_over`. A `.git` is among those, unless the call deletes it
        outside the project with all around it, and not `by_pattern`. If the folder cannot be read, `gap` says
        so.
        """
        try:
            check_on_disk(folder)
            if name is not None and not _WILD.search(name):
                name = self._spellings.name_in(folder, name)
            with os.scandir(folder) as listed:
                entries = [entry for entry in listed if name is None or _fits(entry.name, name)]
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError as error:
            is_in_cloud = isinstance(error, OnlyInCloud)
            self.gap = "some of it is only in the cloud" if is_in_cloud else "not all of it can be read"
            return []
        # A repository in the project has its own record.
        takes_repositories = self.place.action == DELETE and not by_pattern
        takes_repositories &= not is_within(folder, self.coverage.root)
        taken = []
        for entry in entries:
            is_unsaved = entry.path == self._store or (entry.name == ".git" and not takes_repositories)
            if is_real_folder(entry) and (is_unsaved or self._is_remade(entry.path)):
                self.passed_over.append(entry.path)
            elif entry.name not in HOST_FOLDERS:
                taken.append(entry)
        return taken


def _fits(name: str, part: str) -> bool:
    """Tells whether the name matches the pattern `part`, in which `mktemp`'s `XXXXXX` is a wildcard."""
    return name == part or fnmatchcase(name, part.replace("XXXXXX", "*"))
