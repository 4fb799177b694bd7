"""Gives a task's own commits as changes to their repositories. They are worked out only when asked for."""

from __future__ import annotations

import os
from collections.abc import Mapping

from tracker.base.files import FileState
from tracker.base.paths import relative
from tracker.checkpoints.repository.backups import GitBackup
from tracker.checkpoints.store.blobs import git_mode
from tracker.checkpoints.store.log import LogEntry
from tracker.checkpoints.store.repository_changes import Moves, Repositories, RepositoryChange
from tracker.git import index, refs
from tracker.git.commands import GitError
from tracker.git.folders import GitFolder, shared_by
from tracker.git.repositories import own_folder
from tracker.git.status import Dirty


def ground_of(
    top: str, dirty: Mapping[str, Dirty], renamed: Mapping[str, tuple[str, Dirty]]
) -> RepositoryChange:
    """Returns what an undo has to know of a task's commit, and the commit itself does not tell.

    That is the branch that it is made on, and what was staged of its `dirty` files. `renamed` has each path
    to which the commit took a staged version along, with where that was before.
    """
    change = _unchanged(top)
    head = refs.own_refs(GitFolder(change.folder)).get(refs.HEAD, "")
    staged = {
        relative(path, top): _as_staged(dirty_file.staged)
        for path, dirty_file in dirty.items()
        if dirty_file.code[0] in "AMDT"
    }
    pinned = {refs.HEAD: (head, head)} if refs.branch_in(head) else {}
    moves = {name: (value, value) for name, value in staged.items()}
    for new, (old, dirty_file) in renamed.items():
        value = _as_staged(dirty_file.staged)
        moves[relative(new, top)] = value if new == old else "", value
        if new != old:
            moves[relative(old, top)] = value, ""
    still_staged = tuple(sorted(relative(new, top) for new in renamed))
    return change._replace(refs=pinned, staged=moves, still_staged=still_staged)


def commits_of(entry: LogEntry) -> Repositories:
    """Returns what each of the entry's own commits did to its branch and to the index, by the work tree's
    top.
    """
    changes = {}
    for top, commit, parent in entry.commits:
        change = _unchanged(top)
        folder, known = GitFolder(change.folder), entry.repositories.get(top)
        # An entry of an earlier release does not say which branch it was.
        head = known.refs.get(refs.HEAD, ("", ""))[1] if known else refs.own_refs(folder).get(refs.HEAD, "")
        moves = {refs.branch_in(head) or refs.HEAD: (parent, commit)}
        restaged = _restaged(folder, commit)
        for name in known.still_staged if known else ():
            restaged.pop(name, None)
        changes[top] = change._replace(refs=moves, staged=restaged)
    return changes


def with_commits(entry: LogEntry) -> Repositories:
    """Returns all that the entry did to repositories: its calls' changes, followed by its own commits."""
    whole = dict(entry.repositories)
    for top, commit in commits_of(entry).items():
        [(branch, move)] = commit.refs.items()
        # The work trees of one repository share their branches, so only one of them may move each.
        for other, change in whole.items():
            if other != top and branch != refs.HEAD and change.held == commit.held and branch in change.refs:
                whole[other] = change.then(change._replace(refs={branch: move}, staged={}, files={}))
                commit = commit._replace(refs={})
        whole[top] = whole[top].then(commit) if top in whole else commit
    return whole


def _unchanged(top: str) -> RepositoryChange:
    """Returns an empty change to the repository of the work tree at `top`."""
    own = os.path.realpath(own_folder(top))
    return RepositoryChange(own, GitBackup.of(shared_by(own)).key, {}, {}, {})


def _restaged(folder: GitFolder, commit: str) -> Moves:
    """Returns, for each file that a commit changed, its index entry before and after that commit."""
    options = ("-r", "--root", "--no-commit-id", "--raw", "-z", "--no-renames", "--no-abbrev")
    try:
        fields = folder.text("diff-tree", *options, commit, "--").split("\0")
    except GitError:
        return {}  # If the commit is gone, its branch has moved.
    moves = {}
    for line, name in zip(fields[::2], fields[1::2], strict=False):
        old_mode, new_mode, old, new, _ = line[1:].split(" ")
        moves[name] = index.as_staged(old_mode, old), index.as_staged(new_mode, new)
    return moves


def _as_staged(state: FileState) -> str:
    """Returns a version from git in the form of an index entry, or "" if it has no blob."""
    return index.as_staged(git_mode(state), state.blob) if state.blob else ""
