"""Lists the entries of several logs as one, and reads in full only those that the caller takes."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Sequence

from tracker.checkpoints.store import log
from tracker.checkpoints.store.log import LogEntry
from tracker.checkpoints.store.project import Project

# An entry's time comes before any text of a user's, in the first few fields of its record.
_TIME = re.compile(rb'"time": ([0-9]+\.[0-9]+),')
_START_BYTES = 256


def merged_entries(
    projects: Sequence[Project], since: float | None, on_damage: Callable[[str], None]
) -> Iterator[tuple[Project, LogEntry]]:
    """Yields the entries that ended at `since` or later, newest first. The caller masks their texts.

    One project's entries are in the order of their numbers. `on_damage` gets each file that is left out.
    """
    places = [(project, number) for project in projects for number in log.entry_ids(project)]
    if since is not None or len(projects) > 1:
        folders = {project: project.path("log") for project in projects}
        times = {place: _time_of(*place, folders[place[0]]) for place in places}
        places = [place for place in places if since is None or times[place] >= since]
        if len(projects) > 1:
            places.sort(key=times.__getitem__, reverse=True)
    for project, number in places:
        if entry := log.unmasked_entry(project, number):
            yield project, entry
        elif os.path.exists(path := log.path_of(project, number)):
            on_damage(path)


def newest_time(project: Project) -> float:
    """Returns the time of the entry with the highest number, or 0 for an empty log."""
    numbers = log.entry_ids(project)
    return _time_of(project, numbers[0], project.path("log")) if numbers else 0


def _time_of(project: Project, number: int, folder: str) -> float:
    """Returns the time of a log entry, if possible from the first bytes of its file in `folder`.

    A damaged entry has the time of its file, and one that cannot be opened has 0.
    """
    try:
        with open(path := f"{folder}{os.sep}{number}.json", "rb", buffering=0) as file:
            found = _TIME.search(file.read(_START_BYTES))
        if found:
            return float(found[1])
        entry = log.unmasked_entry(project, number)
        return entry.time if entry else os.path.getmtime(path)
    except OSError:
        return 0
