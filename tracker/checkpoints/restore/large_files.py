"""Works out what an undo does about files of which the store has no copy, and may have no room for one."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import chain, takewhile

from tracker.base.files import FILE, FileState, look
from tracker.checkpoints.capture.task_entries import record_latest
from tracker.checkpoints.history.reversals import Reversal
from tracker.checkpoints.restore.plans import FileStep
from tracker.checkpoints.store import authors, between, copies, log
from tracker.checkpoints.store.changes import FileChange, identity_of, lost_among
from tracker.checkpoints.store.log import LogEntry
from tracker.checkpoints.store.project import Project
from tracker.checkpoints.store.saver import MIB, Saver


def too_large_among(steps: list[FileStep], files: Mapping[str, FileChange]) -> set[str]:
    """Returns the files that the steps replace, and that may be too large to save first.

    Packed, they may yet fit.

    A file is left out if the store has a copy of it already, from its change among `files`.
    """
    room, too_large = copies.Room(), set()
    for step in (step for step in steps if step.now.size > MIB):
        left = files[step.path].after if step.path in files else None
        if left and left.copy and left.stamp.has_size_and_time_of(step.now.stamp):
            continue
        if step.now.size > min(room.in_store(step.path, step.now.size, is_urgent=True), room.on_disk()):
            too_large.add(step.path)
    return too_large


def expendable_among(project: Project, entry: LogEntry, too_large: Mapping[str, Reversal]) -> frozenset[str]:
    """Returns those of the files, too large to save, that an undo may remove with no copy.

    They are surely the agent's own output, and nothing else.
    """
    agents_own = [
        path
        for path, reversal in too_large.items()
        if reversal.taken == {authors.AGENT} and not reversal.has_other_work
    ]
    if agents_own and entry.kind == log.TASK and not _has_lost_a_file_since(project, entry):
        return frozenset(agents_own)
    return frozenset()


def _has_lost_a_file_since(project: Project, task: LogEntry) -> bool:
    """Tells whether any file has gone with no copy since the task began.

    What the task has made may then be all that is left of that file, as after `cp` or `gzip`.
    """
    record_latest(project)
    entries = takewhile(lambda entry: entry.id >= task.id, log.entries(project))
    outside = (
        {path: change for path, change in changes.items() if change.seen >= task.started * 1e9}
        for changes in between.recorded(project)
    )
    return any(map(lost_among, chain((entry.changes for entry in entries), outside)))


def only_moved(entry: LogEntry, wanted: Mapping[str, FileState]) -> dict[str, str]:
    """Finds the `wanted` files that have no copy but were only moved, and returns each new path by the old
    one.
    """
    unsaved = {
        identity_of(state): path
        for path, state in wanted.items()
        if state.kind == FILE and not state.is_saved
    }
    new_names = {}
    for path in entry.changes if unsaved else ():
        now = look(path)
        if now.kind == FILE and identity_of(now) in unsaved:
            new_names[unsaved[identity_of(now)]] = path
    return new_names


def found_again(entry: LogEntry, wanted: Mapping[str, FileState]) -> dict[str, FileState]:
    """Saves the `wanted` files that have no copy and were only moved, from where they are now.

    It returns their states, with the copy, by their old paths. This is for those that cannot simply be moved
    back.
    """
    states = {}
    with Saver(at_any_cost=True) as saver:
        for source, path in only_moved(entry, wanted).items():
            saved = saver.save(path)
            states[source] = wanted[source]._replace(copy=saved.copy, attributes=saved.attributes)
    return states
