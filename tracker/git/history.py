"""Reads a repository's commits. The only module that uses GitPython."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from tracker.base.paths import relative
from tracker.git.commands import INHERITED, GitError, literal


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
                found = repository.iter_commits(revisions, paths, max_count=limit or -1)
                return [Commit(each.hexsha, each.committed_date, str(each.message)) for each in found]
        except (git.GitCommandError, ValueError):
            return []
        except git.GitError as error:
            raise GitError(f"{top} cannot be read as a repository") from error


@contextmanager
def _without_inherited() -> Iterator[None]:
    """GitPython can add variables to git's environment, but cannot take any out."""
    inherited = {name: os.environ.pop(name) for name in INHERITED if name in os.environ}
    try:
        yield
    finally:
        os.environ.update(inherited)
