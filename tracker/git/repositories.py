"""Where repositories are, and what they are doing. Read from their files, but for what is in a reftable."""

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


class Move(NamedTuple):
    """A line of a reflog. `action` is its first word, such as `commit` or `checkout`."""

    old: str
    new: str
    action: str


def is_top(folder: str) -> bool:
    own = os.path.join(folder, ".git")
    return os.path.isfile(os.path.join(own, "HEAD")) or os.path.isfile(own)


def top_of(folder: str) -> str | None:
    """The innermost work tree that holds the folder."""
    return worktrees.top_of(folder, is_top)


def git_folder_of(top: str) -> str:
    """The one that the work tree shares with the others of its repository."""
    return os.path.realpath(shared_by(own_folder(top)))


def main_folder_at(git_folder: str) -> str:
    """Returns the main work tree of a git folder. A bare repository stands for itself."""
    parent, name = os.path.split(git_folder)
    return parent if name == ".git" else git_folder


class Owners(dict[str, str | None]):
    """The same for many files, with each folder looked at once."""

    def __missing__(self, folder: str) -> str | None:
        parent = os.path.dirname(folder)
        self[folder] = folder if is_top(folder) else None if parent == folder else self[parent]
        return self[folder]

    def of(self, path: str) -> str | None:
        return self[os.path.dirname(path)]


def nested_in(root: str) -> list[str]:
    """The work trees below the root: its submodules, and those among its nearest 2,000 folders."""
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
                        found.update([folder] if folder != root and is_top(folder) else [])
                    elif entry.is_dir(follow_symlinks=False) and len(pending) < _MAX_FOLDERS:
                        pending += [] if entry.name in REMADE or entry.name in HOST_FOLDERS else [entry.path]
        except OSError:
            continue
    return sorted(found)


def own_folder(top: str) -> str:
    """Where this work tree's HEAD and index are."""
    own = os.path.join(top, ".git")
    return os.path.join(top, text_of(own).removeprefix("gitdir:").strip()) if os.path.isfile(own) else own


def is_linked(top: str) -> bool:
    return os.path.exists(os.path.join(own_folder(top), "commondir"))


def operation_in(top: str) -> str | None:
    found = os.listdir(own) if os.path.isdir(own := own_folder(top)) else []
    if "reftable" in found and "MERGE_MSG" in found:
        # These two are refs, so in a reftable they have no file.
        verify = ("rev-parse", "--quiet", "--verify")
        found += [
            ref for ref in ("CHERRY_PICK_HEAD", "REVERT_HEAD") if git.run(top, *verify, ref, fine=(0, 1))
        ]
    return next((name for file, name in _OPERATIONS.items() if file in found), None)


def head_of(top: str) -> str:
    """Empty on a branch that has no commit yet."""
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
    """It grows with each move of HEAD."""
    folder = GitFolder(own_folder(top))
    if folder.has_reftable:
        return int(folder.text("rev-list", "--walk-reflogs", "--count", "HEAD", "--", fine=(0, 128)) or 0)
    try:
        return os.path.getsize(os.path.join(folder.path, "logs", "HEAD"))
    except OSError:
        return 0


def moves_since(top: str, size: int) -> list[Move]:
    """How HEAD has moved since its reflog had that size."""
    folder = GitFolder(own_folder(top))
    if not folder.has_reftable:
        reflog = text_of(os.path.join(folder.path, "logs", "HEAD"), size)
        return [Move(*found) for found in re.findall(r"(?m)^(\w+) (\w+) [^\t\n]*\t?([\w-]*)", reflog)]
    lines = re.findall(r"(?m)^(\w+) ([\w-]*)", "\n".join(folder.reflog("HEAD")))
    # git prints only where each move led, which is where the next one began.
    olds = ["0" * len(new) for new, _ in lines[:1]] + [new for new, _ in lines]
    return [Move(old, *line) for old, line in zip(olds, lines, strict=False)][size:]


def stashes_of(top: str) -> list[str]:
    """Oldest first."""
    return [line.partition(" ")[0] for line in GitFolder(shared_by(own_folder(top))).reflog("refs/stash")]
