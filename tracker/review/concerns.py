"""This module finds what in an entry needs a person's attention, and how urgently."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from enum import IntEnum
from typing import NamedTuple

from tracker.base import events
from tracker.base.paths import is_within, shown
from tracker.checkpoints import (
    FileChange,
    LogEntry,
    Point,
    Project,
    authors,
    log,
    lost_among,
    lost_dumps,
    outward_acts,
)
from tracker.secrets.known import Secrets

_MAX_NAMED_FILES = 5


class Kind(IntEnum):
    """A kind says what a concern is about. A lower number is more urgent."""

    IRREVERSIBLE = 0
    LOST = 1
    DELETED = 2
    OUTSIDE = 3
    REFUSED = 4
    FAILED = 5

    @property
    def label(self) -> str:
        """Returns the few words that stand before a concern's text."""
        return _LABELS[self]


_LABELS = {
    Kind.IRREVERSIBLE: "Cannot be undone",
    Kind.LOST: "Lost",
    Kind.DELETED: "Deleted, and not in git",
    Kind.OUTSIDE: "Outside the project",
    Kind.REFUSED: "Refused",
    Kind.FAILED: "Failed",
}
# An undo of the task settles these. The others stay true.
MENDED_BY_UNDO = Kind.DELETED, Kind.OUTSIDE, Kind.REFUSED, Kind.FAILED


class Concern(NamedTuple):
    """A concern is one thing that needs attention. `text` has no secrets, but may have control characters."""

    kind: Kind
    text: str
    # The step that did it, or else the whole entry.
    point: Point
    # The file's absolute path, if it is about one file.
    path: str | None = None
    # How many it stands for, as in "and 9,995 more files".
    number: int = 1

    def __str__(self) -> str:
        return f"{self.kind.label}: {self.text}"


def urgency_of(concerns: Iterable[Concern]) -> int:
    """Returns a key by which what is most urgent sorts first, and what has no concern last."""
    return min((concern.kind for concern in concerns), default=len(Kind))


def may_be_users(change: FileChange) -> bool:
    """Tells whether a person, or another session, may have made the change or a part of it."""
    return change.mixed or change.author != authors.AGENT


def concerns_of(
    project: Project, entry: LogEntry, not_in_git: Collection[str], secrets: Secrets
) -> list[Concern]:
    """Returns the entry's concerns, the most urgent first. `not_in_git` are among its deleted files.

    Masking is slow, so it is done here, and only to the few commands that are named.
    """
    found = [*_call_concerns(entry, secrets), *_file_concerns(project, entry, not_in_git)]
    return sorted(found, key=lambda concern: concern.kind)


def abridged(concerns: Iterable[Concern], point: Point) -> tuple[Concern, ...]:
    """Returns the concerns with only the first few files of each kind.

    One concern at `point` stands for the others.
    """
    by_kind: dict[Kind, list[Concern]] = {}
    for concern in concerns:
        by_kind.setdefault(concern.kind, []).append(concern)
    kept: list[Concern] = []
    for kind, alike in by_kind.items():
        rest = len(alike) - _MAX_NAMED_FILES
        if alike[0].path and rest > 1:
            kept += [*alike[:_MAX_NAMED_FILES], Concern(kind, f"{rest:,} more files", point, number=rest)]
        else:
            kept += alike
    return tuple(kept)


def _call_concerns(entry: LogEntry, secrets: Secrets) -> Iterator[Concern]:
    """Yields a concern for each of the entry's calls that cannot be undone, was refused, or failed."""

    def quoted(command: str) -> str:
        return f"`{log.subject_of(secrets.masked(command))}`"

    whole = Point(entry.id)
    stopped = [question for question in entry.questions if not question.ran]
    stopped_calls = {question.call for question in stopped if question.call}
    points = {}
    for number, step in enumerate(entry.steps, 1):
        point = Point(entry.id, number)
        for act in outward_acts([step.masked(secrets) if step.outward else step]):
            yield Concern(Kind.IRREVERSIBLE, act.text, point)
        if step.call in stopped_calls:
            points[step.call] = point
        elif step.outcome == events.REFUSED:
            yield Concern(Kind.REFUSED, quoted(step.command), point)
        elif step.exit_status:
            yield Concern(Kind.FAILED, f"{quoted(step.command)} exited with {step.exit_status}", point)
    for dump in lost_dumps(entry):
        yield Concern(Kind.IRREVERSIBLE, dump.text, whole)
    for question in stopped:
        reasons = [secrets.masked(message) for _, message in question.reasons]
        text = " ".join([quoted(question.command), *reasons])
        yield Concern(Kind.REFUSED, text, points.get(question.call, whole))


def _file_concerns(project: Project, entry: LogEntry, not_in_git: Collection[str]) -> Iterator[Concern]:
    """Yields a concern for each file that is lost, deleted and not in git, or outside the project, at its
    last step.
    """
    paths_by_kind = {
        Kind.LOST: lost_among(entry.changes),
        Kind.DELETED: sorted(not_in_git),
        Kind.OUTSIDE: [path for path in entry.changes if not is_within(path, project.folder)],
    }
    if not any(paths_by_kind.values()):
        return
    last_step = {path: number for number, step in enumerate(entry.steps, 1) for path in step.changes}
    for kind, paths in paths_by_kind.items():
        for path in paths:
            yield Concern(kind, shown(path, project.folder), Point(entry.id, last_step.get(path)), path)
