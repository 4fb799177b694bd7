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
    """A blob is a version of a file in git. `path` is from the top of the work tree."""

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
    """Returns the name of the branch that is checked out, or "" for a detached HEAD."""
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
    """Returns the blobs that `tips` lead to and `known` do not, newest first, and the known commits they
    build on.

    Trees are among the blobs. With a `folder`, only the history of that folder counts.
    """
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
    """Returns the messages of the newest commits that `tips` lead to and `known` do not, by the
    commits' ids.
    """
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
    """Returns the versions of files that the index has and HEAD has not."""
    listing = "diff", "--cached", "--raw", "-z", "--no-abbrev", "--no-renames", "--diff-filter=AMT"
    return _new_blobs_in_diff(_names(top, *listing))


def _new_blobs_in_diff(fields: list[str]) -> list[Blob]:
    """Returns the new side of each file in git's raw diff, whose `fields` are a status and a path in turn."""
    blobs = []
    for status, path in zip(fields[::2], fields[1::2], strict=True):
        _old_mode, _new_mode, _old_id, new_id, *_ = status.split()
        blobs.append(Blob(new_id, path))
    return blobs


def changed_in_index(top: str) -> list[str]:
    """Returns the paths at which the index differs from HEAD, those that it has dropped too."""
    return _names(top, "diff", "--cached", "--name-only", "-z", "--no-renames")


def files_of(top: str, commit: str) -> list[Blob]:
    """Returns the files that a commit adds or changes."""
    listing = "diff-tree", "-r", "-z", "--root", "--no-commit-id", "--diff-filter=AMT", commit
    return _new_blobs_in_diff(_names(top, *listing))


def contents_of(top: str, blobs: Iterable[Blob]) -> Iterator[tuple[Blob, bytes]]:
    """Yields each blob with its content, up to a total size, and without folders and large files."""
    # Of several blobs with the same id, the first one counts.
    by_id = {blob.id: blob for blob in reversed(list(blobs))}
    if not by_id:
        return
    chosen = _small_enough(top, by_id)
    given = as_lines(blob_id for blob_id, _ in chosen)
    printed = git.run(
        top, "cat-file", "--buffer", "--batch", given=given, seconds=SECONDS, variables=_OFFLINE
    )
    # git prints a line of header, the content, and a line break for each.
    end = 0
    for blob_id, size in chosen:
        start = printed.index(b"\n", end) + 1
        yield by_id[blob_id], printed[start : start + size]
        end = start + size + 1


def _small_enough(top: str, by_id: dict[str, Blob]) -> list[tuple[str, int]]:
    """Returns the id and the size of each file that is small enough to read, until a total is reached.

    It goes through `by_id` from the last to the first.
    """
    listing = _text(top, "cat-file", "--buffer", "--batch-check", given=as_lines(reversed(by_id)))
    chosen = []
    total = 0
    for line in listing.split("\n"):
        # The line for a missing object has fewer fields.
        blob_id, kind, size = [*line.split(), "", "", ""][:3]
        if kind == "blob" and int(size) <= max_bytes_of(by_id[blob_id].path) and total < _MAX_BYTES:
            chosen.append((blob_id, int(size)))
            total += int(size)
    return chosen


def is_in_commits(top: str, text: str, commits: list[str]) -> bool:
    """Tells whether a file in one of the first few commits holds the text, which stays off git's command
    line.
    """
    if not commits:
        return False
    search = "grep", "--files-with-matches", "--fixed-strings", "--no-textconv", "-f", "-"
    given = text.encode(errors="replace")
    return bool(_text(top, *search, *commits[:_MAX_STARTS], "--", given=given, fine=(0, 1)))


class WorkTree:
    """A work tree lists the files that `git add` would take.

    If `top` is no repository yet, `git_folder` is an empty folder in which a temporary one is made.
    """

    __slots__ = ("top", "_variables")

    def __init__(self, top: str, git_folder: str | None = None) -> None:
        self.top = top
        self._variables = {}
        if git_folder is not None:
            git.run(git_folder, "init", "--quiet", "--bare", "--template=", seconds=SECONDS)
            self._variables = {"GIT_DIR": git_folder, "GIT_WORK_TREE": top}

    def modified(self) -> list[str]:
        """Returns the tracked files that differ from the index."""
        return self._list("--modified")

    def untracked(self, more_ignores: list[str]) -> list[str]:
        """Returns the untracked files that neither git's ignore rules nor the patterns
        `more_ignores` match.
        """
        return self._list("--others", "--exclude-standard", *(f"--exclude={each}" for each in more_ignores))

    def ignored(self, pathspecs: list[str]) -> list[str]:
        """Returns all untracked files that the pathspecs match, the ignored ones included."""
        return self._list("--others", "--", *pathspecs)

    def tracked_among(self, paths: list[str]) -> list[str]:
        return self._list("--", *map(git.literal, paths)) if paths else []

    def ignored_among(self, paths: list[str], *options: str) -> list[str]:
        """Returns those of the paths that git ignores.

        They need not exist. `options` go to `git check-ignore`.
        """
        return self._run("check-ignore", "-z", "--stdin", *options, given=git.as_input(paths), fine=(0, 1))

    def _list(self, *options: str) -> list[str]:
        """Returns the paths that `git ls-files` lists with those options."""
        return self._run("ls-files", "-z", *options)

    def _run(self, *arguments: str, given: bytes = b"", fine: tuple[int, ...] = (0,)) -> list[str]:
        """Runs git in the work tree, and returns the fields of its output, each of which ends with NUL."""
        printed = git.run(
            self.top, *arguments, given=given, fine=fine, seconds=SECONDS, variables=self._variables
        )
        return os.fsdecode(printed).split("\0")[:-1]


def _only_in(folder: str) -> list[str]:
    """Returns the arguments that limit `git rev-list` to the history of a folder, and none for ""."""
    return ["--full-history", "--", git.literal(folder)] if folder else []


def _text(top: str, *arguments: str, given: bytes = b"", fine: tuple[int, ...] = (0,)) -> str:
    """Runs git with a short time limit and without fetching missing objects, and returns its output
    as text.
    """
    return os.fsdecode(git.run(top, *arguments, given=given, fine=fine, seconds=SECONDS, variables=_OFFLINE))


def _names(top: str, *arguments: str) -> list[str]:
    """Runs git, and returns the fields of its output, each of which ends with NUL."""
    return _text(top, *arguments).split("\0")[:-1]
