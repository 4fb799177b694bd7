"""A change to a repository, in words."""

from __future__ import annotations

import re
from typing import Any

from tracker.base.files import ABSENT
from tracker.base.paths import is_within, shown
from tracker.checkpoints.store.repository_changes import Repositories, RepositoryChange
from tracker.gate.messages import first_few
from tracker.git.refs import HEAD, STASH, branch_in, ids_in

_KINDS = {"refs/heads/": "branch ", "refs/tags/": "tag ", "refs/notes/": "notes "}
_OPERATION = "the merge, rebase or other operation in progress"


def phrases(change: RepositoryChange) -> list[str]:
    """One for each thing that has changed, such as `branch main 1a2b3c4 -> 5d6e7f8`."""
    found = [_ref_phrase(name, *move) for name, move in change.moved_refs.items()]
    if number := len(change.restaged):
        found.append(f"the index, for {number} {'file' if number == 1 else 'files'}")
    if change.staged_fault:
        found.append(f"the index, which was not recorded ({change.staged_fault})")
    for path, each in change.files.items():
        name = shown(path, re.sub(r"[/\\]worktrees[/\\][^/\\]+$", "", change.folder))
        own = shown(path, change.folder)
        if re.match(r"[A-Z]|rebase-|sequencer", own):
            found.append(_OPERATION)
        elif tree := re.fullmatch(r"worktrees/([^/]+)(/gitdir|/locked)?", name):
            is_whole = ABSENT in (each.before, each.after) and not name.endswith("/locked")
            what = "changed" if not is_whole else "added" if each.before == ABSENT else "removed"
            found.append(f"worktree {tree[1]} {what}")
        elif not name.startswith("worktrees") or own != name:
            found.append(own)
    return list(dict.fromkeys(found))


def repository_lines(repositories: Repositories, root: str) -> list[str]:
    """One for each repository that has changed, for the log."""
    return [
        f"git{place_of(top, root)}: {first_few(found, 4)}"
        for top, change in repositories.items()
        if (found := ["the repository was deleted or replaced"] * bool(change.destroyed) + phrases(change))
    ]


def place_of(top: str, root: str) -> str:
    return "" if is_within(root, top) else f" in {shown(top, root)}"


def repository_documents(repositories: Repositories, root: str) -> list[dict[str, Any]]:
    """For `log --json`."""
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
    prefix = next(filter(name.startswith, _KINDS), "")
    return "the stash" if name == STASH else _KINDS.get(prefix, "") + name.removeprefix(prefix)


def _ref_phrase(name: str, old: str, new: str) -> str:
    if name == STASH:
        return f"the stash {len(ids_in(old))} -> {len(ids_in(new))} entries"
    if name != HEAD and not name.startswith((*_KINDS, "refs/replace/")):
        return _OPERATION
    if not (old and new):
        return f"{ref_name(name)} {'created at' if new else 'deleted from'} {_short(old or new)}"
    return f"{ref_name(name)} {_short(old)} -> {_short(new)}"


def _short(value: str) -> str:
    return branch_in(value).removeprefix("refs/heads/") or value[:7]


def _document(name: str, value: str) -> str | list[str] | None:
    return ids_in(value)[::-1] if name == STASH else branch_in(value) or value or None
