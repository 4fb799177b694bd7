"""What is noted before a call runs, so that its changes can be told afterwards."""

from __future__ import annotations

from typing import Any, NamedTuple

from tracker.base.files import FileState
from tracker.base.storage import known_keys
from tracker.checkpoints.capture.forecast import Forecast
from tracker.checkpoints.capture.places import Area, Place
from tracker.checkpoints.repository.notes import NO_NOTE, Note

# How long a call that has gone to the background is taken to be running.
LASTING_NS = 3600 * 10**9

# How a place was listed.
WHOLE = "whole"
PARTLY = "partly"


class Tree(NamedTuple):
    """Where a work tree's HEAD and stash stood. Only the files in `scope` are watched."""

    scope: str
    head: str
    reflog_size: int
    stashes: list[str]


class Listed(NamedTuple):
    """`within` is the nearest folder above the place that existed."""

    place: Place
    how: str
    within: str


class Watch(NamedTuple):
    """`started` is in nanoseconds since the epoch. `named` are the paths that a file tool names.

    A command that `detaches` may leave a part running when it returns. A `job` that `is_carried` has
    outlasted the task that started it. `scopes` are the folders that have a baseline, and `files` has what
    the places hold. `keep` and `skip` are the settings. If the call runs, the user has said yes in the
    host's dialog, which grants what it `yes_covers`. One that `is_loose` is no call: it holds what the
    recorder sees while none runs.
    """

    started: int
    root: str
    forecast: Forecast
    named: list[str]
    background: bool
    listed: list[Listed]
    trees: dict[str, Tree]
    files: dict[str, FileState]
    may_linger: bool = False
    detaches: bool = False
    job: str = ""
    is_carried: bool = False
    supervisor: tuple[float, ...] = ()
    command: str = ""
    scopes: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()
    repositories: Note = NO_NOTE
    yes_covers: tuple[str, ...] = ()
    is_loose: bool = False

    def foreseen(self) -> Area:
        return Area(place for place in self.forecast.places if not place.guessed)

    def to_record(self) -> dict[str, Any]:
        return self._asdict() | {"files": {path: state.to_record() for path, state in self.files.items()}}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Watch:
        places, *rest = record["forecast"]
        return cls(**known_keys(cls, record))._replace(
            forecast=Forecast([Place(*place) for place in places], *rest),
            listed=[Listed(Place(*place), how, within) for place, how, within in record["listed"]],
            trees={top: Tree(*tree[: len(Tree._fields)]) for top, tree in record["trees"].items()},
            files={path: FileState.from_record(state) for path, state in record["files"].items()},
            repositories=Note(*record.get("repositories", NO_NOTE)),
        )
