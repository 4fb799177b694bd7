"""Puts a change to a repository into words."""

from __future__ import annotations

import re
from typing import Any

from tracker.base.files import ABSENT
from tracker.base.paths import is_within, shown
from tracker.checkpoints.store.changes import FileChange
from tracker.checkpoints.store.repository_changes import Repositories, RepositoryChange
from tracker.gate.messages import first_few
from tracker.git.refs import HEAD, STASH, branch_in, ids_in

_KINDS = {"refs/heads/": "branch ", "refs/tags/": "tag ", "refs/notes/": "notes "}
_OPERATION = "the merge, rebase or other operation in progress"


def phrases(change: RepositoryChange) -> list[str]:
    """Returns a phrase for each thing that changed in a repository, such as `branch main 1a2b3c4 ->
    5d6e7f8`.
    """
    texts = [_ref_phrase(name, *move) for name, move in change.moved_refs.items()]
    if number := len(change.restaged):
        texts.append(f"the index, for {number} {'file' if number == 1 else 'files'}")
    if change.staged_fault:
        texts.append(f"the index, which was not recorded ({change.staged_fault})")
    for path, file_change in change.files.items():
        shared_folder = re.sub(r"[/\\]worktrees[/\\][^/\\]+$", "", change.folder)
        shared_name = shown(path, shared_folder)
        own_name = shown(path, change.folder)
        if re.match(r"[A-Z]|rebase-|sequencer", own_name):
            texts.append(_OPERATION)
        elif tree := re.fullmatch(r"worktrees/([^/]+)(/gitdir|/locked)?", shared_name):
            texts.append(f"worktree {tree[1]} {_worktree_verb(shared_name, file_change)}")
        elif not shared_name.startswith("worktrees") or own_name != shared_name:
            texts.append(own_name)
    return list(dict.fromkeys(texts))


def _worktree_verb(name: str, change: FileChange) -> str:
    """Returns what happened to a linked work tree, given the change to one of its files in the git folder."""
    if name.endswith("/locked") or ABSENT not in (change.before, change.after):
        return "changed"
    return "added" if change.before == ABSENT else "removed"


def repository_lines(repositories: Repositories, root: str) -> list[str]:
    """Returns a line of the log for each repository that has changed, with its first few changes."""
    lines = []
    for top, change in repositories.items():
        texts = phrases(change)
        if change.destroyed:
            texts.insert(0, "the repository was deleted or replaced")
        if texts:
            lines.append(f"git{place_of(top, root)}: {first_few(texts, 4)}")
    return lines


def place_of(top: str, root: str) -> str:
    """Returns " in PATH" for the work tree at `top`, or "" if it is the one that the project's root
    lies in.
    """
    return "" if is_within(root, top) else f" in {shown(top, root)}"


def repository_documents(repositories: Repositories, root: str) -> list[dict[str, Any]]:
    """Returns what `log --json` shows of each repository that has changed."""
    return [
        {
            "path": shown(top, root),
            "destroyed": bool(change.destroyed),
            "refs": [
                {"name": name, "before": _document(name, old), "after": _document(name, new)}
                for name, (old, new) in change.moved_refs.items()
            ],
            "index": list(change.restaged),
            "files": [shown(path, root) for path in change.files],
        }
        for top, change in repositories.items()
        if change.has_steps or change.destroyed
    ]


def ref_name(name: str) -> str:
    """Returns what a message calls a ref, such as "branch main" for `refs/heads/main`."""
    prefix = next(filter(name.startswith, _KINDS), "")
    return "the stash" if name == STASH else _KINDS.get(prefix, "") + name.removeprefix(prefix)


def _ref_phrase(name: str, old: str, new: str) -> str:
    """Returns the words for a ref's move from the value `old` to `new`. An empty value is a missing ref."""
    if name == STASH:
        return f"the stash {len(ids_in(old))} -> {len(ids_in(new))} entries"
    if name != HEAD and not name.startswith((*_KINDS, "refs/replace/")):
        return _OPERATION
    if not (old and new):
        return f"{ref_name(name)} {'created at' if new else 'deleted from'} {_short(old or new)}"
    return f"{ref_name(name)} {_short(old)} -> {_short(new)}"


def _short(value: str) -> str:
    """Returns a ref's value in short: the branch that it points to, or the start of a commit's id."""
    return branch_in(value).removeprefix("refs/heads/") or value[:7]


def _document(name: str, value: str) -> str | list[str] | None:
    """Returns a ref's value for JSON: the stash's commits, a branch or a commit, or None for no such ref."""
    if name == STASH:
        return ids_in(value)[::-1]
    return branch_in(value) or value or None
