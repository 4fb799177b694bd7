"""Clears away what a rollback or an undo that was killed has left in the work tree."""

from __future__ import annotations

import os

from tracker.base.files import ABSENT, Blockers
from tracker.base.locks import locked
from tracker.base.removals import remove_file
from tracker.checkpoints.store import log
from tracker.checkpoints.store.drafts import clear_draft, remove_empty_parents
from tracker.checkpoints.store.project import Project

_RECORD = "writing.json"


def note_writing(project: Project, number: int) -> None:
    """Records that the entry `number` is about to write files, so that its leftovers are found if it is
    killed.

    The caller holds the project's lock until it has called `note_written`.
    """
    project.write(_RECORD, {"entry": number})


def note_written(project: Project) -> None:
    """Records that the undo or rollback has finished writing files, and has left nothing behind."""
    remove_file(project.path(_RECORD))


def clear_leftovers(project: Project) -> None:
    """Removes the half-written files and the empty new folders of an undo or rollback that was killed, if one
    was.
    """
    if not os.path.exists(project.path(_RECORD)):
        return
    with locked(project.path()):
        if not (record := project.read(_RECORD)):
            return
        entry = next((entry for entry in log.entries(project) if entry.id == record.get("entry")), None)
        changes = entry.changes if entry else {}
        blockers = Blockers()
        try:
            for folder in {os.path.dirname(path) for path in changes if not blockers.of(path)}:
                clear_draft(folder)
            for path, change in changes.items():
                if change.before == ABSENT:
                    remove_empty_parents(path, change.within)
            note_written(project)
        except OSError:
            pass  # A draft that cannot be removed now must not stand in the way of an undo.
