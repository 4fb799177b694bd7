"""Tells where repositories are, and what they are doing.

It reads their files, and asks git about a reftable.
"""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from guard import worktrees
from guard.analysis.disk import REMADE
from tracker.base.cloud import check_on_disk
from tracker.base.paths import HOST_FOLDERS, joined
from tracker.git import commands as git
from tracker.git.folders import GitFolder, shared_by, text_of

_MAX_FOLDERS = 2000
_OPERATIONS = {
    "MERGE_HEAD": "a merge",
    "rebase-merge": "a rebase",
    "rebase-apply": "a rebase",
    "CHERRY_PICK_HEAD": "a cherry-pick",
    "REVERT_HEAD": "a revert",
    "sequencer": "a cherry-pick or revert",
    "BISECT_LOG": "a bisection",
}


class HeadMove(NamedTuple):
    """A move of HEAD is a line of its reflog. `action` is its first word, such as `commit` or `checkout`."""

    old: str
    new: str
    action: str


def is_top(folder: str) -> bool:
    """Tells whether a folder is the top of a git work tree: it has a `.git` folder with a HEAD, or a `.git`
    file.
    """
    own = os.path.join(folder, ".git")
    return os.path.isfile(os.path.join(own, "HEAD")) or os.path.isfile(own)


def top_of(folder: str) -> str | None:
    """Returns the top of the innermost git work tree that holds the folder, or None."""
    return worktrees.top_of(folder, is_top)


def git_folder_of(top: str) -> str:
    """Returns the git folder that a work tree shares with the others of its repository."""
    return os.path.realpath(shared_by(own_folder(top)))


def main_folder_at(git_folder: str) -> str:
    """Returns the main work tree of a git folder. A bare repository stands for itself."""
    parent, name = os.path.split(git_folder)
    return parent if name == ".git" else git_folder


class Owners(dict[str, str | None]):
    """This cache maps each folder to the top of the git work tree that holds it, or to None.

    It does for many files what `top_of` does for one, and looks at each folder once.
    """

    def __missing__(self, folder: str) -> str | None:
        """Finds and caches the top of the innermost git work tree that holds the folder, or None."""
        parent = os.path.dirname(folder)
        if is_top(folder):
            self[folder] = folder
        elif parent == folder:
            self[folder] = None
        else:
            self[folder] = self[parent]
        return self[folder]

    def of(self, path: str) -> str | None:
        """Returns the top of the git work tree that holds a file, or None."""
        return self[os.path.dirname(path)]


def nested_in(root: str) -> list[str]:
    """Returns the git work trees below the root: its submodules, and those among its nearest 2,000
    folders.
    """
    top = top_of(root) or root
    listed = re.findall(r'(?m)^\s*path\s*=\s*"?(.*?)"?\s*$', text_of(os.path.join(top, ".gitmodules")))
    modules = (os.path.realpath(joined(top, name)) for name in listed)
    found = {path for path in modules if path.startswith(root + os.sep) and is_top(path)}
    pending = [root]
    for folder in pending:
        try:
            check_on_disk(folder)
            with os.scandir(folder) as entries:
                for entry in entries:
                    if entry.name == ".git":
                        if folder != root and is_top(folder):
                            found.add(folder)
                    elif entry.is_dir(follow_symlinks=False) and len(pending) < _MAX_FOLDERS:
                        is_passed_over = entry.name in REMADE or entry.name in HOST_FOLDERS
                        if not is_passed_over:
                            pending.append(entry.path)
        except OSError:
            continue
    return sorted(found)


def own_folder(top: str) -> str:
    """Returns the git folder that has this work tree's HEAD and index. A `.git` file names it."""
    own = os.path.join(top, ".git")
    return os.path.join(top, text_of(own).removeprefix("gitdir:").strip()) if os.path.isfile(own) else own


def is_linked(top: str) -> bool:
    """Tells whether a work tree was added with `git worktree add`, and so shares another's git folder."""
    return os.path.exists(os.path.join(own_folder(top), "commondir"))


def operation_in(top: str) -> str | None:
    """Returns words for the git operation that is under way in a work tree, such as "a merge", or None."""
    git_folder = own_folder(top)
    present = os.listdir(git_folder) if os.path.isdir(git_folder) else []
    if "reftable" in present and "MERGE_MSG" in present:
        # These two are refs, so in a reftable they have no file.
        for ref in ("CHERRY_PICK_HEAD", "REVERT_HEAD"):
            if git.run(top, "rev-parse", "--quiet", "--verify", ref, fine=(0, 1)):
                present.append(ref)
    return next((name for file, name in _OPERATIONS.items() if file in present), None)


def head_of(top: str) -> str:
    """Returns the id of the commit that HEAD is at, or "" on a branch that has no commit yet.

    It starts git only if the repository's files do not tell.
    """
    head = text_of(os.path.join(own_folder(top), "HEAD")).strip()
    if head.startswith("ref: "):
        shared, branch = shared_by(own_folder(top)), head.removeprefix("ref: ")
        head = text_of(os.path.join(shared, branch)).strip()
        if not head:
            packed, is_there, _ = text_of(os.path.join(shared, "packed-refs")).partition(f" {branch}\n")
            head = packed.rpartition("\n")[2] if is_there else ""
    if re.fullmatch(r"[0-9a-f]{40,64}", head):
        return head
    return git.run(top, "rev-parse", "--quiet", "--verify", "HEAD", fine=(0, 1)).decode().strip()


def reflog_size(top: str) -> int:
    """Returns a number that grows with each move of HEAD: the bytes of its reflog, or its entries in a
    reftable.
    """
    folder = GitFolder(own_folder(top))
    if folder.has_reftable:
        return int(folder.text("rev-list", "--walk-reflogs", "--count", "HEAD", "--", fine=(0, 128)) or 0)
    try:
        return os.path.getsize(os.path.join(folder.path, "logs", "HEAD"))
    except OSError:
        return 0


def moves_since(top: str, size: int) -> list[HeadMove]:
    """Returns how HEAD has moved since `reflog_size` gave that size, oldest first."""
    folder = GitFolder(own_folder(top))
    if not folder.has_reftable:
        reflog = text_of(os.path.join(folder.path, "logs", "HEAD"), size)
        return [HeadMove(*found) for found in re.findall(r"(?m)^(\w+) (\w+) [^\t\n]*\t?([\w-]*)", reflog)]
    lines = re.findall(r"(?m)^(\w+) ([\w-]*)", "\n".join(folder.reflog("HEAD")))
    # git prints only where each move led, which is where the next one began.
    olds = ["0" * len(new) for new, _ in lines[:1]] + [new for new, _ in lines]
    return [HeadMove(old, *line) for old, line in zip(olds, lines, strict=False)][size:]


def stashes_of(top: str) -> list[str]:
    """Returns the commit of each entry of the stash, oldest first."""
    return [line.partition(" ")[0] for line in GitFolder(shared_by(own_folder(top))).reflog("refs/stash")]
