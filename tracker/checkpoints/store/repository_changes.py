"""Describes what happened to one work tree's repository, and how several such changes add up."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from tracker.base.files import ABSENT
from tracker.base.paths import ancestors
from tracker.base.storage import known_keys
from tracker.checkpoints.store.changes import FileChange, changes_from_record, changes_to_record

# By name, the value before and the value after.
Moves = dict[str, tuple[str, str]]


class ReplacedBranch(NamedTuple):
    """A forced push has moved a remote's branch from the commit `before` to `after`."""

    remote: str
    branch: str
    before: str
    after: str


class RepositoryChange(NamedTuple):
    """This is what a call, a task or an undo did to one repository's refs, index and other files.

    The values of `refs` and `staged` are those of `tracker.git.refs` and `tracker.git.index`. A ref whose two
    values are the same did not move, but the rest makes sense only while it stays there.
    """

    # Where the work tree's HEAD is.
    folder: str
    # The key of the folder in the store that keeps its objects.
    held: str
    refs: Moves
    staged: Moves
    # Its configuration, hooks and linked work trees, and the state of a merge or a rebase.
    files: dict[str, FileChange]
    # The objects that those files name.
    objects: tuple[str, ...] = ()
    # The refs that someone else moved between two of these moves.
    mixed: tuple[str, ...] = ()
    # The git folder, if nothing of it was left. Its files are among the entry's own changes.
    destroyed: str = ""
    # Only in a plan: the git folder is not there until the plan's files are back.
    comes_back: bool = False
    # The work trees that were on one of these refs when it moved.
    moved_in: tuple[str, ...] = ()
    # The names at which the task's commit left the user's staged version in the index, and not its own.
    still_staged: tuple[str, ...] = ()
    # `objects` has the former commit of each of these.
    replaced: tuple[ReplacedBranch, ...] = ()
    # Why `staged` is incomplete, if the index has changed and could not be read.
    staged_fault: str = ""

    @property
    def moved_refs(self) -> Moves:
        """Returns the refs that have moved, each with its value before and after."""
        return {name: (old, new) for name, (old, new) in self.refs.items() if old != new}

    @property
    def restaged(self) -> Moves:
        """Returns the entries of git's index that have changed, each with its value before and after."""
        return {name: (old, new) for name, (old, new) in self.staged.items() if old != new}

    @property
    def has_steps(self) -> bool:
        """Tells whether the change leaves `undo --git` anything to do."""
        return bool(self.moved_refs or self.restaged or self.files or self.replaced or self.staged_fault)

    def then(self, later: RepositoryChange) -> RepositoryChange:
        """Returns the one change that this one and a `later` one add up to.

        Once the git folder has been destroyed, nothing later counts. A ref is `mixed` if someone else moved
        it in between.
        """
        if self.destroyed:
            return self
        files = dict(self.files)
        for path, change in later.files.items():
            if path in files:
                files[path] = files[path]._replace(after=change.after)
            elif any(files[folder].before == ABSENT for folder in ancestors(path) if folder in files):
                files[path] = change._replace(before=ABSENT)
            else:
                files[path] = change
        # Calls that ran at once may both have seen a move from its start.
        mixed = [name for name, (old, _) in later.refs.items() if old not in self.refs.get(name, (old,))]
        return self._replace(
            refs=_joined(self.refs, later.refs),
            staged=_joined(self.staged, later.staged),
            files=files,
            objects=tuple(sorted({*self.objects, *later.objects})),
            mixed=tuple(sorted({*self.mixed, *later.mixed, *mixed})),
            destroyed=later.destroyed,
            moved_in=tuple(sorted({*self.moved_in, *later.moved_in})),
            still_staged=tuple(sorted({*self.still_staged, *later.still_staged})),
            replaced=tuple(dict.fromkeys((*self.replaced, *later.replaced))),
            staged_fault=self.staged_fault or later.staged_fault,
        )

    def net(self) -> RepositoryChange:
        """Returns the change without what has come back to where it was.

        The refs that did not move stay in it if HEAD or the index has changed, since those depend on them.
        """
        refs, index = self.moved_refs, self.restaged
        files = {path: change for path, change in self.files.items() if change.before != change.after}
        return self._replace(refs=self.refs if index or "HEAD" in refs else refs, staged=index, files=files)


# By the top of the work tree.
Repositories = dict[str, RepositoryChange]


def joined(steps: Iterable[Repositories]) -> Repositories:
    """Adds up the changes of `steps`, which are oldest first, to one for each repository."""
    whole: Repositories = {}
    for step in steps:
        whole |= {top: whole[top].then(change) if top in whole else change for top, change in step.items()}
    return whole


def net_of(steps: Iterable[Repositories]) -> Repositories:
    """Adds up the changes of `steps` for each repository, and leaves out one that ends as it began."""
    nets = {top: change.net() for top, change in joined(steps).items()}
    return {top: change for top, change in nets.items() if change.has_steps or change.destroyed}


def to_records(repositories: Repositories) -> dict[str, Any]:
    return {
        top: change._asdict() | {"files": changes_to_record(change.files)}
        for top, change in repositories.items()
    }


def from_records(records: Mapping[str, Any]) -> Repositories:
    """Returns the changes to repositories that `to_records` has stored."""
    return {
        top: RepositoryChange(**known_keys(RepositoryChange, record))._replace(
            refs={name: (old, new) for name, (old, new) in record["refs"].items()},
            staged={name: (old, new) for name, (old, new) in record["staged"].items()},
            files=changes_from_record(record["files"]),
            objects=tuple(record.get("objects", ())),
            mixed=tuple(record.get("mixed", ())),
            moved_in=tuple(record.get("moved_in", ())),
            still_staged=tuple(record.get("still_staged", ())),
            replaced=tuple(ReplacedBranch(*branch) for branch in record.get("replaced", ())),
        )
        for top, record in records.items()
    }


def _joined(first: Moves, second: Moves) -> Moves:
    """Returns each name's earliest value before and its latest value after, over two sets of moves."""
    moves = dict(first)
    for name, (old, new) in second.items():
        earliest, _ = first.get(name, (old, new))
        moves[name] = earliest, new
    return moves
