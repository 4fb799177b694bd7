"""Reads a repository's commits. The only module that uses GitPython."""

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
    id: str
    time: int
    message: str


def resolve(top: str, ref: str) -> Commit | None:
    """`ref` is anything that git takes for a commit."""
    found = (
        commits(top, f"{ref}^{{commit}}", limit=1) if ref and "\0" not in ref and ref[0] not in "-^" else []
    )
    return found[0] if found and ".." not in ref else None


def commits(top: str, revisions: str, *, folder: str | None = None, limit: int | None = None) -> list[Commit]:
    """Newest first, and with a `folder`, those that change it. None where git does not know the revisions."""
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
    """GitPython can add variables to git's environment, but cannot take any out."""
    inherited = {name: os.environ.pop(name) for name in INHERITED if name in os.environ}
    try:
        yield
    finally:
        os.environ.update(inherited)
