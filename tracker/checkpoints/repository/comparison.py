"""Compares two snapshots of a git folder, to tell what happened in between."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress

from tracker.base.files import ABSENT, UNKNOWN
from tracker.base.paths import relative
from tracker.checkpoints.repository import rescue
from tracker.checkpoints.repository.backups import GitBackup
from tracker.checkpoints.repository.notes import RepositoryNote
from tracker.checkpoints.repository.replicas import lend_if_lacking, replica
from tracker.checkpoints.repository.snapshots import Snapshot
from tracker.checkpoints.store.changes import GIT, FileChange
from tracker.checkpoints.store.repository_changes import Moves, Repositories, RepositoryChange
from tracker.git import index, objects
from tracker.git.commands import GitError, Refusal
from tracker.git.folders import GitFolder, text_of
from tracker.git.refs import HEAD, branch_in, ids_in

_CHECK_SECONDS = 10
_SHARED_FILES = r"config|(hooks|info)(/(?!refs$|sparse-checkout$).*)?|worktrees(/[^/]+/(gitdir|locked))?"
_OPERATION = (
    r"MERGE_(HEAD|MSG|MODE)|SQUASH_MSG|BISECT_(?!EXPECTED)\w+|(rebase-merge|rebase-apply|sequencer)(/.*)?"
)
_OWN_FILES = rf"{_OPERATION}|config\.worktree|info/sparse-checkout"
_ID = r"\b(?:[0-9a-f]{64}|[0-9a-f]{40})\b"


def compare(
    note: RepositoryNote, changed: Mapping[str, str], is_passing: Callable[[str], bool]
) -> tuple[Repositories, dict[str, FileChange]]:
    """Works out what has happened to git folders since the `note` was taken before a call.

    `changed` has the name of each changed folder's snapshot as it is now. It returns the change to each
    work tree's repository, and the changes to the files of git folders that were destroyed or damaged.
    A destroyed repository is left out if its work tree `is_passing`, and so not worth bringing back.
    """
    repositories: Repositories = {}
    files: dict[str, FileChange] = {}
    for folder, name in changed.items():
        own_folders = {
            top: relative(own, folder) for top, (own, shared) in note.trees.items() if shared == folder
        }
        before, after = Snapshot.load(note.snapshots[folder]), Snapshot.load(name)
        has_head = os.path.exists(os.path.join(folder, HEAD))
        is_destroyed = rescue.is_destroyed(folder, before, after) if before else not has_head
        if is_destroyed:
            top = next(iter(own_folders), folder)
            if is_passing(top):
                continue
            if before:
                files |= rescue.whole_folder(folder, before)
            else:
                files[folder] = FileChange(UNKNOWN, ABSENT, os.path.dirname(folder), GIT)
            own = rescue.path_in(folder, own_folders.get(top, ""))
            repositories[top] = RepositoryChange(
                own, GitBackup.of(folder).key, {}, {}, {}, destroyed=folder if before else ""
            )
        elif before and after and before.refs is not None:
            with suppress(GitError, OSError):
                changes = _Comparison(folder, before, after).changes(own_folders)
                if changes is None:
                    files |= rescue.damaged_files(folder, before, after)
                else:
                    repositories |= changes
    return repositories, files


def objects_named(snapshot: Snapshot, names: Collection[str]) -> set[str]:
    """Returns the ids of the git objects that those files and folders of a snapshot refer to.

    They are the ids in the files of an operation such as a merge or a rebase, and those in the refs and the
    index of a linked work tree whose folder is among `names`.
    """
    ids = set()
    for name in names:
        state = snapshot.files.get(name, ABSENT)
        if state.copy and re.fullmatch(rf"(worktrees/[^/]+/)?({_OPERATION})", name):
            ids.update(re.findall(_ID, text_of(snapshot.backup.path("files", state.copy))))
        elif own_refs := snapshot.own_refs.get(name):
            ids.update(object_id for value in own_refs.values() for object_id in ids_in(value))
            head = (snapshot.refs or {}).get(branch_in(own_refs.get(HEAD, "")), own_refs.get(HEAD, ""))
            with suppress(GitError), replica(snapshot, name) as folder:
                lend_if_lacking(snapshot, folder, ids_in(head))
                ids.update(re.findall(_ID, folder.text("diff-index", "--cached", "--no-abbrev", head, "--")))
    return ids


class _Comparison:
    """Compares two snapshots of a git folder that was not destroyed in between."""

    def __init__(self, folder: str, before: Snapshot, after: Snapshot) -> None:
        self._folder = folder
        self._before = before
        self._after = after
        self._names = sorted(before.files.keys() | after.files.keys())

    def changes(self, own_folders: dict[str, str]) -> Repositories | None:
        """Returns the change to each work tree's repository by its top, or None if the repository has been
        damaged.

        `own_folders` has, by the top of each work tree, the name of its own folder in the git folder.
        """
        if rescue.has_spoilt_objects(self._folder, self._before, self._after):
            return None
        if self._is_in_doubt() and not objects.is_whole(GitFolder(self._folder), _CHECK_SECONDS):
            return None
        if self._after.refs is None:
            return {}
        staying = self._before.own_refs.keys() & self._after.own_refs.keys()
        try:
            changes = {top: self._own_change(own) for top, own in own_folders.items() if own in staying}
        except Refusal:
            return None if not objects.is_whole(GitFolder(self._folder), _CHECK_SECONDS) else {}
        # What all work trees share is told of the first.
        if first := next(iter(changes or own_folders), None):
            own = changes.get(first) or RepositoryChange(self._folder, self._before.backup.key, {}, {}, {})
            shared = self._with_shared(own, staying, own_folders.values())
            on_moved = (
                top for top, change in changes.items() if branch_in(change.refs[HEAD][1]) in shared.moved_refs
            )
            changes[first] = shared._replace(moved_in=tuple(sorted(on_moved)))
        return {top: change.net() for top, change in changes.items() if change.has_steps}

    def _is_in_doubt(self) -> bool:
        """Tells whether the repository may be damaged, so that git has to check it.

        That is so if its refs cannot be read, or if objects have gone and no new pack explains it.
        """
        if self._after.refs is None:
            return True
        packs = self._after.objects.get("objects/pack", {}).keys()
        earlier_packs = self._before.objects.get("objects/pack", {}).keys()
        is_repacked = bool(packs - earlier_packs)
        return not is_repacked and bool(rescue.lost_objects(self._before, self._after))

    def _own_change(self, own: str) -> RepositoryChange:
        """Returns the change to what one work tree has for itself: HEAD and its like, the index, and some
        files.

        `own` is the name of its folder in the git folder, which is "" for the main work tree.
        """
        before, after = self._before, self._after
        prefix = f"{own}/" if own else ""
        refs = _moves(before.own_refs[own], after.own_refs[own])
        refs[HEAD] = before.own_refs[own].get(HEAD, ""), after.own_refs[own].get(HEAD, "")
        change = RepositoryChange(rescue.path_in(self._folder, own), before.backup.key, refs, {}, {})
        try:
            change = change._replace(staged=self._restaged(own))
        except index.UnknownListing as error:
            change = change._replace(staged_fault=str(error))
        return self._with_files(change, rf"{re.escape(prefix)}({_OWN_FILES})")

    def _with_shared(
        self, change: RepositoryChange, staying: set[str], ours: Collection[str]
    ) -> RepositoryChange:
        """Returns `change` with the changes to what all work trees share: refs, settings, hooks and the list
        of trees.

        `staying` are the work trees' folders that both snapshots have, and `ours` those that the call is
        about. A branch that only other work trees are on is left out.
        """
        before, after = self._before, self._after
        heads = [
            (own, branch_in(snapshot.own_refs[own].get(HEAD, "")))
            for own in staying
            for snapshot in (before, after)
        ]
        # Someone else may be at work in another work tree.
        others = {branch for _, branch in heads} - {branch for own, branch in heads if own in ours}
        old, new = before.refs or {}, after.refs or {}
        names = {*_moves(old, new).keys() - others, *filter(None, map(branch_in, change.refs.get(HEAD, ())))}
        refs = {name: (old.get(name, ""), new.get(name, "")) for name in sorted(names)}
        passing = [f"{re.escape(own)}(/.*)?" for own in before.own_refs.keys() ^ after.own_refs.keys()]
        return self._with_files(change._replace(refs=refs | change.refs), "|".join([_SHARED_FILES, *passing]))

    def _with_files(self, change: RepositoryChange, pattern: str) -> RepositoryChange:
        """Returns `change` with the changed files of the git folder whose names match `pattern`.

        It also adds the objects that their earlier versions refer to, which an undo will need.
        """
        names = list(filter(re.compile(pattern).fullmatch, self._names))
        files = rescue.file_changes(self._folder, self._before, self._after, names)
        named = objects_named(self._before, [relative(path, self._folder) for path in files])
        return change._replace(files=change.files | files, objects=tuple(sorted({*change.objects, *named})))

    def _restaged(self, own: str) -> Moves:
        """Returns what was staged before and after, for each name that changed in a work tree's index.

        `own` is the name of that work tree's folder in the git folder.
        """
        name = f"{own}/index".removeprefix("/")
        old, new = self._before.files.get(name, ABSENT), self._after.files.get(name, ABSENT)
        if old.copy == new.copy or not (old.is_saved and new.is_saved):
            return {}

        with replica(self._before, own) as first, replica(self._after, own) as second:
            return _moves(index.staged_in(first), index.staged_in(second))


def _moves(before: dict[str, str], after: dict[str, str]) -> Moves:
    """Returns the old and the new value of each name at which the two differ. A missing value is ""."""
    names = {name for name, _ in before.items() ^ after.items()}
    return {name: (before.get(name, ""), after.get(name, "")) for name in sorted(names)}
