"""Chooses the names under which a task's files are committed, where git and the disk may spell them apart.

git keeps the spelling that a file was added with, and does not notice a rename by case. So a file is
committed under git's name for it, unless the task itself has renamed it. No commit gets two spellings of
one file or folder, since such a commit could not be checked out on that disk.
"""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from guard.spellings import PathSet, Spellings, folded, ignores_case
from tracker.base import system
from tracker.base.paths import ancestors, is_covered, is_within, joined, relative
from tracker.git import commands as git
from tracker.git.repositories import is_top
from tracker.git.status import Dirty


class CommitNames(NamedTuple):
    """These are the paths that one commit is to change, spelled as git is to have them."""

    # The files that are committed as the disk has them.
    chosen: set[str]
    # The names that the commit removes, though they may still lead to a file.
    given_up: set[str]
    # The files that are committed only as renamed: each new name, with the one under which git has it.
    moved: dict[str, str]


def names_to_commit(
    top: str,
    dirty: dict[str, Dirty],
    renamed: Collection[str],
    moved: Mapping[str, str],
    folders: Collection[str],
) -> CommitNames:
    """Returns the spellings under which to commit the files, so that git gets no file under two names.

    `dirty` are the files whose content is committed. The task has `renamed` those files and `folders` by
    case, and `moved` has the old name by the new one for each bare rename. `dirty` and those old names have
    git's own spellings. All else has the disk's.
    """
    names = [relative(path, top) for path in (*dirty, *renamed, *moved, *folders)]
    if not names or (all(map(str.isascii, names)) and not ignores_case(top)):
        return CommitNames(set(dirty), _left_behind(moved), dict(moved))
    indexed = _indexed_near(top, names)
    moving = PathSet(renamed)
    spellings = Spellings()
    old_names = {spellings.of(path): path for path in indexed if path in moving}
    deleted = {path for path in dirty if not os.path.lexists(path)}
    others = indexed - set(old_names.values()) - deleted
    # git has no folders, so one is renamed only if all that git has in it is, whoever has changed that.
    following = (path for path in others if folders and is_covered(spellings.of(path), folders))
    moved = {spellings.of(path): path for path in following if not is_top(path)} | dict(moved)
    staying = _IndexSpellings(top, others - _left_behind(moved))

    tracked = {path for path, file in dirty.items() if path in indexed or file.code[0] == "D"}
    # `git mv` has taken such a name out of the index already.
    in_index = PathSet(indexed)
    given_up = {path for path in tracked - indexed if path in in_index}
    chosen = tracked | {
        staying.name_for(path) for path in dirty if path not in tracked and path not in moving
    }
    for path in renamed:
        old, new = old_names.get(path), staying.name_for(path)
        if old is not None and old != new:
            given_up.add(old)
            chosen |= {old, new}
        elif old is None and (path in dirty or new in dirty):
            chosen.add(new)
    moved = {staying.name_for(new): old for new, old in moved.items()}
    moved = {new: old for new, old in moved.items() if new != old}
    return CommitNames(chosen, given_up | _left_behind(moved), moved)


def _left_behind(moved: Mapping[str, str]) -> set[str]:
    """Returns the old names of the moved files, but for those that another file has taken since."""
    spellings = Spellings()
    return {
        old
        for new, old in moved.items()
        if not os.path.lexists(old) or spellings.of(old) == spellings.of(new)
    }


def _indexed_near(top: str, names: Iterable[str]) -> set[str]:
    """Returns the index's files that start as one of those names does, in any spelling."""
    starts = {folded(name.partition("/")[0]) for name in names}
    listed = git.names(top, "ls-files", "-z")
    return {joined(top, name) for name in listed if folded(name.partition("/")[0]) in starts}


class _IndexSpellings:
    """Knows how git spells the files that it has, and the folders above them."""

    def __init__(self, top: str, files: set[str]) -> None:
        self._top = top
        self._spellings = Spellings()
        self._known: dict[str, list[str]] = {}
        for path in sorted({known for file in files for known in (file, *ancestors(file))}):
            if is_within(path, top):
                self._known.setdefault(folded(path), []).append(path)
        self._precomposes = system.git_may_precompose() and _is_set(top, "core.precomposeUnicode")

    def name_for(self, path: str) -> str:
        """Returns the spelling under which git is to have the path.

        That is git's own for a file or folder that it knows. A new name keeps the disk's, precomposed if git
        does that.
        """
        if path == self._top:
            return path
        alike = self._known.get(folded(path), [])
        if same := [known for known in alike if self._spellings.of(known) == self._spellings.of(path)]:
            return path if path in same else same[0]
        folder, name = os.path.split(path)
        if self._precomposes:
            from unicodedata import normalize

            name = normalize("NFC", name)
        return os.path.join(self.name_for(folder), name)


def _is_set(top: str, key: str) -> bool:
    """Tells whether that key of git's configuration is true in the repository."""
    return git.run(top, "config", "--type=bool", key, fine=(0, 1)).strip() == b"true"
