"""Finds the git work tree that a folder is in, and the other work trees of its repository."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def has_git(folder: str) -> bool:
    return os.path.exists(os.path.join(folder, ".git"))


def folders_up_to_top(folder: str, is_top: Callable[[str], bool] = has_git) -> list[str]:
    """Returns `folder` and those above it, as far as the top of its git work tree.

    Outside one it returns none.
    """
    folders = [folder]
    while not is_top(folder):
        parent = os.path.dirname(folder)
        if parent == folder:
            return []
        folder = parent
        folders.append(folder)
    return folders


def top_of(folder: str, is_top: Callable[[str], bool] = has_git) -> str | None:
    """Returns the top of the innermost git work tree that holds `folder`, or None if there is none."""
    folders = folders_up_to_top(folder, is_top)
    return folders[-1] if folders else None


def trees_of(top: str) -> list[str]:
    """Returns the real path of each work tree of the repository, `top` first.

    Any `.git` file can claim a repository, so that counts only if the repository lists `top` too.
    """
    top, shared = os.path.realpath(top), _shared_folder(top)
    listed = map(os.path.realpath, [os.path.dirname(shared), *linked_trees(top)])
    # A work tree that was deleted by hand is still listed, and its path may since be another's.
    trees = [tree for tree in listed if _shared_folder(tree) == shared]
    return list(dict.fromkeys([top, *trees])) if top in trees else [top]


def linked_trees(top: str) -> list[str]:
    """Returns the path of each linked work tree that the repository at `top` lists, even if it is gone."""
    try:
        records = [entry.path for entry in os.scandir(os.path.join(_shared_folder(top), "worktrees"))]
    except (OSError, ValueError):
        return []
    return [
        os.path.dirname(os.path.normpath(os.path.join(record, pointer)))
        for record in records
        if (pointer := _line_in(os.path.join(record, "gitdir")))
    ]


def lock_reason_of(tree: str) -> str:
    """Returns the reason that a linked work tree was locked with, or "" if there is none."""
    pointer = _line_in(os.path.join(tree, ".git"))
    return _line_in(os.path.join(tree, pointer.removeprefix("gitdir: "), "locked")) if pointer else ""


def git_folders_of(top: str) -> tuple[str, str]:
    """Returns a work tree's own git folder, and the one that it shares with the repository's other work
    trees.

    The two differ only for a linked work tree.
    """
    own = shared = os.path.join(top, ".git")
    if pointer := _line_in(own):
        own = os.path.join(top, pointer.removeprefix("gitdir: "))
        shared = os.path.join(own, _line_in(os.path.join(own, "commondir")))
    return os.path.realpath(own), os.path.realpath(shared)


def _shared_folder(top: str) -> str:
    """Returns the git folder that all work trees of a repository share."""
    return git_folders_of(top)[1]


def _line_in(path: str) -> str:
    """Returns a file's first line, stripped, or "" if it is no regular file or cannot be read."""
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, encoding="utf-8", errors="surrogateescape") as file:
            return file.readline(4096).strip().replace("\0", "")
    except OSError:
        return ""
