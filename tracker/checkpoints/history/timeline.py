"""Reads the log as one row of moments, oldest first, from which a file's version at any point is told."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from typing import NamedTuple

from guard.spellings import Spellings
from tracker.base.files import ABSENT, FILE, FileState, look
from tracker.base.paths import shown
from tracker.checkpoints.history.points import Point, entry_at, selected
from tracker.checkpoints.store import log
from tracker.checkpoints.store.changes import CARRIED, FileChange, made_by
from tracker.checkpoints.store.likeness import is_same
from tracker.checkpoints.store.log import LogEntry
from tracker.checkpoints.store.project import Project


class Moment(NamedTuple):
    """A moment is a step, or what an entry changed apart from its steps.

    It is `by_agent` if it belongs to a call.
    """

    point: Point
    changes: dict[str, FileChange]
    by_agent: bool
    # In nanoseconds since the epoch.
    time: int


def timeline(project: Project, paths: Collection[str] = ()) -> list[Moment]:
    """Returns the moments in the log that changed files, oldest first.

    `paths` limit it to them and all below.
    """
    newest_first = [
        moment._replace(changes=changes)
        for entry in log.entries(project)
        if paths or entry.concerns(project.root)
        for moment in reversed(list(_moments_of(entry)))
        if (changes := selected(moment.changes, paths))
    ]
    return newest_first[::-1]


def versions_at(project: Project, moments: list[Moment], point: Point) -> dict[str, FileChange]:
    """Returns, for each path in the moments, a change whose `after` is the path's version just after that
    point.

    That is what the last change up to the point left or, if there is none, what the first one after it found.
    An edit by hand between the two counts if the file's time says that it came before the point.
    """
    time = 0.0 if point == Point(0) else entry_at(project, point).time
    earlier: dict[str, FileChange] = {}
    later: dict[str, FileChange] = {}
    changed_at_point: set[str] = set()
    made: set[str] = set()
    for moment in moments:
        if moment.point.order > point.order:
            for path in moment.changes.keys() - later.keys():
                change = moment.changes[path]
                later[path] = change._replace(before=ABSENT) if path in made else change
            made.update(new for path, change in moment.changes.items() for new in made_by(path, change))
            continue
        earlier |= moment.changes
        if point in (moment.point, Point(moment.point.entry)):
            changed_at_point.update(moment.changes)
    versions = {path: change._replace(after=change.before) for path, change in later.items()}
    spellings = Spellings()
    for path, change in earlier.items():
        # The log does not see an edit by hand. The time of the file that it left says on which side it was.
        if path in later:
            following = later[path].before
        else:
            following = look(path) if spellings.of(path) == path else ABSENT
        if path in changed_at_point or not _is_from_before(following, time):
            versions[path] = change
        elif path not in later and not is_same(change.after, following):
            versions[path] = change._replace(after=following)
        else:
            versions.setdefault(path, change)
    return versions


def changes_between(
    project: Project, start: Point, end: Point, paths: Collection[str] = ()
) -> dict[str, FileChange]:
    """Returns the net change of each path from just after `start` to just after `end`.

    A path that only git has changed between the two, as in a pull, is left out.
    """
    moments = _across_others_renames(timeline(project, paths))
    first, last = sorted((start.order, end.order))
    changed = {
        path
        for moment in moments
        if first < moment.point.order <= last
        for path, change in moment.changes.items()
        if change.by != CARRIED
    }
    old, new = versions_at(project, moments, start), versions_at(project, moments, end)
    return {
        path: new[path]._replace(before=old[path].after)
        for path in sorted(changed)
        if not is_same(old[path].after, new[path].after)
    }


def _across_others_renames(moments: list[Moment]) -> list[Moment]:
    """Gives one spelling to each file that somebody has renamed by case between the moments.

    A rename in the moments themselves has a deletion, and stays as it was recorded.
    """
    spellings = Spellings()
    changes = [(path, change) for moment in moments for path, change in moment.changes.items()]
    deleted = {spellings.of(path) for path, change in changes if change.after == ABSENT}
    logged: dict[str, set[str]] = {}
    for path, _ in changes:
        logged.setdefault(spellings.of(path), set()).add(path)
    joined = {
        path: listed
        for listed, paths in logged.items()
        if len(paths) > 1 and listed not in deleted
        for path in paths
    }
    return [
        moment._replace(changes={joined.get(path, path): change for path, change in moment.changes.items()})
        for moment in moments
    ]


def last_change(project: Project, path: str) -> Moment | None:
    """Returns the agent's latest step that changed the path or anything below it, or None if there is
    none.
    """
    return next((moment for moment in reversed(timeline(project, [path])) if moment.by_agent), None)


def why_unchanged(project: Project, where: str, path: str) -> str:
    """Returns a note for a user who has asked about a path that `where`, a point or a range, did not change.

    It names the step that last changed the path or, failing that, a changed file of the same base name.
    """
    name = shown(path, project.root)
    if latest := last_change(project, path):
        return f"{name} did not change in {where}. The agent last changed it in {latest.point}."
    note = f"The log has no change that an agent made to {name}."
    ending = os.sep + os.path.basename(path)
    agents_moments = (moment for moment in reversed(timeline(project)) if moment.by_agent)
    changed = (other for moment in agents_moments for other in moment.changes)
    namesake = next((shown(other, project.root) for other in changed if other.endswith(ending)), "")
    return f"{note} It has one to {namesake}." if namesake else note


def _moments_of(entry: LogEntry) -> Iterator[Moment]:
    """Yields a moment for each step of a log entry, and a last one for what it changed apart from them."""
    last: dict[str, FileChange] = {}
    for number, step in enumerate(entry.steps, 1):
        for path, change in step.changes.items():
            # A call that went on in the background may have changed the file after a later step did.
            if path not in last or change.seen >= last[path].seen:
                last[path] = change
        yield Moment(Point(entry.id, number), step.changes, by_agent=True, time=step.ended)
    # A task's commit may change a file once more, as a formatter in a commit hook does.
    rest = {
        path: change._replace(before=last[path].after if path in last else change.before, seen=0)
        for path, change in (entry.carried | entry.changes).items()
        if path not in last or last[path].after != change.after
    }
    by_agent = entry.kind == log.TASK and not entry.steps
    yield Moment(Point(entry.id), rest, by_agent, time=int(entry.time * 1e9))


def _is_from_before(state: FileState, time: float) -> bool:
    """Tells whether the state is of a file that was last touched before `time`, in seconds since the
    epoch.
    """
    return (
        state.kind == FILE
        and bool(state.stamp)
        and max(state.stamp.modified, state.stamp.changed) < time * 1e9
    )
