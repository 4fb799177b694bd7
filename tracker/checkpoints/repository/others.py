"""Takes out of a call's changes to repositories what others are known to have done while it ran."""

from __future__ import annotations

from collections.abc import Iterable

from tracker.checkpoints.store.repository_changes import Moves, Repositories


def without_others(ours: Repositories, theirs: Iterable[Repositories]) -> Repositories:
    """Returns our changes to repositories without the moves of refs, staging and files that `theirs` account
    for.

    `theirs` are in the order in which they happened. A repository with nothing left is dropped.
    """
    others = [change for repositories in theirs for change in repositories.values()]
    left = {}
    for top, change in ours.items():
        in_same_repository = [other for other in others if other.held == change.held]
        in_same_tree = [other for other in in_same_repository if other.folder == change.folder]
        refs = [
            {
                name: move
                for name, move in other.refs.items()
                if other in in_same_tree or name.startswith("refs/")
            }
            for other in in_same_repository
        ]
        files = {
            path: file_change
            for path, file_change in change.files.items()
            if not any(path in other.files for other in in_same_repository)
        }
        index = _between(change.staged, [other.staged for other in in_same_tree])
        change = change._replace(refs=_between(change.refs, refs), staged=index, files=files).net()
        if change.has_steps or change.destroyed:
            left[top] = change
    return left


def _between(ours: Moves, theirs: list[Moves]) -> Moves:
    """Returns each of our moves from an old value to a new one, without others' moves at its two ends.

    If we saw a branch go from A to C, and somebody else moved it from A to B, our part is from B to C.
    """
    left = {}
    for name, (old, new) in ours.items():
        moves = [other[name] for other in theirs if name in other]
        for start, end in moves:
            if start == old and old != new:
                old = end
        for start, end in reversed(moves):
            if end == new and old != new:
                new = start
        left[name] = old, new
    return left
