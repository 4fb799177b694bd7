"""Answers small questions about absolute paths with no links in them, such as whether one is in a folder."""

from __future__ import annotations

import os
from collections.abc import Container, Iterator
from itertools import pairwise

from guard.spellings import real_path

# Folders of a host's own, which are nobody's work.
HOST_FOLDERS = frozenset((".pi-subagents",))
_OUR_FOLDERS = frozenset(((".pi", "park"), (".pi", "roadmap")))


def is_within(path: str, folder: str) -> bool:
    """Tells whether the path is the folder itself, or lies below it."""
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def parent_of(path: str) -> str:
    """Returns the same as `os.path.dirname`, in a quarter of its time."""
    parent = path.rpartition(os.sep)[0]
    return parent if os.sep == "/" and parent and parent[-1] != "/" else os.path.dirname(path)


def ancestors(path: str) -> Iterator[str]:
    """Yields the folders above a path, nearest first."""
    while (parent := parent_of(path)) != path:
        yield parent
        path = parent


def is_covered(path: str, by: Container[str]) -> bool:
    """Tells whether `by` has the path or a folder above it."""
    return path in by or any(folder in by for folder in ancestors(path))


def nearest_folder(path: str) -> str:
    """Returns the nearest folder above `path` that exists, or the path itself if there is none."""
    return next((folder for folder in ancestors(path) if os.path.isdir(folder)), path)


def relative(path: str, folder: str) -> str:
    """Returns a path that lies within `folder` as git spells it: from that folder, with forward slashes."""
    return path[len(folder.rstrip(os.sep)) + 1 :].replace(os.sep, "/")


def joined(folder: str, name: str) -> str:
    """Returns the system's path for a `name` that git gives from `folder`, with forward slashes."""
    return f"{folder.rstrip(os.sep)}{os.sep}{name.rstrip('/').replace('/', os.sep)}"


def shown(path: str, root: str) -> str:
    """Returns a path as the user is shown it: relative to the root if it is within that, and else in full."""
    if not is_within(path, root):
        return path
    return relative(path, root) or "."


def real_home() -> str:
    return real_path(os.path.expanduser("~"))


def is_home_or_above(folder: str) -> bool:
    return is_within(real_home(), folder)


def is_hosts(path: str, root: str) -> bool:
    """Tells whether a path is a host's own file, or a park or roadmap of ours, and so not the
    agent's work.
    """
    if ".pi" not in path:
        return False
    names = shown(path, root).split("/")
    return not HOST_FOLDERS.isdisjoint(names) or not _OUR_FOLDERS.isdisjoint(pairwise(names))
