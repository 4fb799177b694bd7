"""From two snapshots of a git folder to what happened in between."""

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
    """`changed` has the name of each folder's snapshot as it is now."""
    repositories: Repositories = {}
    files: dict[str, FileChange] = {}
    for folder, name in changed.items():
        owns = {top: relative(own, folder) for top, (own, shared) in note.trees.items() if shared == folder}
        before, after = Snapshot.load(note.snapshots[folder]), Snapshot.load(name)
        has_head = os.path.exists(os.path.join(folder, HEAD))
        if rescue.is_destroyed(folder, before, after) if before else not has_head:
            top = next(iter(owns), folder)
            if is_passing(top):
                continue
            lost = {folder: FileChange(UNKNOWN, ABSENT, os.path.dirname(folder), GIT)}
            files |= rescue.whole_folder(folder, before) if before else lost
            own = rescue.path_in(folder, owns.get(top, ""))
            repositories[top] = RepositoryChange(
                own, GitBackup.of(folder).key, {}, {}, {}, destroyed=folder * bool(before)
            )
        elif before and after and before.refs is not None:
            with suppress(GitError, OSError):
                found = _Comparison(folder, before, after).changes(owns)
                files |= rescue.damaged_files(folder, before, after) if found is None else {}
                repositories |= found or {}
    return repositories, files


def objects_named(snapshot: Snapshot, names: Collection[str]) -> set[str]:
    """Those that an operation's files name, and those of a linked work tree that is among `names`."""
    found = set()
    for name in names:
        state = snapshot.files.get(name, ABSENT)
        if state.copy and re.fullmatch(rf"(worktrees/[^/]+/)?({_OPERATION})", name):
            found.update(re.findall(_ID, text_of(snapshot.backup.path("files", state.copy))))
        elif own_refs := snapshot.own_refs.get(name):
            from tracker.checkpoints.repository.replicas import lend_if_lacking, replica

            found.update(each for value in own_refs.values() for each in ids_in(value))
            head = (snapshot.refs or {}).get(branch_in(own_refs.get(HEAD, "")), own_refs.get(HEAD, ""))
            with suppress(GitError), replica(snapshot, name) as folder:
                lend_if_lacking(snapshot, folder, ids_in(head))
                found.update(
                    re.findall(_ID, folder.text("diff-index", "--cached", "--no-abbrev", head, "--"))
                )
    return found


class _Comparison:
    def __init__(self, folder: str, before: Snapshot, after: Snapshot) -> None:
        self._folder = folder
        self._before = before
        self._after = after
        self._names = sorted(before.files.keys() | after.files.keys())

    def changes(self, owns: dict[str, str]) -> Repositories | None:
        """None if the repository has been damaged. `owns` has the name of each work tree's own folder."""
        if rescue.has_spoilt_objects(self._folder, self._before, self._after):
            return None
        if self._is_in_doubt() and not objects.is_whole(GitFolder(self._folder), _CHECK_SECONDS):
            return None
        if self._after.refs is None:
            return {}
        staying = self._before.own_refs.keys() & self._after.own_refs.keys()
        try:
            changes = {top: self._own_change(own) for top, own in owns.items() if own in staying}
        except Refusal:
            return None if not objects.is_whole(GitFolder(self._folder), _CHECK_SECONDS) else {}
        # What all work trees share is told of the first.
        if first := next(iter(changes or owns), None):
            own = changes.get(first) or RepositoryChange(self._folder, self._before.backup.key, {}, {}, {})
            shared = self._with_shared(own, staying, owns.values())
            on_moved = (
                top for top, each in changes.items() if branch_in(each.refs[HEAD][1]) in shared.moved_refs
            )
            changes[first] = shared._replace(moved_in=tuple(sorted(on_moved)))
        return {top: change.net() for top, change in changes.items() if change.has_steps}

    def _is_in_doubt(self) -> bool:
        packs, earlier_packs = (
            each.objects.get("objects/pack", {}).keys() for each in (self._after, self._before)
        )
        is_repacked = bool(packs - earlier_packs)
        return self._after.refs is None or bool(
            not is_repacked and rescue.lost_objects(self._before, self._after)
        )

    def _own_change(self, own: str) -> RepositoryChange:
        before, after, prefix = self._before, self._after, f"{own}/" if own else ""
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
        before, after = self._before, self._after
        heads = [
            (own, branch_in(each.own_refs[own].get(HEAD, ""))) for own in staying for each in (before, after)
        ]
        # Someone else may be at work in another work tree.
        others = {branch for _, branch in heads} - {branch for own, branch in heads if own in ours}
        old, new = before.refs or {}, after.refs or {}
        names = {*_moves(old, new).keys() - others, *filter(None, map(branch_in, change.refs.get(HEAD, ())))}
        refs = {name: (old.get(name, ""), new.get(name, "")) for name in sorted(names)}
        passing = [f"{re.escape(own)}(/.*)?" for own in before.own_refs.keys() ^ after.own_refs.keys()]
        return self._with_files(change._replace(refs=refs | change.refs), "|".join([_SHARED_FILES, *passing]))

    def _with_files(self, change: RepositoryChange, pattern: str) -> RepositoryChange:
        names = list(filter(re.compile(pattern).fullmatch, self._names))
        files = rescue.file_changes(self._folder, self._before, self._after, names)
        named = objects_named(self._before, [relative(path, self._folder) for path in files])
        return change._replace(files=change.files | files, objects=tuple(sorted({*change.objects, *named})))

    def _restaged(self, own: str) -> Moves:
        name, sides = f"{own}/index".removeprefix("/"), (self._before, self._after)
        old, new = (each.files.get(name, ABSENT) for each in sides)
        if old.copy == new.copy or not (old.is_saved and new.is_saved):
            return {}
        from tracker.checkpoints.repository.replicas import replica

        with replica(self._before, own) as first, replica(self._after, own) as second:
            return _moves(index.staged_in(first), index.staged_in(second))


def _moves(before: dict[str, str], after: dict[str, str]) -> Moves:
    names = {name for name, _ in before.items() ^ after.items()}
    return {name: (before.get(name, ""), after.get(name, "")) for name in sorted(names)}
