"""Reads the state of a project's work tree, as a park records it."""

from __future__ import annotations

import hashlib
import os
import stat
from typing import NamedTuple

from tracker.base.paths import is_hosts, joined, relative
from tracker.git import commands as git
from tracker.git import repositories
from tracker.git.status import status_of

_MAX_HASHED_BYTES = 8 * 1024 * 1024


class Worktree(NamedTuple):
    """This is the state of a work tree. `changed` has the names of its uncommitted files.

    `branch` is empty on a detached HEAD, and `head` before the first commit.
    """

    branch: str
    head: str
    changed: list[str]


def project_of(folder: str) -> str:
    """Returns the top of the git work tree that holds the folder, or else the folder itself."""
    folder = os.path.realpath(folder)
    return repositories.top_of(folder) or folder


def worktree_of(project: str) -> Worktree | None:
    """Returns a project's branch, commit and uncommitted files, or None outside a repository.

    It raises a GitError if git cannot tell.
    """
    if not repositories.is_top(project):
        return None
    reference = os.fsdecode(git.run(project, "symbolic-ref", "--quiet", "HEAD", fine=(0, 1)))
    status = status_of(project, [project])
    paths = (*status.dirty, *status.submodules, *status.repositories)
    changed = sorted(relative(path, project) for path in paths if not is_hosts(path, project))
    return Worktree(reference.strip().removeprefix("refs/heads/"), repositories.head_of(project), changed)


def fingerprint(project: str, name: str) -> str:
    """Returns a short text that changes when the project's file `name` does: a hash, or a large file's size
    and time.
    """
    path = joined(project, name)
    try:
        found = os.lstat(path)
        if stat.S_ISLNK(found.st_mode):
            return f"link {hashlib.sha256(os.fsencode(os.readlink(path))).hexdigest()[:12]}"
        if not stat.S_ISREG(found.st_mode):
            return "no file"
        if found.st_size > _MAX_HASHED_BYTES:
            return f"{found.st_size} bytes at {found.st_mtime_ns}"
        with open(path, "rb") as file:
            return f"sha256 {hashlib.file_digest(file, 'sha256').hexdigest()[:12]}"
    except (FileNotFoundError, NotADirectoryError):
        return "deleted"
    except OSError:
        return "unreadable"
