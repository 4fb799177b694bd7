"""A survey is all that the latest scan knows of the disk. It is the one answer to "what was here before?"."""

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
    """Returns the lock that is needed to change the project's survey. The log's lock is taken before it."""
    return locked(project.path(SURVEY), seconds)


def has_survey(project: Project) -> bool:
    return os.path.exists(project.path(SURVEY))


def files_in_survey(path: str) -> dict[str, FileState]:
    """Returns the single files that the survey at `path` has.

    It raises ValueError if that is missing or damaged.
    """
    if not (fields := read_packed(path, _HEADER)):
        raise ValueError(f"{path} is no survey")
    return {file: FileState.unpack(state) for file, state in fields["files"].items()}


def drop_copies_from_survey(path: str, is_unwanted: Callable[[str, str], bool]) -> None:
    """Rewrites the survey at `path` so that no file in it names an unwanted copy.

    `is_unwanted` gets a file's path and the name of its copy.
    """
    files = {
        file: (state._replace(copy="") if is_unwanted(file, state.copy) else state).packed()
        for file, state in files_in_survey(path).items()
    }
    write_packed(path, _HEADER, read_packed(path, _HEADER) | {"files": files})


class Head(NamedTuple):
    """A head says where a work tree's HEAD and stash stood, and how long its reflog was."""

    commit: str
    reflog_size: int
    stashes: list[str]


class Exterior(NamedTuple):
    """An exterior is what can be seen from outside of a folder that no scan reads, such as `node_modules`.

    A move keeps its inode and its time of modification.
    """

    inode: int
    modified: int
    # For a folder of installed packages, a checksum of their list. It is 0 for any other.
    packages: int


class Survey:
    """A survey has the state of every path that Ringfence knew of at one moment.

    Whole folders are in the baselines, each of which has a file of its own. The rest is kept here.
    """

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
        # These are by the top of each work tree, and by the path of each folder that was left out.
        self.heads: dict[str, Head] = {}
        self.exteriors: dict[str, Exterior] = {}

    @classmethod
    def latest(cls, project: Project, scopes: Iterable[str]) -> Survey:
        """Reads the project's stored survey, which may be empty, with only the baselines of `scopes`."""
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
        """Stores the survey as the project's latest, but for its baselines, which are stored separately."""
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
        """Returns the state in which the survey found the path, or None if it was not looked at."""
        if path in self.files:
            return self.files[path]
        baseline = self.baseline_of(path)
        return baseline.state_of(path) if baseline else None

    def states_within(self, places: Container[str]) -> dict[str, FileState]:
        """Returns the state of all that is known to be at the paths `places` and below them."""
        known = [entry for baseline in self.baselines for entry in baseline.files()]
        known += self.files.items()
        states = {path: state for path, state in known if is_covered(path, places)}
        return {path: state for path, state in states.items() if state != ABSENT}

    def left_out(self) -> dict[str, str]:
        """Returns each folder that a baseline did not read, with the reason."""
        return {folder: reason for baseline in self.baselines for folder, reason in baseline.left_out.items()}

    def baseline_of(self, path: str) -> Baseline | None:
        """Returns the baseline that knows the path's state, or None if it lies in no scanned folder."""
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
        folders_above = PathSet(folder for place in places for folder in ancestors(place.pattern))
        self.listed = {place: self.listed[place] for place in places if place in self.listed}
        self.files = {
            path: state
            for path, state in self.files.items()
            if path in area or path in folders_above or self.baseline_of(path)
        }
