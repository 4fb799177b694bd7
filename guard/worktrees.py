"""Finds the git work tree that a folder is in, by walking up to the nearest `.git`."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def has_git(folder: str) -> bool:
    return os.path.exists(os.path.join(folder, ".git"))


def folders_up_to_top(folder: str, is_top: Callable[[str], bool] = has_git) -> list[str]:
    """`folder` and those above it, as far as the first that `is_top`. Empty outside a work tree."""
    folders = [folder]
    while not is_top(folder):
        if folder == (folder := os.path.dirname(folder)):
            return []
        folders.append(folder)
    return folders


def top_of(folder: str, is_top: Callable[[str], bool] = has_git) -> str | None:
    """The top of the innermost work tree that holds `folder`."""
    folders = folders_up_to_top(folder, is_top)
    return folders[-1] if folders else None
