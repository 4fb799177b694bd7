"""Makes one change for each path out of all that a task's calls did to it."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import pairwise

from tracker.base.files import FILE, LINK, UNKNOWN, FileState
from tracker.checkpoints.capture.tasks import Result
from tracker.checkpoints.store.changes import AGENT, CARRIED, FileChange
from tracker.checkpoints.store.copies import is_same

_History = list[tuple[Result, FileChange]]


def merged(results: Iterable[Result]) -> tuple[dict[str, FileChange], tuple[tuple[str, FileState], ...]]:
    """Each path's first state and its last, where those differ, and the versions by others in between."""
    histories: dict[str, _History] = {}
    for result in sorted(results, key=lambda result: result.ended):
        for path, change in result.changes.items():
            if path in histories or change.by != CARRIED:
                histories.setdefault(path, []).append((result, change))
    changes, overwritten = {}, list[tuple[str, FileState]]()
    for path, steps in sorted(histories.items()):
        first, last = min(steps, key=lambda step: step[0].started)[1], steps[-1][1]
        before, foreign = first.before, _foreign_versions(steps, first.before)
        if before != UNKNOWN and is_same(before, last.after):
            foreign = [state for state in foreign if not is_same(state, last.after)]
            if not foreign:
                continue
            # All that the task has done to the file, in the end, is to wipe out somebody's edit.
            before = foreign.pop()
        authors = [change.by for _, change in steps if change.by != CARRIED]
        by = AGENT if AGENT in authors else authors[0]
        changes[path] = FileChange(before, last.after, first.within, by, _is_mixed(steps))
        overwritten += [(path, state) for state in foreign]
    return changes, tuple(overwritten)


def _is_mixed(steps: _History) -> bool:
    return any(
        later.started > earlier.ended and new.by == AGENT and not is_same(old.after, new.before)
        for (earlier, old), (later, new) in pairwise(steps)
    )


def _foreign_versions(steps: _History, original: FileState) -> list[FileState]:
    """What a call found in the file, though the call before it had left something else."""
    return [
        new.before
        for (_, old), (_, new) in pairwise(steps)
        if new.by != CARRIED and new.before.kind in (FILE, LINK) and new.before.is_saved
        if not is_same(old.after, new.before) and not is_same(original, new.before)
    ]
