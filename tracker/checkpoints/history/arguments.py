"""Reads the words with which a user names a point, a range and paths. Paths start from the folder `here`."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from grammar.errors import RingfenceError
from guard.spellings import real_path
from tracker.base.events import Session
from tracker.base.paths import is_within, joined, relative
from tracker.checkpoints.history.all_versions import differences_at, last_spelling
from tracker.checkpoints.history.database_history import databases_between
from tracker.checkpoints.history.own_changes import own_changes
from tracker.checkpoints.history.points import Point, entry_at, latest, latest_with_changes, selected
from tracker.checkpoints.history.timeline import changes_between, why_unchanged
from tracker.checkpoints.store.changes import FileChange
from tracker.checkpoints.store.database_changes import DatabaseChange
from tracker.checkpoints.store.project import Project
from tracker.git.repositories import top_of

_NUMBERS = re.compile(r"\.*[0-9][0-9.]*")
_ONE_POINT = "Name one entry such as 3, or one step such as 3.2, and put it before any path."
_ONE_SPAN = "Name one entry such as 3, step such as 3.2 or range such as 3.1..4, and put it before any path."


class Selection(NamedTuple):
    """A selection is the changes that a user has named on the command line, by a point or range and by paths.

    `point` is None for a range. `notes` are about the paths that were named, and did not change there.
    """

    name: str
    point: Point | None
    changes: dict[str, FileChange]
    notes: list[str]
    # There are none if paths were named.
    databases: tuple[DatabaseChange, ...]


def changes_named(
    project: Project, words: Sequence[str], here: str = os.curdir, session: Session | None = None
) -> Selection:
    """Returns the changes that the arguments `[N | N.M | A..B] [PATH...]` name.

    With no number, it takes the latest entry with changes. Inside an agent, that is the `session`'s own
    latest task.
    """
    first, dots, last = words[0].partition("..") if words else ("", "", "")
    start, end = Point.parse(first), Point.parse(last)
    # One end of a range may be left out, but an end that is written must be a point.
    are_ends_valid = (start or not first) and (end or not last)
    if dots and (start or end) and are_ends_valid:
        point = None
        paths = paths_in(project, words[1:], here, _ONE_SPAN)
        start, end = start or Point(0), end or latest(project, "show")
        name = f"{start}..{end}"
        changes = changes_between(project, start, end, paths)
        databases = databases_between(project, start, end)
    else:
        point, paths = point_and_paths(project, words, here, _ONE_SPAN)
        point = point or latest_with_changes(project, "show", session)[0]
        entry = entry_at(project, point)
        name = str(point)
        changes = selected(own_changes(entry), paths)
        databases = entry.databases
    notes = [why_unchanged(project, name, path) for path in paths if not selected(changes, [path])]
    return Selection(name, point, changes, notes, () if paths else databases)


def point_and_paths(
    project: Project, words: Sequence[str], here: str = os.curdir, advice: str = _ONE_POINT
) -> tuple[Point | None, list[str]]:
    """Reads the arguments `[N | N.M] [PATH...]`, and returns the point, or None, and the absolute paths."""
    point = Point.parse(words[0]) if words else None
    return point, paths_in(project, words[1:] if point else words, here, advice)


def paths_in(project: Project, names: Sequence[str], here: str = os.curdir, advice: str = "") -> list[str]:
    """Returns the absolute paths that a user's `names` stand for, as the log spells them.

    The files need not exist. A name that looks like an entry's number and is no file is an error, which ends
    with the `advice`. A `{}` in the advice stands for that name.
    """
    if "" in names:
        raise RingfenceError("A path is empty.")
    paths = {name: _logged_path(project, name, real_path(here)) for name in names}
    for name, path in paths.items():
        if _NUMBERS.fullmatch(name) and not (os.path.lexists(path) or differences_at(project, [path])):
            raise RingfenceError(f"{name} is no file here. {advice.replace('{}', name)}".rstrip())
    return list(dict.fromkeys(last_spelling(project, path) for path in paths.values()))


def _logged_path(project: Project, name: str, here: str) -> str:
    """Returns the absolute path under which the log has the file that a user calls `name` in `here`.

    The log may have it at a link's target, or at the same place in the project's own work tree. If it has the
    file nowhere, the path is returned as it was named.
    """
    folder, last = os.path.split(os.path.join(here, name))
    path = os.path.normpath(os.path.join(real_path(folder), last))
    # A write through a link is logged where it landed.
    spellings = [path, real_path(path)]
    top = top_of(here)
    if top and not is_within(top, project.folder) and is_within(path, top):
        spellings.append(joined(project.folder, relative(path, top)).rstrip(os.sep))
    if len(set(spellings)) == 1:
        return path
    return next((spelling for spelling in spellings if differences_at(project, [spelling])), path)
