"""Reads what git says of a work tree. Nothing here takes a lock on the index."""

from __future__ import annotations

import os
from collections.abc import Collection
from typing import NamedTuple

from guard.spellings import PathSet, ignores_case
from tracker.base.files import ABSENT, FileState, from_git
from tracker.base.paths import joined, relative
from tracker.git import commands as git

SUBMODULE = "160000"
_MAX_NAMED = 100
_STATUS = (
    *("status", "--porcelain=v2", "-z", "--untracked-files=all", "--ignored=matching"),
    *("--no-renames", "--ignore-submodules=dirty"),
)


class Dirty(NamedTuple):
    """A dirty file differs between HEAD, the index and the work tree.

    `code` is git's two letters for that.
    """

    code: str
    committed: FileState = ABSENT
    staged: FileState = ABSENT
    is_untracked: bool = False

    @property
    def is_conflict(self) -> bool:
        return self.code == "UU"


class Status(NamedTuple):
    """A status is what `git status` lists, by absolute paths.

    `ignored` has files and whole folders, and `repositories` the untracked ones inside this one. `submodules`
    are those at another commit than is recorded.
    """

    dirty: dict[str, Dirty]
    ignored: set[str]
    repositories: list[str]
    submodules: list[str]

    def dirty_at(self, path: str) -> Dirty | None:
        """Returns how a file differs from what git has, or None. git may spell it otherwise than the disk."""
        if path in self.dirty:
            return self.dirty[path]
        spellings = PathSet([path])
        return next((dirty for listed, dirty in self.dirty.items() if listed in spellings), None)


def status_of(top: str, paths: Collection[str], seconds: float = 60) -> Status:
    """Returns git's status of at least what is at or below `paths`.

    It has git's spellings, which need not be the disk's.
    """
    names = [relative(path, top) for path in paths] if len(paths) <= _MAX_NAMED else []
    if not all(map(str.isascii, names)):
        # No pathspec ignores the Unicode form, or the case of such letters.
        named = []
    elif all(names) and ignores_case(top):
        named = [f":(literal,icase){name}" for name in names]
    else:
        named = [git.literal(name) for name in names]
    status = Status({}, set(), [], [])
    # A line starts with `1` for a changed file, `u` for a conflict, `!` if ignored, and `?` if untracked.
    for line in os.fsdecode(git.run(top, *_STATUS, "--", *named, seconds=seconds)).split("\0"):
        if line.startswith("1 "):
            _, code, _, head_mode, index_mode, _, head, index, name = line.split(" ", 8)
            if SUBMODULE in (head_mode, index_mode):
                status.submodules.append(joined(top, name))
            else:
                dirty = Dirty(code, from_git(head_mode, head), from_git(index_mode, index))
                status.dirty[joined(top, name)] = dirty
        elif line.startswith("u "):
            status.dirty[joined(top, line.split(" ", 10)[10])] = Dirty("UU")
        elif line.startswith("! "):
            status.ignored.add(joined(top, line[2:]))
        elif line.startswith("? ") and line.endswith("/"):
            status.repositories.append(joined(top, line[2:]))
        elif line.startswith("? "):
            # After `git rm --cached`, a file has both kinds of line.
            path = joined(top, line[2:])
            status.dirty[path] = status.dirty.get(path, Dirty("??"))._replace(is_untracked=True)
    return status


def indexed_blobs(top: str, folder: str) -> dict[str, str]:
    """Returns the staged blob of each file below `folder`, by its path.

    It leaves out the files in conflict, and those whose edits git has been told not to look for.
    """
    blobs = {}
    for line in git.names(top, "ls-files", "--stage", "-v", "-z", "--", git.literal(relative(folder, top))):
        fields, _, name = line.partition("\t")
        tag, _, blob, _ = fields.split(" ")
        if tag == "H":
            blobs[joined(top, name)] = blob
    return blobs


def committed_states(top: str, commit: str, paths: Collection[str]) -> dict[str, FileState]:
    """Returns the state of each file in a commit by its path, at least of those at or below `paths`."""
    names = [relative(path, top) for path in paths] if len(paths) <= _MAX_NAMED else []
    # `ls-tree` has no way to find a name in another spelling.
    named = list(map(git.literal, names)) if all(map(str.isascii, names)) and not ignores_case(top) else []
    states = {}
    for line in git.names(top, "ls-tree", "-r", "-z", commit, "--", *named):
        fields, _, name = line.partition("\t")
        mode, _, blob = fields.split(" ")
        states[joined(top, name)] = from_git(mode, blob)
    return states


def earlier_states(top: str, *command: str) -> dict[str, FileState]:
    """Runs a `diff-tree` or `diff-index` command, and returns the old state of each file that it lists."""
    fields = git.names(top, command[0], "-r", "--raw", "-z", "--no-renames", "--no-abbrev", *command[1:])
    states = {}
    for line, name in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old, *_ = line[1:].split(" ")
        if SUBMODULE not in (old_mode, new_mode):
            states[joined(top, name)] = from_git(old_mode, old)
    return states


def ignored_among(top: str, paths: Collection[str]) -> set[str]:
    """Returns those of the paths that an ignore rule matches, whether or not they exist or are in
    the index.
    """
    if not paths:
        return set()
    # check-ignore takes no `:(literal)`, and would read a leading colon as such a prefix.
    given = git.as_input(f"./{relative(path, top)}" for path in paths)
    found = git.names(top, "check-ignore", "--no-index", "-z", "--stdin", given=given, fine=(0, 1))
    return {joined(top, name.removeprefix("./")) for name in found}
