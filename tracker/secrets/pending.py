"""Tells what a command would commit before it pushes, while nothing of that has happened yet."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from fnmatch import fnmatchcase

from guard.analysis.values import is_known, shown
from guard.leaks.pushes import IndexStaging, Push
from guard.secret_files import is_secret_file
from tracker.git import outgoing

_MAX_FILES = 5000
_MAX_WRITTEN = 200


class PendingCommit:
    """A pending commit is what a command line would commit before it pushes, worked out from its `git add`s.

    `staged` are the versions that the index has now and keeps. `added` has the files that are yet to be
    staged, by their paths from the top, each with the staging that takes it. A staging is one `git add`, `git
    rm` or the like.
    """

    __slots__ = ("push", "top", "staged", "added", "_tree", "_written")

    def __init__(self, push: Push, tree: outgoing.WorkTree, staged: list[outgoing.Blob]) -> None:
        self.push = push
        self.top = tree.top
        self.staged = staged
        self.added: dict[str, IndexStaging] = {}
        self._tree = tree
        inside = [place for place in push.written_files() if place.startswith(f"{self.top}/")]
        self._written = [place[len(self.top) + 1 :] for place in inside[:_MAX_WRITTEN]]
        untracked_now: list[str] = []
        for staging in push.stagings:
            if staging.removes:
                untracked_now += self._covered(staging, tree.modified())
                known = [*self.added, *(blob.path for blob in self.staged)]
                self._forget(self._covered(staging, known))
            else:
                taken = self._taken_by(staging, untracked_now)
                self._forget(taken)
                self.added |= dict.fromkeys(taken, staging)
        if push.subtree:
            paths = [*self.added, *(blob.path for blob in self.staged)]
            self._forget([path for path in paths if not path.startswith(f"{push.subtree}/")])

    def place_of(self, path: str) -> str:
        """Returns the absolute path of a file that is given from the top of the work tree."""
        return f"{self.top}/{path}"

    def contents(self) -> Iterator[tuple[str, bytes]]:
        """Yields the path and a content of each file that is to be added, as far as that can be told.

        A file that the command writes may have several: what is on disk, what is written, and what is copied
        there.
        """
        # If there are too many to read, those with a telling name come first.
        for path in sorted(self.added, key=lambda path: not is_secret_file(path))[:_MAX_FILES]:
            place = self.place_of(path)
            if self.push.is_as_on_disk(place, self.added[path].when):
                yield path, _read(place)
            if path in self._written:
                for text in self.push.texts_at(place):
                    yield path, shown(text).encode(errors="replace")
                for source in filter(is_known, self.push.sources_of(place)):
                    yield path, _read(source)

    def copies(self) -> Iterator[tuple[str, str]]:
        """Yields each added file that the command fills from a secret file, with that file's name."""
        for path in self._written:
            if path in self.added:
                for name in self.push.secrets_at(self.place_of(path)):
                    yield path, name

    def _covered(self, staging: IndexStaging, paths: list[str]) -> list[str]:
        """Returns those of the paths that a `git add` or `git rm` applies to, each once."""
        return [path for path in dict.fromkeys(paths) if staging.covers(self.place_of(path))]

    def _forget(self, paths: list[str]) -> None:
        """Takes those paths out of the pending commit."""
        gone = set(paths)
        self.staged = [blob for blob in self.staged if blob.path not in gone]
        self.added = {path: staging for path, staging in self.added.items() if path not in gone}

    def _taken_by(self, staging: IndexStaging, untracked_now: list[str]) -> list[str]:
        """Returns the files that a `git add` would stage, also those that the command has yet to write.

        `untracked_now` are those that an earlier part of the command has removed from the index.
        """
        tree, more_ignores = self._tree, self._new_ignores()
        tracked = tree.modified() + tree.tracked_among(self._written) + list(self.added)
        paths = [path for path in tracked if path not in untracked_now]
        if staging.forced:
            inside = [shown(place) for place in staging.paths if f"{place}/".startswith(f"{self.top}/")]
            paths += tree.ignored(inside) if inside else []
            paths += self._written + untracked_now
        elif not staging.only_tracked:
            new = self._written + untracked_now
            ignored = tree.ignored_among(new) if new else []
            paths += tree.untracked(more_ignores)
            paths += [path for path in new if path not in ignored and not _matches(path, more_ignores)]
        return self._covered(staging, paths)

    def _new_ignores(self) -> list[str]:
        """Returns the patterns that the command writes to a `.gitignore`."""
        patterns = []
        for path in self._written:
            if path.endswith((".gitignore", ".git/info/exclude")):
                place = self.place_of(path)
                texts = self.push.texts_at(place)
                texts += [_read(source).decode(errors="replace") for source in self.push.sources_of(place)]
                lines = [line for text in texts for line in text.splitlines()]
                # What the file had before is a mark at the start of the first line.
                patterns += ["".join(filter(is_known, line)).strip() for line in lines]
        return [pattern for pattern in patterns if pattern and not pattern.startswith("#")]


def _matches(path: str, patterns: list[str]) -> bool:
    """Tells roughly whether a `.gitignore` pattern matches the path: as a whole, or one of its names."""
    names = [path, *path.split("/")]
    return any(fnmatchcase(name, pattern.strip("/")) for pattern in patterns for name in names)


def _read(place: str) -> bytes:
    """Returns a file's content, or b"" if it is too large, cannot be read, or is no regular file.

    Of a link, git takes only where it leads.
    """
    try:
        status = os.lstat(place)
        if not stat.S_ISREG(status.st_mode) or status.st_size > outgoing.max_bytes_of(place):
            return b""
        with open(place, "rb") as file:
            return file.read()
    except (OSError, ValueError):
        return b""
