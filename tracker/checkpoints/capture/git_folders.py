"""Adds to a call's result what it did in git folders, which no scan enters."""

from __future__ import annotations

import os
import time

from tracker.base.files import ABSENT, changed_at
from tracker.base.paths import is_covered, is_within
from tracker.checkpoints.capture.claims import Claims
from tracker.checkpoints.capture.tasks import Task
from tracker.checkpoints.capture.watches import Watch
from tracker.checkpoints.store.changes import CARRIED, GIT, FileChange
from tracker.checkpoints.store.repository_changes import RepositoryChange
from tracker.checkpoints.store.results import Result
from tracker.checkpoints.store.saver import SAVING_SECONDS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tracker.checkpoints.capture.journal import Journal


def with_repositories(result: Result, task: Task, watch: Watch, within_ns: float = float("inf")) -> Result:
    """What changed later than `within_ns` after the call began is taken to be the user's work."""
    deadline = time.monotonic() + SAVING_SECONDS
    found, files = watch.repositories.changes(deadline, lambda top: _is_passing(top, task))
    changes = result.changes if found else _without_carried(result.changes)
    # A command that names git's files has them among its own.
    found = {
        top: change._replace(
            files={path: each for path, each in change.files.items() if path not in result.changes}
        )
        for top, change in found.items()
        if change.destroyed or _changed_at(change) - watch.started <= within_ns
    }
    if found:
        from tracker.checkpoints.repository.others import without_others

        found = without_others(found, Claims(task, watch.started, watch.job).repositories())
    return result._replace(changes=changes | files, repositories=found)


def with_own_repositories(watch: Watch, journal: Journal | None) -> Watch:
    """Without those in which the recorder has seen the call write nothing. The user may have, meanwhile."""
    if journal is None or watch.forecast.delegates:
        return watch
    snapshots = watch.repositories.snapshots
    own = {
        at: name for at, name in snapshots.items() if "/.git" not in at or is_covered(at, journal.git_folders)
    }
    return watch._replace(repositories=watch.repositories._replace(snapshots=own))


def _without_carried(changes: dict[str, FileChange]) -> dict[str, FileChange]:
    """Where no repository has changed, `--git` has nothing to take back, so a plain undo has to."""
    return {path: each._replace(by=GIT) if each.by == CARRIED else each for path, each in changes.items()}


def _is_passing(top: str, task: Task) -> bool:
    """Whether the task itself has made the repository, in a new folder or in the place of another."""
    return any(
        (top in result.repositories and result.repositories[top].destroyed)
        or any(
            change.before == ABSENT and is_within(path, top) and not is_within(change.within, top)
            for path, change in result.changes.items()
        )
        for result in task.results()
    )


def _changed_at(change: RepositoryChange) -> int:
    names = ("reftable", *change.moved_refs, *change.files)
    return max(changed_at(os.path.join(change.folder, name)) for name in names)
