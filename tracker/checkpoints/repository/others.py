"""Takes out of a call's changes to repositories what others are known to have done while it ran."""

from __future__ import annotations

from collections.abc import Iterable

from tracker.checkpoints.store.repository_changes import Moves, Repositories


def without_others(ours: Repositories, theirs: Iterable[Repositories]) -> Repositories:
    """`theirs` are in the order in which they happened."""
    others = [change for each in theirs for change in each.values()]
    left = {}
    for top, change in ours.items():
        shared = [other for other in others if other.held == change.held]
        own = [other for other in shared if other.folder == change.folder]
        refs = [
            {name: move for name, move in other.refs.items() if other in own or name.startswith("refs/")}
            for other in shared
        ]
        files = {
            path: each
            for path, each in change.files.items()
            if not any(path in other.files for other in shared)
        }
        index = _between(change.staged, [other.staged for other in own])
        change = change._replace(refs=_between(change.refs, refs), staged=index, files=files).net()
        if change.has_steps or change.destroyed:
            left[top] = change
    return left


def _between(ours: Moves, theirs: list[Moves]) -> Moves:
    """Our part of each move is what is left after theirs at its start and at its end."""
    left = {}
    for name, (old, new) in ours.items():
        moves = [each[name] for each in theirs if name in each]
        for start, end in moves:
            old = end if start == old != new else old
        for start, end in reversed(moves):
            new = start if end == new != old else new
        left[name] = old, new
    return left
