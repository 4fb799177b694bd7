"""All that the latest scan knows of the disk. It is the one answer to "what was here before?"."""

from __future__ import annotations

import os
from collections.abc import Callable, Container, Iterable
from contextlib import AbstractContextManager
from typing import NamedTuple

from guard.spellings import PathSet
from tracker.base.files import ABSENT, FOLDER, FileState
from tracker.base.locks import locked
from tracker.base.paths import ancestors, is_covered
from tracker.checkpoints.scans.baseline import Baseline
from tracker.checkpoints.scans.coverage import Coverage
from tracker.checkpoints.scans.packed_files import read_packed, write_packed
from tracker.checkpoints.scans.places import AffectedPlace, Area
from tracker.checkpoints.store.project import Project

_HEADER = b"ringfence survey 1\n"
# By the start of this name, upkeep knows the file for a part of the baseline.
SURVEY = "baseline-survey"


def survey_lock(project: Project, seconds: float) -> AbstractContextManager[None]:
    """Only its holder changes the project's survey. Whoever needs the log's lock too takes that first."""
    return locked(project.path(SURVEY), seconds)


def has_survey(project: Project) -> bool:
    return os.path.exists(project.path(SURVEY))


def files_in_survey(path: str) -> dict[str, FileState]:
    """Raises ValueError if the file is missing or damaged."""
    if not (fields := read_packed(path, _HEADER)):
        raise ValueError(f"{path} is no survey")
    return {file: FileState.unpack(state) for file, state in fields["files"].items()}


def drop_copies_from_survey(path: str, is_unwanted: Callable[[str, str], bool]) -> None:
    """`is_unwanted` gets a file's path and the name of its copy."""
    files = {
        file: (state._replace(copy="") if is_unwanted(file, state.copy) else state).packed()
        for file, state in files_in_survey(path).items()
    }
    write_packed(path, _HEADER, read_packed(path, _HEADER) | {"files": files})


class Head(NamedTuple):
    """Where a work tree's HEAD and stash stood."""

    commit: str
    reflog_size: int
    stashes: list[str]


class Exterior(NamedTuple):
    """What is known of a folder that no scan reads. A move keeps the first two."""

    inode: int
    modified: int
    # For a folder of installed packages, a checksum of their list. It is 0 for any other.
    packages: int


class Survey:
    """Whole folders are in the baselines, each of which has a file of its own. The rest is kept here."""

    def __init__(self, coverage: Coverage) -> None:
        self.coverage = coverage
        # When it was taken, in nanoseconds since the epoch. Each is later than the one before.
        self.time = 0
        self.baselines: list[Baseline] = []
        # The paths that were looked at one by one. They are newer than any baseline's word on them.
        self.files: dict[str, FileState] = {}
        # The places that were listed, each with whether that took in all of it.
        self.listed: dict[AffectedPlace, bool] = {}
        # The places that every scan lists, whatever the calls name.
        self.extras: list[AffectedPlace] = []
        self.heads: dict[str, Head] = {}
        self.exteriors: dict[str, Exterior] = {}

    @classmethod
    def latest(cls, project: Project, scopes: Iterable[str]) -> Survey:
        """Reads the baselines of those scopes, and no others."""
        survey = cls(Coverage(project.root))
        if fields := read_packed(project.path(SURVEY), _HEADER):
            survey.coverage = Coverage.unpack(fields["coverage"])
            survey.time = fields["time"]
            survey.files = {path: FileState.unpack(state) for path, state in fields["files"].items()}
            survey.listed = {AffectedPlace(*place): is_whole for place, is_whole in fields["listed"]}
            survey.extras = [AffectedPlace(*place) for place in fields["extras"]]
            survey.heads = {top: Head(*head) for top, head in fields["heads"].items()}
            survey.exteriors = {
                folder: Exterior(*exterior) for folder, exterior in fields["exteriors"].items()
            }
        survey.baselines = [Baseline.latest(project, scope) for scope in sorted(set(scopes))]
        return survey

    def keep(self, project: Project) -> None:
        project.make_folder()
        fields = {
            "coverage": self.coverage.packed(),
            "time": self.time,
            "files": {path: state.packed() for path, state in self.files.items()},
            "listed": [(tuple(place), is_whole) for place, is_whole in self.listed.items()],
            "extras": [tuple(place) for place in self.extras],
            "heads": {top: tuple(head) for top, head in self.heads.items()},
            "exteriors": {folder: tuple(exterior) for folder, exterior in self.exteriors.items()},
        }
        write_packed(project.path(SURVEY), _HEADER, fields)

    def state_at(self, path: str) -> FileState | None:
        """Returns None for a path that was not looked at."""
        if path in self.files:
            return self.files[path]
        baseline = self.baseline_of(path)
        return baseline.state_of(path) if baseline else None

    def states_within(self, places: Container[str]) -> dict[str, FileState]:
        """Returns all that is known to be at those paths and below them."""
        known = [*(each for baseline in self.baselines for each in baseline.files()), *self.files.items()]
        states = {path: state for path, state in known if is_covered(path, places)}
        return {path: state for path, state in states.items() if state != ABSENT}

    def baseline_of(self, path: str) -> Baseline | None:
        for baseline in self.baselines:
            if baseline.knows(path):
                return baseline
        return None

    def nearest_folder(self, folder: str) -> str:
        """Returns that folder if it was there, or else the nearest one above it that was."""
        for candidate in (folder, *ancestors(folder)):
            state = self.state_at(candidate)
            if state is None or state.kind == FOLDER:
                return candidate
        return folder

    def narrow_to(self, places: list[AffectedPlace]) -> None:
        """Forgets what lies outside the baselines, but for what is at those places and at the extras."""
        places = [*places, *self.extras]
        area = Area(places)
        ways = PathSet(folder for place in places for folder in ancestors(place.pattern))
        self.listed = {place: self.listed[place] for place in places if place in self.listed}
        self.files = {
            path: state
            for path, state in self.files.items()
            if path in area or path in ways or self.baseline_of(path)
        }
