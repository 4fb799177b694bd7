"""Reads and sets refs. A value is an id, `ref: NAME` for a symbolic one, or empty where there is no ref.

The value of the stash is its whole list, with a line for each entry, oldest first.
"""

from __future__ import annotations

import os
from collections.abc import Mapping

from tracker.base.paths import relative
from tracker.git.folders import GitFolder, shared_by, text_of

HEAD = "HEAD"
STASH = "refs/stash"
SYMBOLIC = "ref: "

_SHARED = ("refs/heads", "refs/tags", "refs/notes", "refs/replace")
# Each work tree has its own of these, while an operation is under way in it.
_OPERATION_REFS = ("CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD", "MERGE_AUTOSTASH", "BISECT_EXPECTED_REV")
_OPERATION_REF_FOLDERS = ("refs/bisect", "refs/rewritten")
_REASON = ("-m", "ringfence undo")


def shared_refs(folder: GitFolder, seconds: float = 60) -> dict[str, str]:
    """Returns the refs that all work trees share, with their values: branches, tags, notes and the stash.

    No remote-tracking ref is among them.
    """
    stash = "\n".join(GitFolder(shared_by(folder.path)).reflog(STASH))
    return _listed(folder, *_SHARED, seconds=seconds) | ({STASH: stash} if stash else {})


def own_refs(folder: GitFolder) -> dict[str, str]:
    """Returns the refs of one work tree with their values: HEAD, and those of an operation that is
    under way.
    """
    if folder.has_reftable:
        found = _listed(folder, "--include-root-refs", HEAD, *_OPERATION_REFS, *_OPERATION_REF_FOLDERS)
        # A branch with no commit yet is not listed.
        return found if HEAD in found else found | {HEAD: SYMBOLIC + folder.text("symbolic-ref", HEAD)}
    names = [HEAD, *_OPERATION_REFS]
    for own in _OPERATION_REF_FOLDERS:
        for parent, _, files in os.walk(os.path.join(folder.path, own)):
            names += [relative(os.path.join(parent, name), folder.path) for name in files]
    return {name: value for name in names if (value := text_of(os.path.join(folder.path, name)).strip())}


def branch_in(head: str) -> str:
    """Returns the ref that a value such as `ref: refs/heads/main` points to, or "" for a detached HEAD."""
    return head.removeprefix(SYMBOLIC) if head.startswith(SYMBOLIC) else ""


def ids_in(value: str) -> list[str]:
    """Returns the object ids in the value of a ref: none for a symbolic one, and one for each entry of the
    stash.
    """
    return [] if branch_in(value) else [line.partition(" ")[0] for line in value.split("\n") if line]


def checked_out(folder: GitFolder) -> dict[str, str]:
    """Returns each branch that a work tree of the repository is on, with the path of that work tree."""
    found, top = {}, ""
    for line in folder.text("worktree", "list", "--porcelain").split("\n"):
        key, _, value = line.partition(" ")
        if key == "worktree":
            top = os.path.realpath(value)
        elif key == "branch":
            found[value] = top
    return found


def move(folder: GitFolder, moves: Mapping[str, tuple[str, str]]) -> None:
    """Moves each ref from its first value to its second.

    git refuses if a ref is no longer at the first id.
    """
    changed = {name: (old, new) for name, (old, new) in moves.items() if old != new}
    deletions, updates = [], []
    for name, (old, new) in changed.items():
        if name == STASH or branch_in(new):
            continue
        # An id of zeros has git check that the ref does not exist yet.
        expected = "" if branch_in(old) else f" {old or '0' * len(new)}"
        if new:
            updates.append(f"option no-deref\nupdate {name} {new}{expected}\n")
        else:
            deletions.append(f"option no-deref\ndelete {name}{expected}\n")
    # One transaction cannot have `topic` give way to `topic/one`, so the deletions have their own.
    for lines in (deletions, updates):
        if lines:
            folder.run("update-ref", *_REASON, "--stdin", given=os.fsencode("".join(lines)))
    for name, (old, new) in changed.items():
        if name == STASH:
            _set_stash(folder, old, new)
        elif branch_in(new):
            folder.run("symbolic-ref", *_REASON, name, branch_in(new))


def _set_stash(folder: GitFolder, old: str, new: str) -> None:
    """Turns the stash list `old` into `new`: it drops entries until the rest agrees, and stores the missing
    ones.

    Each list has a line with an id and a message for each entry, oldest first.
    """
    present, wanted = (list(filter(None, value.split("\n"))) for value in (old, new))
    while present != wanted[: len(present)]:
        folder.run("stash", "drop", "--quiet")
        present.pop()
    for line in wanted[len(present) :]:
        commit, _, message = line.partition(" ")
        folder.run("stash", "store", "--quiet", f"--message={message}", commit)


def _listed(folder: GitFolder, *patterns: str, seconds: float = 60) -> dict[str, str]:
    """Returns the value of each ref that matches the patterns: an id, or `ref: NAME` for a symbolic one."""
    printed = folder.text(
        "for-each-ref", "--format=%(refname) %(objectname) %(symref)", *patterns, seconds=seconds
    )
    lines = (line.split(" ") for line in printed.split("\n") if line)
    return {name: SYMBOLIC + target if target else value for name, value, target in lines}
