"""Reads a repository's commits. This is the only module that uses GitPython."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from tracker.base.paths import relative
from tracker.git.commands import INHERITED, GitError, literal

_FORMAT = ("--encoding=UTF-8", "--format=%ct%n%B%x00")
_COMMIT = re.compile(r"commit (\w+)\n(\d*)\n([^\0]*)\0")


class Commit(NamedTuple):
    """A commit has its id, the time at which it was committed in seconds since the epoch, and its message."""

    id: str
    time: int
    message: str


def resolve(top: str, ref: str) -> Commit | None:
    """Returns the commit that `ref` names, or None. `ref` is anything that git takes for one commit."""
    # git would read these as an option, an exclusion or a range.
    if not ref or "\0" in ref or ref.startswith(("-", "^")):
        return None
    named = commits(top, f"{ref}^{{commit}}", limit=1)
    return named[0] if named and ".." not in ref else None


def commits(top: str, revisions: str, *, folder: str | None = None, limit: int | None = None) -> list[Commit]:
    """Returns the commits that `revisions` select, newest first, or [] if git does not know the revisions.

    With a `folder`, it returns only those that change something in it.
    """
    paths = [literal(relative(folder, top))] if folder and folder != top else []
    with _without_inherited():
        try:
            import git
        except ImportError as error:
            raise GitError("git cannot be run") from error
        try:
            with git.Repo(top, expand_vars=False) as repository:
                # GitPython's own objects know neither SHA-256 ids nor a reftable.
                printed = repository.git.rev_list(
                    *_FORMAT, revisions, "--", *paths, max_count=limit or -1, stdout_as_string=False
                )
        except (git.GitCommandError, ValueError):
            return []
        except git.GitError as error:
            raise GitError(f"{top} cannot be read as a repository") from error
    found = _COMMIT.findall(printed.decode(errors="replace"))
    return [Commit(commit_id, int(time or 0), message) for commit_id, time, message in found]


@contextmanager
def _without_inherited() -> Iterator[None]:
    """Takes the caller's git variables out of this process's environment for the length of the block.

    GitPython can add variables to git's environment, but cannot take any out.
    """
    inherited = {name: os.environ.pop(name) for name in INHERITED if name in os.environ}
    try:
        yield
    finally:
        os.environ.update(inherited)
