"""What a call's record keeps of the repositories, from before the call."""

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
    """`trees` has, for each work tree, the git folder of its own and the one that it shares.

    `snapshots` has the name of one for each shared folder, which is empty if none could be taken.
    """

    trees: dict[str, list[str]]
    snapshots: dict[str, str]

    def vouched(self, states: dict[str, FileState]) -> set[str]:
        """Before the call: the files of which git provably has the very bytes."""
        from tracker.checkpoints.repository.stand_ins import vouched

        return vouched(self, states)

    def with_copies(self, states: dict[str, FileState]) -> dict[str, FileState]:
        """After the call: the same states, with a copy for each that git could vouch for."""
        from tracker.checkpoints.repository.stand_ins import with_copies

        return with_copies(self, states)

    def changes(
        self, deadline: float, is_passing: Callable[[str], bool]
    ) -> tuple[Repositories, dict[str, FileChange]]:
        """What has happened since, and the files of each git folder that was destroyed or damaged.

        A work tree that `is_passing` has no repository worth bringing back.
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
        """Whether it is a file of objects that is kept alive, in a git folder that lies within `folder`."""
        from tracker.checkpoints.repository.backups import GitBackup

        shared, found, name = path.rpartition(f"{os.sep}objects{os.sep}")
        is_noted = bool(found and self.snapshots.get(shared)) and is_within(shared, folder)
        return is_noted and GitBackup.of(shared).has_object(f"objects/{name.replace(os.sep, '/')}")


NO_NOTE = RepositoryNote({}, {})


def note_repositories(first: str, tops: Iterable[str], deadline: float) -> RepositoryNote:
    """`first` is the project's folder. Of it and `tops`, those that are no work trees are left out."""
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
