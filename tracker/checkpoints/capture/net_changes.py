"""Makes one change for each path out of all that a task's calls did to it."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import dropwhile, pairwise
from typing import NamedTuple

from tracker.base.files import ABSENT, FILE, LINK, UNKNOWN, FileState
from tracker.base.paths import is_within, parent_of
from tracker.checkpoints.store.changes import AGENT, CARRIED, FileChange
from tracker.checkpoints.store.likeness import is_same
from tracker.checkpoints.store.results import Result

_History = list[tuple[Result, FileChange]]


class NetChanges(NamedTuple):
    """As in a `LogEntry`."""

    changes: dict[str, FileChange]
    carried: dict[str, FileChange]
    overwritten: list[tuple[str, FileState]]


def merged(results: Iterable[Result]) -> NetChanges:
    """Each path's first state and its last, where those differ, and the versions by others in between."""
    histories: dict[str, _History] = {}
    # A new folder has no change of its own while a file in it has one. Each is here with the folder above.
    made: dict[str, str] = {}
    for result in sorted(results, key=lambda result: result.ended):
        for path, change in result.changes.items():
            if path in made and path not in histories:
                change = change._replace(before=ABSENT, within=made[path])
            histories.setdefault(path, []).append((result, change))
        new = {
            (parent_of(path), each.within) for path, each in result.changes.items() if each.before == ABSENT
        }
        for folder, within in new:
            while folder != within and is_within(folder, within) and made.get(folder) != within:
                made[folder], folder = within, parent_of(folder)
    net = NetChanges({}, {}, [])
    for path, steps in sorted(histories.items()):
        first, last = steps[0][1], steps[-1][1]
        if first.by == CARRIED:
            net.carried[path] = first._replace(after=last.after)
        own = list(dropwhile(lambda step: step[1].by == CARRIED, steps))
        if len(steps) == len(own) == 1 and first.before.kind != first.after.kind:
            net.changes[path] = first
        elif own:
            _merge(path, own, net)
        if path in net.carried and path not in net.changes and is_same(first.before, last.after):
            del net.carried[path]
    return net


def _merge(path: str, steps: _History, net: NetChanges) -> None:
    first, last = min(steps, key=lambda step: step[0].started)[1], steps[-1][1]
    before, foreign = first.before, _foreign_versions(steps, first.before)
    if before != UNKNOWN and is_same(before, last.after):
        foreign = [state for state in foreign if not is_same(state, last.after)]
        if not foreign:
            return
        # All that the task has done to the file, in the end, is to wipe out somebody's edit.
        before = foreign.pop()
    own = [change for _, change in steps if change.by != CARRIED]
    by = AGENT if any(change.by == AGENT for change in own) else own[0].by
    is_mixed = _is_mixed(steps) or any(change.mixed for change in own)
    unforeseen = all(change.unforeseen for change in own)
    net.changes[path] = FileChange(before, last.after, first.within, by, is_mixed, unforeseen)
    net.overwritten.extend((path, state) for state in foreign)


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
