"""Tells the folders that a build remakes, such as `node_modules`, from those that hold work."""

from __future__ import annotations

import os
import time
from functools import lru_cache

from guard.analysis.disk import REMADE
from tracker.base.paths import ancestors, is_within

_BUILD_FILES = ("Cargo.toml", "pom.xml", "build.sbt", "project.clj", "target/CACHEDIR.TAG")


def is_remade(path: str, root: str, *, is_folder: bool = False) -> bool:
    """Whether it is, or lies in, a folder that a build remakes. The folders above the root do not count."""
    if REMADE.isdisjoint(path.split(os.sep)):
        return False
    folders = (*[path] * is_folder, *ancestors(path))
    return any(is_remade_folder(folder, root) for folder in folders if not is_within(root, folder))


def is_remade_folder(folder: str, root: str) -> bool:
    parent, name = os.path.split(folder)
    if name != "target":
        return name in REMADE
    # That is also a name for a source folder.
    if any(os.path.exists(os.path.join(parent, file)) for file in _BUILD_FILES):
        return True
    return parent == root and not _holds_tracked_files(folder, int(time.monotonic()))


@lru_cache(maxsize=4)
def _holds_tracked_files(folder: str, _second: int) -> bool:
    from tracker.git import commands as git

    try:
        return bool(git.run(os.path.dirname(folder), "ls-files", "--", os.path.basename(folder), seconds=5))
    except git.GitError:
        return False
