"""Remembers the files that rollbacks and undos have written, for as long as they stay so and uncommitted.

A task commits only its own files. So its commit still has what an earlier restore took back, and its entry
has to say what was really there. The same holds for a tracked file that was kept out for a secret in it.
"""

from __future__ import annotations

from tracker.base.files import ABSENT, FILE, FOLDER, Blockers, FileState, is_untouched
from tracker.base.paths import is_within
from tracker.checkpoints.store.changes import FileChange
from tracker.checkpoints.store.copies import has
from tracker.checkpoints.store.likeness import is_still
from tracker.checkpoints.store.project import Project
from tracker.checkpoints.store.saver import Saver
from tracker.git.repositories import Owners
from tracker.git.status import status_of

_RECORD = "restored.json"


def note_restored(project: Project, changes: dict[str, FileChange]) -> None:
    """Records the states in which an undo or a rollback has left the project's files.

    The caller holds its lock.
    """
    inside = {path: change.after for path, change in changes.items() if is_within(path, project.folder)}
    _write(project, _read(project) | {path: _as_file(state) for path, state in inside.items()})


def note_kept_out(project: Project, changes: dict[str, FileChange]) -> None:
    """Records files that were kept out of a task's commit for a secret in them.

    Unlike restored files, they stay noted through later edits, for as long as they differ from HEAD.
    """
    note_restored(project, changes)
    record = project.read(_RECORD)
    project.write(_RECORD, record | {"kept_out": sorted({*record.get("kept_out", ()), *changes})})


def still_restored(project: Project) -> dict[str, FileState]:
    """Returns the saved state of each file that is still as a restore left it, or was kept out of a commit.

    Only those that differ from HEAD count, and it forgets the others. The caller holds the project's lock.
    """
    if not (noted := _read(project)):
        return {}
    blockers, owners = Blockers(), Owners()
    by_work_tree: dict[str, dict[str, FileState]] = {}
    kept_out = project.read(_RECORD).get("kept_out", ())
    for path, state in noted.items():
        now = _as_file(blockers.look(path))
        is_noted = now.kind == state.kind and (now == ABSENT or path in kept_out or is_still(path, state))
        if is_noted and (top := owners.of(path)):
            by_work_tree.setdefault(top, {})[path] = now
    kept = {}
    with Saver(at_any_cost=True) as saver:
        for top, states in by_work_tree.items():
            for path in sorted(states.keys() & status_of(top, states).dirty):
                state, now = noted[path], states[path]
                is_known = now.kind == FILE and state.copy and is_untouched(state, now) and has(state.copy)
                kept[path] = state if is_known else saver.save(path, now)
    if kept != noted:
        _write(project, kept)
    return kept


def _as_file(state: FileState) -> FileState:
    """Returns the state as git sees it, to which a folder is a path with no file."""
    return ABSENT if state.kind == FOLDER else state


def _read(project: Project) -> dict[str, FileState]:
    """Returns the noted state of each file that was restored, or kept out of a commit."""
    return {
        path: FileState.from_record(state) for path, state in project.read(_RECORD).get("files", {}).items()
    }


def _write(project: Project, states: dict[str, FileState]) -> None:
    """Replaces the noted states of restored files.

    A path that is not among them no longer counts as kept out.
    """
    files = {path: state.to_record() for path, state in states.items()}
    kept_out = [path for path in project.read(_RECORD).get("kept_out", ()) if path in states]
    project.write(_RECORD, {"files": files, "kept_out": kept_out})
