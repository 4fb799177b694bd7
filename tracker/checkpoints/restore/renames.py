"""Follows a file through a rename, which a scan sees as one file deleted and another made."""

from __future__ import annotations

import os

from tracker.base.files import ABSENT, FILE, look
from tracker.checkpoints.capture.task_entries import record_latest
from tracker.checkpoints.restore.merges import three_way
from tracker.checkpoints.restore.reversals import Reversal
from tracker.checkpoints.store import between
from tracker.checkpoints.store.changes import FileChange
from tracker.checkpoints.store.project import Project
from tracker.checkpoints.store.saver import Saver


def carried_back(
    reversals: dict[str, Reversal], files: dict[str, FileChange], first_copies: dict[str, str]
) -> dict[str, Reversal]:
    """Where the task renamed a file that someone has edited since, that edit goes back to the old name.

    `first_copies` has the content with which the task made each new file. Returns the reversals that change.
    """
    edited = [path for path, each in reversals.items() if each.conflict and each.wanted == ABSENT]
    sources = {
        each.wanted.copy: path
        for path, each in (reversals.items() if edited else ())
        if each.wanted and each.wanted.size and files[path].after == ABSENT and not each.conflict
    }
    changed = {}
    with Saver() as saver:
        for path in edited:
            old_name = sources.pop(first_copies.get(path) or "no copy", None)
            if old_name is None or (now := saver.save(path)).kind != FILE or not now.copy:
                continue
            source = reversals[old_name]
            merged, conflict = three_way(path, files[path].after, now, source.wanted or ABSENT)
            if not conflict:
                changed[old_name] = source._replace(wanted=merged, has_other_work=True)
                changed[path] = reversals[path]._replace(conflict="", has_other_work=False)
    return changed


def renamed_since(
    project: Project, reversals: dict[str, Reversal], files: dict[str, FileChange]
) -> dict[str, str]:
    """Returns the new name of each file that someone has renamed after the task had written it."""
    missing = {
        change.after.copy: path
        for path, change in files.items()
        if path in reversals and reversals[path].has_other_work and change.after.copy and change.after.size
        if not os.path.lexists(path)
    }
    if not missing:
        return {}
    record_latest(project)
    return {
        missing[change.after.copy]: path
        for changes in between.recorded(project)
        for path, change in changes.items()
        if change.before == ABSENT and change.after.copy in missing and look(path).kind == FILE
        if missing[change.after.copy] in changes
    }
