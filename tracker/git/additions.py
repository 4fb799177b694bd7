"""Lists the files that a project has and its remote's default branch lacks."""

from __future__ import annotations

from tracker.git import commands as git
from tracker.git.outgoing import commit_named, remotes_of
from tracker.git.repositories import top_of


def new_files(folder: str) -> list[str] | None:
    """Returns the paths below `folder` of the files that the remote's default branch lacks.

    With no remote, they are those that are not committed. It returns None if git cannot tell.
    """
    try:
        if top_of(folder) is None:
            return None
        base = _default_branch(folder) or commit_named(folder, "HEAD")
        names = git.names(folder, "ls-files", "-z", "--others", "--exclude-standard")
        if base:
            added = "diff-index", "-z", "--cached", "--name-only", "--relative", "--diff-filter=A", base, "--"
            names += git.names(folder, *added)
        else:
            names += git.names(folder, "ls-files", "-z")
    except (git.GitError, OSError):
        return None
    return [f"{folder}/{name}" for name in names]


def _default_branch(folder: str) -> str:
    """Returns the commit of a remote's default branch, with `origin` first, or "" if there is none.

    Only a clone records which branch that is, so the usual names are tried too.
    """
    for remote in sorted(remotes_of(folder), key=lambda name: name != "origin"):
        for branch in ("HEAD", "main", "master"):
            if commit := commit_named(folder, f"refs/remotes/{remote}/{branch}"):
                return commit
    return ""
