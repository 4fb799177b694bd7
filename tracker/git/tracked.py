"""Tells which files git tracks, and which of them it holds as they are."""

from __future__ import annotations

import os
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property

from tracker.base.paths import ancestors, joined, relative
from tracker.git import commands as git
from tracker.git.repositories import Owners, own_folder, top_of
from tracker.git.status import indexed_blobs, status_of

_SECONDS = 1.0
_HISTORY_SECONDS = 4.0
# Later versions leave out the part that a path shares with the one before it.
_WITH_WHOLE_PATHS = (b"DIRC\0\0\0\2", b"DIRC\0\0\0\3")


class TrackedFolders:
    """This container has the folders of a work tree that have a tracked file below them."""

    def __init__(self, top: str) -> None:
        self._top = top
        self._may_have: dict[str, bool] = {}

    def __contains__(self, folder: str) -> bool:
        """Tells whether git may track a file below the folder. If git cannot tell, the answer is yes."""
        name = os.path.basename(folder)
        # Most projects track nothing in a `node_modules`, and need not start git to learn that.
        if name not in self._may_have:
            self._may_have[name] = self._index is None or os.fsencode(f"{name}/") in self._index
        if not self._may_have[name]:
            return False
        return self._names is None or os.fsencode(f"\0{relative(folder, self._top)}/") in self._names

    @cached_property
    def _index(self) -> bytes | None:
        """Returns the bytes of git's index file, or None if a path may be tracked without being spelled out
        in it.
        """
        own = own_folder(self._top)
        try:
            if any(name.startswith("sharedindex.") for name in os.listdir(own)):
                return None
            with open(os.path.join(own, "index"), "rb") as file:
                index = file.read()
        except OSError:
            return b""
        return index if index.startswith(_WITH_WHOLE_PATHS) else None

    @cached_property
    def _names(self) -> bytes | None:
        """Returns the tracked paths with a NUL before each, or None if git cannot list them in time."""
        try:
            return b"\0" + git.run(self._top, "ls-files", "-z", seconds=_SECONDS)
        except git.GitError:
            return None


def clean_among(paths: Collection[str]) -> set[str]:
    """Returns those of the files that git tracks and sees no edit in.

    git may still hold other bytes of one, as with a filter.
    """
    clean = set[str]()
    for top, group in _by_work_tree(paths).items():
        try:
            if top and (tracked := set(group) & indexed_blobs(top, top).keys()):
                clean |= tracked - status_of(top, tracked, _SECONDS).dirty.keys()
        except git.GitError:
            continue
    return clean


def ignored_folders(folder: str) -> list[str] | None:
    """Returns the uppermost folders below this one that git ignores whole, or None if git cannot tell."""
    if top_of(folder) is None:
        return []
    listing = "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"
    try:
        names = os.fsdecode(git.run(folder, *listing, seconds=_SECONDS)).split("\0")
    except git.GitError:
        return None
    return [joined(folder, name.removesuffix("/")) for name in names if name.endswith("/") and name != "./"]


def tracked_among(paths: Collection[str]) -> set[str]:
    """Returns those of the paths that are in git's index. If git cannot tell, none is."""
    tracked = set[str]()
    for top, group in _by_work_tree(paths).items():
        with suppress(git.GitError):
            if top:
                names = set(git.names(top, "ls-files", "-z"))
                tracked.update(path for path in group if relative(path, top) in names)
    return tracked


def in_the_way_among(paths: Collection[str]) -> list[str]:
    """Returns the files and folders that a checkout may overwrite, since the index or a commit has a file
    there.

    Those that git cannot tell of in time count too.
    """
    groups = _by_work_tree(paths)
    return [path for top, group in groups.items() for path in (_in_the_way(top, group) if top else group)]


def _by_work_tree(paths: Collection[str]) -> dict[str | None, list[str]]:
    """Groups paths by the top of the git work tree that holds them. Those outside any are under None."""
    owners = Owners()
    groups: dict[str | None, list[str]] = {}
    for path in paths:
        groups.setdefault(owners.of(path), []).append(path)
    return groups


def _in_the_way(top: str, paths: list[str]) -> list[str]:
    """Returns the paths at, above or below which the index or any commit has a file, or all if git cannot
    tell.
    """
    starts = sorted({git.literal(relative(path, top).partition("/")[0]) for path in paths})
    history = "log", "--all", "--reflog", "--full-history", "-m", "--root", "--no-renames", "--no-follow"
    try:
        printed = git.run(top, "ls-files", "-z", "--", *starts, seconds=_SECONDS)
        shown = "--no-show-signature", "--format=", "--name-only", "-z"
        printed += git.run(top, *history, *shown, "--", *starts, seconds=_HISTORY_SECONDS)
    except git.GitError:
        return paths
    files = {joined(top, os.fsdecode(name)) for name in set(printed.split(b"\0")) if name}
    folders = {folder for file in files for folder in ancestors(file)}
    return [path for path in paths if path in folders or not files.isdisjoint((path, *ancestors(path)))]
