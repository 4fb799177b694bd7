"""Reads what a push would send: the files that a remote lacks, and those about to be committed."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from guard.secret_files import is_archive
from tracker.git import commands as git
from tracker.git.objects import as_lines

SECONDS = 5.0
# A history that takes too long to list is read only this far back.
_MAX_COMMITS = 2000
MAX_OBJECTS = 20_000
_MAX_FILE_BYTES = 1 << 20
_MAX_ARCHIVE_BYTES = 32 << 20
_MAX_BYTES = 48 << 20
_MAX_STARTS = 20
# In a partial clone, git would go to the network for what is missing.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1"}


class Blob(NamedTuple):
    """A version of a file. `path` is from the top of the work tree."""

    id: str
    path: str


def remotes_of(top: str) -> dict[str, str]:
    """Returns the address that each remote is pushed to."""
    found = re.findall(r"(?m)^(\S+)\t(.*) \(push\)$", _text(top, "remote", "-v"))
    return dict(found)


def commit_named(top: str, revision: str) -> str:
    """Returns the id of the commit that a revision names, or "" if the repository has no such commit.

    It raises a GitError if git fails, so that a fault is never taken for a branch that does not exist.
    """
    question = "rev-parse", "--quiet", "--verify", "--end-of-options", f"{revision}^{{commit}}"
    return _text(top, *question, fine=(0, 1)).strip()


def current_branch(top: str) -> str:
    return _text(top, "symbolic-ref", "--quiet", "--short", "HEAD", fine=(0, 1)).strip()


def tips_of(top: str, patterns: list[str]) -> list[str]:
    """Returns what the references that match point at, the latest first."""
    if not patterns:
        return []
    listing = "for-each-ref", "--sort=-committerdate", "--format=%(objectname)", "--", *patterns
    return list(dict.fromkeys(_text(top, *listing).split()))


def published_commits(top: str) -> list[str]:
    """Returns the latest few commits of HEAD's history that a remote has, or none if git cannot tell."""
    try:
        if not tips_of(top, ["refs/remotes"]):
            return []
        listed = _text(top, "rev-list", "--boundary", "HEAD", "--not", "--remotes", "--").split()
    except git.GitError:
        return []
    if not listed:
        return ["HEAD"]
    return [name[1:] for name in listed if name.startswith("-")][:3]


def max_bytes_of(path: str) -> int:
    """Returns the size above which a file is not read."""
    return _MAX_ARCHIVE_BYTES if is_archive(path) else _MAX_FILE_BYTES


def new_blobs(top: str, tips: list[str], known: list[str], folder: str = "") -> tuple[list[Blob], list[str]]:
    """Returns what `tips` lead to and `known` do not, newest first, and the commits that this builds on."""
    if not tips:
        return [], []
    given = as_lines([*tips, *(f"^{each}" for each in known)])
    listing = "rev-list", "--objects-edge", "--missing=allow-any", "--stdin"
    try:
        printed = _text(top, *listing, *_only_in(folder), given=given)
    except git.GitError:
        printed = _text(top, *listing, f"--max-count={_MAX_COMMITS}", *_only_in(folder), given=given)
    blobs, bases = [], []
    for line in printed.split("\n"):
        name, _, path = line.partition(" ")
        if name.startswith("-"):
            bases.append(name[1:])
        elif path:
            blobs.append(Blob(name, path))
    return blobs, bases


def new_messages(top: str, tips: list[str], known: list[str], folder: str = "") -> dict[str, str]:
    """Returns the messages of the newest commits that `tips` lead to and `known` do not, by their ids."""
    if not tips:
        return {}
    given = as_lines([*tips, *(f"^{each}" for each in known)])
    listing = "rev-list", f"--max-count={_MAX_COMMITS}", "--format=%B%x00", "--stdin", *_only_in(folder)
    messages = {}
    for record in _text(top, *listing, given=given).split("\0")[:-1]:
        header, _, message = record.lstrip().partition("\n")
        messages[header.removeprefix("commit ")] = message
    return messages


def staged_blobs(top: str) -> list[Blob]:
    """Returns the files that the index has and HEAD has not."""
    fields = _names(
        top, "diff", "--cached", "--raw", "-z", "--no-abbrev", "--no-renames", "--diff-filter=AMT"
    )
    return [Blob(status.split()[3], path) for status, path in zip(fields[::2], fields[1::2], strict=True)]


