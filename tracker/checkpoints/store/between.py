"""Keeps the changes that are no task's: those made while no call was open, and those that a task has
disowned.

They have no number and are not in the log's list. `restore` reaches their versions.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress

from tracker.base.removals import remove_file
from tracker.base.storage import read_record, write_record
from tracker.checkpoints.store.changes import FileChange, changes_from_record, changes_to_record
from tracker.checkpoints.store.project import Project

_FOLDER = "between"


def keep(project: Project, name: str, changes: dict[str, FileChange]) -> None:
    """Stores changes that belong to no task as the record `name`, replacing it.

    With no changes, it is removed.
    """
    path = project.path(_FOLDER, f"{name}.json")
    if not changes:
        with suppress(FileNotFoundError):
            remove_file(path)
        return
    project.make_folder()
    os.makedirs(project.path(_FOLDER), mode=0o700, exist_ok=True)
    write_record(path, {"changes": changes_to_record(changes)}, durable=False)


def recorded(project: Project) -> Iterator[dict[str, FileChange]]:
    """Yields the changes of each record that belongs to no task, in no order. A damaged one is left out."""
    try:
        names = os.listdir(project.path(_FOLDER))
    except FileNotFoundError:
        return
    for name in names:
        record = read_record(project.path(_FOLDER, name), changes=dict) if name.endswith(".json") else None
        if record is None:
            continue
        try:
            changes = changes_from_record(record["changes"])
        except (KeyError, TypeError, ValueError, AttributeError):
            continue
        yield changes
