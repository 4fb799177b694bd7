"""Finds the branches that hold a task's work, if the user has committed it and switched to another."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from tracker.base.files import ABSENT, FileState
from tracker.checkpoints.restore.remainders import Remainder
from tracker.checkpoints.store import log
from tracker.checkpoints.store.likeness import is_copy_of_blob, is_still
from tracker.checkpoints.store.log import LogEntry
from tracker.git import commands as git
from tracker.git.repositories import head_of, top_of
from tracker.git.status import earlier_states


class Elsewhere(NamedTuple):
    """This is the part of a task's work that is on other branches, with a line for "Not undone" on each
    branch.
    """

    remainders: list[Remainder]
    # The task's paths whose changes are on those branches, and not in the work tree.
    paths: set[str]


def work_on_other_branches(entry: LogEntry) -> Elsewhere:
    """Returns the task's work that has been committed on branches that are not checked out.

    An undo changes only the files that are checked out, so it does not reach that work.
    """
    elsewhere = Elsewhere([], set())
    top = top_of(entry.root)
    if top and entry.kind == log.TASK and entry.changes:
        with suppress(git.GitError):
            for name in _newer_branches(top, entry.started):
                if paths := _paths_on(name, entry, top):
                    text = f"the branch {name}: it has the task's work. Switch to it, and undo there too"
                    elsewhere.remainders.append(Remainder(text))
                    elsewhere.paths.update(path for path in paths if not _is_here_too(path, entry))
    return elsewhere


def _is_here_too(path: str, entry: LogEntry) -> bool:
    """Tells whether the work tree still has the file as the entry left it."""
    after = entry.changes[path].after
    return after != ABSENT and is_still(path, after)


def _newer_branches(top: str, since: float) -> Iterator[str]:
    """Yields the branches that have had a commit since then which HEAD lacks."""
    if not head_of(top):
        return
    listing = ("for-each-ref", "--no-merged=HEAD", "--format=%(committerdate:unix) %(refname:lstrip=2)")
    for line in git.run(top, *listing, "refs/heads").decode(errors="replace").splitlines():
        committed, _, name = line.partition(" ")
        if int(committed) >= int(since):
            yield name


def _paths_on(branch: str, entry: LogEntry, top: str) -> set[str]:
    """Returns the task's paths that the branch has changed, if it has the task's version of any."""
    tip = f"refs/heads/{branch}"
    fork = git.run(top, "merge-base", "HEAD", tip, fine=(0, 1)).decode().strip()
    on_branch = earlier_states(top, "diff-tree", tip, fork) if fork else {}
    shared = on_branch.keys() & entry.changes.keys()
    has_work = any(_is_version(on_branch[path], entry.changes[path].after) for path in shared)
    return shared if has_work else set()


def _is_version(committed: FileState, state: FileState) -> bool:
    """Tells whether a version from git has the content of a recorded state, apart from line ends."""
    if ABSENT in (committed, state):
        return committed == state
    return bool(state.copy) and is_copy_of_blob(state.copy, committed.blob, or_with_lf=True)
