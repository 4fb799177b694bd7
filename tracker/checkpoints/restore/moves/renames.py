"""Takes other people's work along when a rename is undone, and follows a file that they have renamed."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping

from guard.spellings import Spellings
from tracker.base.files import ABSENT, FILE, FOLDER, Blockers, FileState, look
from tracker.base.paths import ancestors, parent_of
from tracker.checkpoints.capture.task_entries import record_latest
from tracker.checkpoints.history.reversals import Choices, Reversal, reversal_of
from tracker.checkpoints.store import between
from tracker.checkpoints.store.changes import FileChange
from tracker.checkpoints.store.likeness import is_same
from tracker.checkpoints.store.moves.journeys import Journey
from tracker.checkpoints.store.net_changes import History
from tracker.checkpoints.store.project import Project
from tracker.checkpoints.store.saver import Saver

_NOTHING = Reversal(None, frozenset(), frozenset())


def carried_back(
    journeys: list[Journey],
    reversals: Mapping[str, Reversal],
    histories: Mapping[str, History],
    choices: Choices,
) -> dict[str, Reversal]:
    """Takes somebody's edits to a file that the task has moved along to the file's first path.

    The edits may have come on its way or since. It returns the reversals that change for that, by path.
    """
    changed: dict[str, Reversal] = {}
    with Saver() as saver:
        for journey in journeys:
            is_edited = any(_holds_other_work(reversals.get(path, _NOTHING)) for path in journey.paths[1:])
            if not (is_edited and _is_taken_back(journey, reversals, histories)):
                continue
            if journey.source != journey.target and os.path.lexists(journey.source):
                continue
            # It is reversed as if it had had its last name all along.
            whole = reversal_of(journey.target, journey.history, look(journey.target), choices, saver)
            if not (whole.wanted and whole.wanted.copy) or whole.conflict:
                continue
            changed |= dict.fromkeys(reversals.keys() & journey.paths, _NOTHING)
            changed[journey.target] = Reversal(ABSENT, whole.taken, frozenset())
            changed[journey.source] = whole
    return changed


def _holds_other_work(reversal: Reversal) -> bool:
    """Tells whether undoing the path by itself would run into somebody's edit."""
    return bool(reversal.conflict) or reversal.stops_at_an_edit


def _is_taken_back(
    journey: Journey, reversals: Mapping[str, Reversal], histories: Mapping[str, History]
) -> bool:
    """Tells whether the undo reverses each of the moves, and no other file has been at those paths."""
    recorded = sum(len(histories[path]) for path in set(journey.paths))
    if recorded != len(journey.history) + len(journey.departures):
        return False
    if any(arrival.before != ABSENT for arrival in journey.arrivals):
        return False
    if not {journey.source, journey.target} <= reversals.keys():
        return False
    taken = reversals[journey.source].taken | reversals[journey.target].taken
    return all(half.is_edit and half.author in taken for half in (*journey.departures, *journey.arrivals))


def first_places(journeys: list[Journey], reversals: Mapping[str, Reversal]) -> dict[str, str]:
    """Finds what would come back in a folder that was only a stop between two moves, and is gone.

    Somebody has put it there meanwhile. Returns the path that each has where that folder came from.
    """
    origins = _origins_of_stops(journeys)
    places = {}
    for path, reversal in reversals.items() if origins else ():
        stop = next(filter(origins.__contains__, ancestors(path)), None)
        if stop and reversal.wanted not in (None, ABSENT) and not _holds_other_work(reversal):
            places[path] = origins[stop] + path.removeprefix(stop)
    return places


def will_be_free(path: str, wanted: FileState | None, reversals: Mapping[str, Reversal]) -> bool:
    """Tells whether the undo leaves the path empty, or as the folder that is wanted there."""
    reversal = reversals.get(path, _NOTHING)
    state = reversal.wanted or look(path)
    is_folder_already = wanted is not None and wanted.kind == state.kind == FOLDER
    return (state == ABSENT or is_folder_already) and not (reversal.conflict or Blockers().of(path))


def _origins_of_stops(journeys: list[Journey]) -> dict[str, str]:
    """Finds the folders that moved files only passed through, and that are gone.

    It returns, for each of them, the folder that its files first came from, if that is just one.
    """
    origins: dict[str, set[str]] = {}
    for journey in journeys:
        for stop, arrival in zip(journey.paths[1:-1], journey.arrivals, strict=False):
            for folder, origin in _folders_moved(journey.source, stop, arrival.within):
                origins.setdefault(folder, set()).add(origin)
    gone = [folder for folder in origins if not os.path.lexists(folder)]
    return {folder: min(origins[folder]) for folder in gone if len(origins[folder]) == 1}


def _folders_moved(old: str, new: str, within: str) -> Iterator[tuple[str, str]]:
    """Yields each new folder below `within`, with the one that had the file under the same name."""
    while os.path.basename(old) == os.path.basename(new) and len(parent_of(new)) > len(within):
        old, new = parent_of(old), parent_of(new)
        yield new, old


def renamed_since(
    project: Project, reversals: dict[str, Reversal], files: dict[str, FileChange], spellings: Spellings
) -> dict[str, str]:
    """Returns the new name of each file that someone has renamed after the task had written it."""
    missing = {
        path: change.after.copy
        for path, change in files.items()
        if path in reversals and reversals[path].has_other_work and change.after.copy and change.after.size
        if not (os.path.lexists(path) or is_same(change.before, change.after))
    }
    if not missing:
        return {}
    record_latest(project)
    new_names = {}
    for changes in between.recorded(project):
        made = {change.after.copy: path for path, change in changes.items() if change.before == ABSENT}
        for path in missing.keys() & map(spellings.of, changes):
            if missing[path] in made and look(made[missing[path]]).kind == FILE:
                new_names[path] = made[missing[path]]
    return new_names
