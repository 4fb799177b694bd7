"""Writes earlier versions of a project's files into another folder.

It only ever makes new files. So nothing has to be saved first, and the log gets no entry.
"""

from __future__ import annotations

import os
from typing import NamedTuple

from grammar.errors import RingfenceError
from guard.spellings import real_path
from tracker.base.files import ABSENT, FILE, FOLDER, LINK, Blockers, FileState, look
from tracker.base.paths import ancestors, is_within, joined, relative, shown
from tracker.base.removals import remove_file
from tracker.checkpoints.restore.plans import fault_in
from tracker.checkpoints.store.blobs import with_copies
from tracker.checkpoints.store.copies import write_out
from tracker.checkpoints.store.drafts import make_link
from tracker.checkpoints.store.likeness import is_still
from tracker.checkpoints.store.project import Project


class Export(NamedTuple):
    """An export is what is to be written in `folder`. Its paths are those that the files get there."""

    folder: str
    files: dict[str, FileState]
    # The paths that have the wanted version already.
    present: list[str]
    # A message for each path that cannot be written.
    obstacles: list[str]


def plan_export(project: Project, versions: dict[str, FileState], folder: str) -> Export:
    """Plans how the files and links among the versions would be written into `folder`.

    Nothing is written yet.

    A folder is made only for what is in it. A path that is taken by something else is listed as an obstacle.
    """
    folder = real_path(folder)
    if os.path.lexists(folder) and not os.path.isdir(folder):
        raise RingfenceError(f"{folder} is not a folder.")
    wanted = {path: state for path, state in versions.items() if state != ABSENT and state.kind != FOLDER}
    export = Export(folder, {}, [], [])
    blockers = Blockers()
    for path, state in sorted(with_copies(wanted).items()):
        target = joined(folder, _name_of(path, project))
        planned_above = (above for above in ancestors(target) if above in export.files)
        blocker = blockers.of(target) or next(planned_above, None)
        if blocker:
            fault = f"{shown(blocker, folder)} is a file or a symbolic link"
        elif look(target) == ABSENT and target not in export.files:
            fault = fault_in(state, ABSENT) or ""
            if not fault and state.kind not in (FILE, LINK):
                fault = "it has no content"
        elif is_still(target, state):
            export.present.append(target)
            continue
        else:
            fault = "something else is there already"
        if fault:
            export.obstacles.append(f"{shown(target, folder)}: {fault}")
        else:
            export.files[target] = state
    return export


def write_export(export: Export) -> None:
    """Writes the planned files and links. It raises rather than replace a file that has come since."""
    for path, state in export.files.items():
        os.makedirs(os.path.dirname(path), exist_ok=True)
        if os.path.lexists(path) or Blockers().of(path):
            raise RingfenceError(f"{path} was not written, since something has taken its place.")
        if state.kind == LINK:
            make_link(state.target, path)
            continue
        try:
            write_out(state.copy, path)
        except FileExistsError:
            raise
        except BaseException:
            # Half a file would be in the way of the next attempt.
            if os.path.lexists(path):
                remove_file(path)
            raise
        os.chmod(path, state.mode)


def _name_of(path: str, project: Project) -> str:
    """Returns the relative path that a file gets in the export's folder.

    A file outside the project goes under its whole path, as in an archive.
    """
    if is_within(path, project.folder):
        return relative(path, project.folder)
    return path.replace(":", "", 1).lstrip(os.sep) if os.name == "nt" else path.lstrip(os.sep)
