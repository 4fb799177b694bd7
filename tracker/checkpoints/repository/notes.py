"""A note is what a call's record keeps of the repositories, from before the call."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from typing import NamedTuple

from tracker.base.files import FileState
from tracker.base.paths import is_within
from tracker.checkpoints.store.changes import FileChange
from tracker.checkpoints.store.repository_changes import Repositories
from tracker.git.folders import shared_by
from tracker.git.repositories import is_linked, is_top, own_folder


class RepositoryNote(NamedTuple):
    """A note names the snapshots that were taken of the git repositories before a call."""

    # By the top of each work tree, the git folder of its own and the one that it shares.
    trees: dict[str, list[str]]
    # By each shared git folder, the name of its snapshot, which is empty if none could be taken.
    snapshots: dict[str, str]

    def vouched(self, states: dict[str, FileState]) -> set[str]:
        """Returns the files among `states` of which git provably has the very bytes.

        It is for before the call.
        """
        from tracker.checkpoints.repository.stand_ins import vouched

        return vouched(self, states)

    def with_copies(self, states: dict[str, FileState]) -> dict[str, FileState]:
        """Returns the same states, with a copy from git for each whose very bytes git had.

        It is for after the call.
        """
        from tracker.checkpoints.repository.stand_ins import with_copies

        return with_copies(self, states)

    def changes(
        self, deadline: float, is_passing: Callable[[str], bool]
    ) -> tuple[Repositories, dict[str, FileChange]]:
        """Takes new snapshots, and returns what has happened to the repositories since the note was taken.

        The second result has the files of each git folder that was destroyed or damaged. A work tree that
        `is_passing` has no repository worth bringing back.
        """
        from tracker.checkpoints.repository import snapshots

        changed = {
            folder: now
            for folder, name in self.snapshots.items()
            if (now := snapshots.take(folder, deadline, is_after_call=True)[0]) != name or not now
        }
        if not changed:
            return {}, {}
        from tracker.checkpoints.repository.comparison import compare

        return compare(self, changed, is_passing)

    def gaps(self) -> dict[str, str]:
        """Returns the git folders that an undo could not bring back, each with the reason."""
        from tracker.checkpoints.repository.snapshots import why_incomplete

        return {folder: reason for folder in self.snapshots if (reason := why_incomplete(folder))}

    def holds(self, path: str, folder: str) -> bool:
        """Tells whether `path` is a file of git objects that has a backup, in a git folder that lies within
        `folder`.
        """
        from tracker.checkpoints.repository.backups import GitBackup

        shared, separator, name = path.rpartition(f"{os.sep}objects{os.sep}")
        is_noted = bool(separator and self.snapshots.get(shared)) and is_within(shared, folder)
        return is_noted and GitBackup.of(shared).has_object(f"objects/{name.replace(os.sep, '/')}")


NO_NOTE = RepositoryNote({}, {})


def note_repositories(first: str, tops: Iterable[str], deadline: float) -> RepositoryNote:
    """Takes a snapshot of each work tree's repository and its submodules, and returns the note that names
    them.

    `first` is the project's folder. Of it and `tops`, those that are no work trees are left out.
    """
    from tracker.checkpoints.repository import snapshots

    note = RepositoryNote({}, {})
    for top in filter(is_top, dict.fromkeys([first, *sorted(sorted(tops), key=is_linked)])):
        own = os.path.realpath(own_folder(top))
        # A `.git` file can name any folder at all.
        if os.path.isfile(os.path.join(own, "HEAD")) and os.path.isdir(
            os.path.join(shared_by(own), "objects")
        ):
            note.trees[top] = [own, shared_by(own)]
    pending = [shared for _, shared in note.trees.values()]
    for folder in pending:
        if folder not in note.snapshots:
            note.snapshots[folder], modules = snapshots.take(folder, deadline)
            pending += modules
    return note