def changed_in_index(top: str) -> list[str]:
    """Returns the paths at which the index differs from HEAD, those that it has dropped too."""
    return _names(top, "diff", "--cached", "--name-only", "-z", "--no-renames")


def files_of(top: str, commit: str) -> list[Blob]:
    """Returns the files that a commit adds or changes."""
    listing = "diff-tree", "-r", "-z", "--root", "--no-commit-id", "--diff-filter=AMT", commit
    fields = _names(top, *listing)
    return [Blob(status.split()[3], path) for status, path in zip(fields[::2], fields[1::2], strict=True)]


def contents_of(top: str, blobs: Iterable[Blob]) -> Iterator[tuple[Blob, bytes]]:
    """Yields them in order, up to a total size, and without folders and large files."""
    by_id = {blob.id: blob for blob in reversed(list(blobs))}
    if not by_id:
        return
    chosen, total = [], 0
    for line in _text(top, "cat-file", "--buffer", "--batch-check", given=as_lines(reversed(by_id))).split(
        "\n"
    ):
        name, kind, size = [*line.split(), "", "", ""][:3]
        if kind == "blob" and int(size) <= max_bytes_of(by_id[name].path) and total < _MAX_BYTES:
            chosen.append((name, int(size)))
            total += int(size)
    given = as_lines(name for name, _ in chosen)
    printed = git.run(
        top, "cat-file", "--buffer", "--batch", given=given, seconds=SECONDS, variables=_OFFLINE
    )
    end = 0
    for name, length in chosen:
        start = printed.index(b"\n", end) + 1
        yield by_id[name], printed[start : start + length]
        end = start + length + 1


def is_in_commits(top: str, text: str, commits: list[str]) -> bool:
    """Whether a file of the first few commits holds the text, which stays off git's command line."""
    if not commits:
        return False
    search = "grep", "--files-with-matches", "--fixed-strings", "--no-textconv", "-f", "-"
    given = text.encode(errors="replace")
    return bool(_text(top, *search, *commits[:_MAX_STARTS], "--", given=given, fine=(0, 1)))


class WorkTree:
    """The files that `git add` would take. With `git_folder`, the folder is no repository yet."""

    __slots__ = ("top", "_variables")

    def __init__(self, top: str, git_folder: str | None = None) -> None:
        self.top = top
        self._variables = {}
        if git_folder is not None:
            git.run(git_folder, "init", "--quiet", "--bare", "--template=", seconds=SECONDS)
            self._variables = {"GIT_DIR": git_folder, "GIT_WORK_TREE": top}

    def modified(self) -> list[str]:
        return self._list("--modified")

    def untracked(self, more_ignores: list[str]) -> list[str]:
        return self._list("--others", "--exclude-standard", *(f"--exclude={each}" for each in more_ignores))

    def ignored(self, pathspecs: list[str]) -> list[str]:
        return self._list("--others", "--", *pathspecs)

    def tracked_among(self, paths: list[str]) -> list[str]:
        return self._list("--", *map(git.literal, paths)) if paths else []

    def ignored_among(self, paths: list[str], *options: str) -> list[str]:
        """The paths need not exist."""
        return self._run("check-ignore", "-z", "--stdin", *options, given=git.as_input(paths), fine=(0, 1))

    def _list(self, *options: str) -> list[str]:
        return self._run("ls-files", "-z", *options)

    def _run(self, *arguments: str, given: bytes = b"", fine: tuple[int, ...] = (0,)) -> list[str]:
        printed = git.run(
            self.top, *arguments, given=given, fine=fine, seconds=SECONDS, variables=self._variables
        )
        return os.fsdecode(printed).split("\0")[:-1]


def _only_in(folder: str) -> list[str]:
    return ["--full-history", "--", git.literal(folder)] if folder else []


def _text(top: str, *arguments: str, given: bytes = b"", fine: tuple[int, ...] = (0,)) -> str:
    return os.fsdecode(git.run(top, *arguments, given=given, fine=fine, seconds=SECONDS, variables=_OFFLINE))


def _names(top: str, *arguments: str) -> list[str]:
    return _text(top, *arguments).split("\0")[:-1]
