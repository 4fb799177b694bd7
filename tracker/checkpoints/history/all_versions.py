"""Finds every recorded version of a file, whoever wrote it: a task, an undo, or someone outside any task."""

from __future__ import annotations

import os
from collections.abc import Collection
from typing import NamedTuple

from guard.spellings import Spellings
from tracker.base.files import FileState
from tracker.checkpoints.history.points import Point, selected
from tracker.checkpoints.history.timeline import timeline
from tracker.checkpoints.store import between
from tracker.checkpoints.store.changes import FileChange
from tracker.checkpoints.store.identities import by_identity, in_order, pieces_of
from tracker.checkpoints.store.project import Project

ID_LENGTH = 10


class Difference(NamedTuple):
    """A difference is one recorded change of one path, with the place in the log that has it.

    `point` is None for a change that belongs to no entry.
    """

    path: str
    change: FileChange
    point: Point | None


class FileVersion(NamedTuple):
    """A version is one content that a file has had, with when and where it was recorded."""

    state: FileState
    # When it was first recorded, in nanoseconds since the epoch.
    time: int
    # Such as "after 3.2".
    origin: str
    # The nearest folder above the file that was there without it.
    within: str

    @property
    def id(self) -> str:
        """Returns the start of the content's SHA-256, or of its id in git.

        It is empty if there is neither.
        """
        return (self.state.copy or self.state.blob)[:ID_LENGTH]


def differences_at(project: Project, paths: Collection[str]) -> list[Difference]:
    """Returns all that was recorded at those paths and below them, oldest first.

    Each file has one spelling: that of the disk or, if it is gone, that among the `paths`.
    """
    spellings = Spellings()
    for path in paths:
        spellings.of(path)
    differences = [
        Difference(path, piece if piece.seen else piece._replace(seen=moment.time), moment.point)
        for moment in timeline(project, paths)
        for path, piece in pieces_of(by_identity(moment.changes, spellings))
    ]
    for changes in between.recorded(project):
        pieces = pieces_of(by_identity(selected(changes, paths), spellings))
        differences += [Difference(path, piece, None) for path, piece in pieces]
    return sorted(differences, key=lambda difference: difference.change.seen)


def versions_among(differences: list[Difference]) -> list[FileVersion]:
    """Returns each content that one file has had, newest first.

    A content that was recorded several times is listed once, if possible as what an entry has written.
    """
    in_entries, outside, replaced = [], [], []
    for _, change, point in differences:
        if point:
            in_entries.append(FileVersion(change.after, change.seen, f"after {point}", change.within))
        else:
            outside.append(FileVersion(change.after, change.seen, "written outside any task", change.within))
        origin = f"before {point}" if point else "replaced outside any task"
        # One nanosecond less sorts the old content before the one that replaced it.
        replaced.append(FileVersion(change.before, change.seen - 1, origin, change.within))
    versions: dict[str, FileVersion] = {}
    for version in (*in_entries, *outside, *replaced):
        if version.id:
            versions.setdefault(version.id, version)
    return sorted(versions.values(), key=lambda version: -version.time)


def last_spelling(project: Project, path: str) -> str:
    """Returns the path as the disk spells it or, as far as it is gone, as the log last had it."""
    spellings = Spellings()
    if not os.path.lexists(path):
        recorded = [moment.changes for moment in timeline(project, [path])]
        recorded += [selected(changes, [path]) for changes in between.recorded(project)]
        pieces = in_order(piece for changes in recorded for piece in pieces_of(changes))
        for logged, _ in reversed(pieces):
            spellings.of(logged)
    return spellings.of(path)
