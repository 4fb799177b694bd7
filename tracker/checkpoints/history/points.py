"""A point is a place in the log: the entry `N`, or `N.M`, which is its Mth step."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from itertools import chain
from typing import NamedTuple

from grammar.errors import RingfenceError
from guard.spellings import PathSet
from tracker.base.events import Session
from tracker.base.paths import is_covered
from tracker.checkpoints.store import log
from tracker.checkpoints.store.changes import CARRIED, FileChange
from tracker.checkpoints.store.log import LogEntry
from tracker.checkpoints.store.project import Project

_SPELLING = re.compile(r"([0-9]{1,12})(?:\.([0-9]{1,12}))?")


class Point(NamedTuple):
    """A point is a step of a log entry or, with no `step`, the whole entry.

    Entry 0 is the time before the log.
    """

    entry: int
    step: int | None = None

    @classmethod
    def parse(cls, text: str) -> Point | None:
        """Returns the point that is written as `N` or `N.M`, or None for any other text."""
        match = _SPELLING.fullmatch(text)
        if not match:
            return None
        entry, step = match.groups()
        return cls(int(entry), None if step is None else int(step))

    def __str__(self) -> str:
        return str(self.entry) if self.step is None else f"{self.entry}.{self.step}"

    @property
    def order(self) -> tuple[int, float]:
        """Returns a key that sorts points by time. A whole entry comes after its last step."""
        return self.entry, float("inf") if self.step is None else self.step


def entry_at(project: Project, point: Point) -> LogEntry:
    """Returns the log entry at the point.

    For a step, it is the entry as it would be if that were all of it.
    """
    entry = log.entry_of(project, point.entry)
    return entry if point.step is None else only_step(entry, point.step)


def only_step(entry: LogEntry, number: int) -> LogEntry:
    """Returns the entry as it would be if its step of that number, counted from 1, were all of it."""
    if not entry.steps:
        raise RingfenceError(f"Entry {entry.id} has no steps. Name it as a whole: {entry.id}")
    if not 1 <= number <= len(entry.steps):
        known = f"steps 1 to {len(entry.steps)}" if len(entry.steps) > 1 else "only step 1"
        raise RingfenceError(f"Entry {entry.id} has {known}. See `ringfence show {entry.id}`.")
    step = entry.steps[number - 1]
    changes = sorted(step.changes.items())
    return entry._replace(
        changes={path: change for path, change in changes if change.by != CARRIED},
        carried={path: change for path, change in changes if change.by == CARRIED},
        repositories=step.repositories,
        databases=step.databases,
        steps=(step,),
        time=step.ended / 1e9,
        commit=None,
        commits=(),
        overwritten=(),
    )


def latest(project: Project, purpose: str) -> Point:
    """Returns the point of the newest entry. `purpose` is a verb for the error if the log is empty."""
    for entry in _newest_first(project):
        return Point(entry.id)
    raise RingfenceError(f"There is nothing to {purpose}: the log of {project.root} is empty.")


def latest_with_changes(
    project: Project, purpose: str, session: Session | None = None
) -> tuple[Point, list[LogEntry]]:
    """Returns the point of the newest entry that changed something, and the newer entries that did not.

    For a `session` that has a task, only its own tasks count. If none has changed anything, it returns the
    newest, and an empty list. `purpose` is a verb for the error if the log is empty.
    """
    passed: list[LogEntry] = []
    for entry in _own_or_all(project, session) if session else _newest_first(project):
        if entry.has_changes:
            return Point(entry.id), passed
        passed.append(entry)
    newest = Point(passed[0].id) if passed else latest(project, purpose)
    return newest, []


def is_of_session(entry: LogEntry, session: Session) -> bool:
    return (entry.host, entry.session) == (session.host, session.id)


def _own_or_all(project: Project, session: Session) -> Iterator[LogEntry]:
    """Returns the session's own log entries, newest first, or all of the project's if it has none."""
    own = (entry for entry in log.entries(project) if is_of_session(entry, session))
    newest = next(own, None)
    return chain([newest], own) if newest else _newest_first(project)


def _newest_first(project: Project) -> Iterator[LogEntry]:
    """Yields the log entries that concern the project's root, newest first.

    What release 0.2.0 logged between an agent's tasks comes last, after all other entries.
    """
    asides = set(log.asides(project))
    for number in sorted(log.entry_ids(project), key=lambda number: number in asides):
        # A damaged entry is an error here: the one before it is not what the user means.
        entry = log.entry_of(project, number)
        if entry.concerns(project.root):
            yield entry


def selected(changes: dict[str, FileChange], paths: Collection[str]) -> dict[str, FileChange]:
    """Returns the changes at those paths and below them, in any spelling. With no paths, it returns all."""
    if not paths:
        return changes
    named = PathSet(paths)
    return {path: change for path, change in changes.items() if is_covered(path, named)}
