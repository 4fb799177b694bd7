"""Questions about absolute, real paths."""

from __future__ import annotations

import os
import time
from collections.abc import Container, Iterator
from functools import lru_cache
from itertools import pairwise

from guard.analysis.disk import REMADE

# Folders of a host's own, which are nobody's work.
HOST_FOLDERS = frozenset((".pi-subagents",))
_OUR_FOLDERS = frozenset(((".pi", "park"), (".pi", "roadmap")))
_BUILD_FILES = ("Cargo.toml", "pom.xml", "build.sbt", "project.clj", "target/CACHEDIR.TAG")


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def ancestors(path: str) -> Iterator[str]:
    """Nearest first."""
    while (parent := os.path.dirname(path)) != path:
        yield parent
        path = parent


def is_covered(path: str, by: Container[str]) -> bool:
    """Whether `by` has the path or a folder above it."""
    return path in by or any(folder in by for folder in ancestors(path))


def nearest_folder(path: str) -> str:
    """The nearest folder above `path` that exists."""
    return next((folder for folder in ancestors(path) if os.path.isdir(folder)), path)


def relative(path: str, folder: str) -> str:
    """A path within `folder`, as git spells it."""
    return path[len(folder.rstrip(os.sep)) + 1 :].replace(os.sep, "/")


def joined(folder: str, name: str) -> str:
    return f"{folder.rstrip(os.sep)}{os.sep}{name.rstrip('/').replace('/', os.sep)}"


def shown(path: str, root: str) -> str:
    return (relative(path, root) or ".") if is_within(path, root) else path


def is_home_or_above(folder: str) -> bool:
    return is_within(os.path.realpath(os.path.expanduser("~")), folder)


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
    from tracker.checkpoints import git

    try:
        return bool(git.run(os.path.dirname(folder), "ls-files", "--", os.path.basename(folder), seconds=5))
    except git.GitError:
        return False


def is_hosts(path: str, root: str) -> bool:
    """Whether it is a host's own file, or one of our parks or roadmaps. Neither is the agent's work."""
    names = shown(path, root).split("/")
    return not HOST_FOLDERS.isdisjoint(names) or not _OUR_FOLDERS.isdisjoint(pairwise(names))
