"""This module keeps a project's record of the entries that have been reviewed."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import NamedTuple

from tracker.base.locks import locked
from tracker.checkpoints import LogEntry, Project, log

_RECORD = "review.json"
_LOCK_SECONDS = 10


class Sighting(NamedTuple):
    """A sighting says how an entry stood when it was read, so that a later review can tell whether it has
    grown.
    """

    # When its file was written, in nanoseconds. While that stays, the file need not be read again.
    written: int
    # What grows when more is learnt of a task, and stays when the store only gives up a copy or a command.
    extent: tuple[int, ...]
    # The entries that it took back whole, and in part.
    reverts: tuple[int, ...] = ()
    reverts_in_part: tuple[int, ...] = ()

    @classmethod
    def of(cls, entry: LogEntry, written: int) -> Sighting:
        """Returns the sighting of an entry whose file was `written` at that time."""
        ended = max((step.ended for step in entry.steps), default=0)
        seen = [change.seen for step in entry.steps for change in step.changes.values()]
        extent = len(entry.steps), len(entry.questions), len(seen), max(seen, default=0), ended
        if entry.state != log.DONE:
            return cls(written, extent)
        return cls(written, extent, entry.reverts, entry.reverts_in_part)


def reviewed_in(project: Project) -> dict[int, Sighting]:
    """Returns the reviewed entries by their numbers. With a damaged record, all entries are new again."""
    try:
        return {
            int(number): Sighting(
                int(written), tuple(extent), tuple(map(int, whole)), tuple(map(int, in_part))
            )
            for number, (written, extent, whole, in_part, *_) in project.read(_RECORD)
            .get("entries", {})
            .items()
        }
    except (AttributeError, TypeError, ValueError):
        return {}


def note_reviewed(project: Project, sightings: Mapping[int, Sighting]) -> None:
    """Adds the entries to the project's record of reviewed ones, which another review may have added to
    meanwhile.
    """
    # A project that has been forgotten or moved meanwhile must not get a folder again.
    if not sightings or not os.path.isdir(project.path("log")):
        return
    with locked(project.path("review"), _LOCK_SECONDS):
        known = reviewed_in(project) | dict(sightings)
        entries = {str(number): known[number] for number in log.entry_ids(project) if number in known}
        project.write(_RECORD, {"entries": entries})
