"""Counts the lines that a change adds and removes. The counts are cached, so that a long log stays quick."""

from __future__ import annotations

import heapq
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from hashlib import sha256
from typing import NamedTuple

from tracker.base.files import ABSENT, FileState
from tracker.base.storage import write_record
from tracker.checkpoints.history.contents import (
    BINARY,
    LONG_LINES,
    NoText,
    file_changes,
    is_in_git_folder,
    is_only_moved,
    open_text,
)
from tracker.checkpoints.history.line_edits import ADDED, KEPT, REMOVED, line_edits
from tracker.checkpoints.history.renames import joined_renames, may_have_renames, renames_in
from tracker.checkpoints.store.changes import FileChange
from tracker.checkpoints.store.project import Project

_RECORD = "line_counts.json"
_MAX_KEPT = 50_000
_MAX_KEPT_RENAMES = 2000
_KEY_LENGTH = 20


class LineCount(NamedTuple):
    """A line count says how many lines one file has gained and lost.

    `fault` says why a file has no lines to count, such as that it is binary. A moved file's lines are counted
    at its new path. Each of its two paths names the other.
    """

    added: int = 0
    removed: int = 0
    fault: str = ""
    renamed_from: str = ""
    renamed_to: str = ""

    def __str__(self) -> str:
        return self.fault or f"+{self.added} -{self.removed}"


def total_of(counts: Iterable[LineCount]) -> LineCount:
    counts = list(counts)
    return LineCount(sum(count.added for count in counts), sum(count.removed for count in counts))


class LineCounter:
    """A line counter counts changed lines, with a cache in the project's store.

    Use it in `with`, at whose end it writes what it has counted to the cache.
    """

    def __init__(self, project: Project) -> None:
        self._project = project
        record = project.read(_RECORD)
        self._known: dict[str, tuple[int, int, str]] = record.get("counts", {})
        self._known_at_first = len(self._known)
        # By a digest of some changes, each move among them as the places of its two paths in their order.
        self._renames: dict[str, list[list[int]]] = record.get("renames", {})
        self._has_news = False

    def __enter__(self) -> LineCounter:
        return self

    def __exit__(self, *_: object) -> None:
        if self._has_news and os.path.isdir(self._project.path("log")):
            # All that this command has counted is kept, or a large entry would be counted again each time.
            kept = max(_MAX_KEPT, len(self._known) - self._known_at_first)
            counts = dict(list(self._known.items())[-kept:])
            renames = dict(list(self._renames.items())[-_MAX_KEPT_RENAMES:])
            with suppress(OSError):
                write_record(
                    self._project.path(_RECORD), {"counts": counts, "renames": renames}, durable=False
                )

    def counts(self, changes: dict[str, FileChange]) -> dict[str, LineCount]:
        return dict(self.each_count(changes))

    def each_count(self, changes: dict[str, FileChange]) -> Iterator[tuple[str, LineCount]]:
        """Yields the path and line count of each file and link among the changes, sorted by path.

        Only what the cache lacks is read and counted.
        """
        renames = self._renames_in(changes)
        joined = joined_renames(changes, renames)
        known = {old: LineCount(renamed_to=new) for new, old in renames.items()}
        unknown = {}
        for path, change in joined.items():
            if path in renames and is_only_moved(change):
                known[path] = LineCount()
            elif (key := _key_of(change)) not in self._known:
                unknown[path] = change
            elif not is_in_git_folder(path):
                known[path] = LineCount(*self._known[key])
        counted = (
            (path, self._count(path, joined[path], change)) for path, change in file_changes(unknown, renames)
        )
        for path, count in heapq.merge(sorted(known.items()), counted):
            yield path, count._replace(renamed_from=renames[path]) if path in renames else count

    def _renames_in(self, changes: dict[str, FileChange]) -> dict[str, str]:
        """Returns the old path of each moved file by its new path, from the cache if it has these changes."""
        if not may_have_renames(changes):
            return {}
        paths = sorted(changes)
        names = "\0".join(f"{path}\0{_key_of(changes[path])}" for path in paths)
        key = sha256(os.fsencode(names)).hexdigest()[:_KEY_LENGTH]
        if key not in self._renames:
            places = {path: place for place, path in enumerate(paths)}
            self._renames[key] = [[places[new], places[old]] for new, old in renames_in(changes).items()]
            self._has_news = True
        return {paths[new]: paths[old] for new, old in self._renames[key]}

    def _count(self, path: str, logged: FileChange, change: FileChange) -> LineCount:
        """Counts the lines of `change`, and caches the result under the key of the same change as it was
        `logged`.

        A fault that may pass, such as a missing copy, is not cached.
        """
        count = _count(path, change)
        if count.fault in ("", BINARY, LONG_LINES) and (key := _key_of(logged)):
            self._known[key] = count.added, count.removed, count.fault
            self._has_news = True
        return count


def _key_of(change: FileChange) -> str:
    """Returns the change's key in the cache, or "" unless both of its versions can be identified."""
    names = _name_of(change.before), _name_of(change.after)
    return " ".join(names) if all(names) else ""


def _name_of(state: FileState) -> str:
    """Returns a short text that identifies a version in the cache, or "" if nothing does.

    A digest is cut short, since a whole one in a record would keep its copy in the store. A file with no copy
    goes by its stamp.
    """
    if state.copy or state.blob:
        return (state.copy or state.blob)[:_KEY_LENGTH]
    if state.stamp:
        return f"{state.stamp.inode}:{state.stamp.modified}:{state.size}"
    return "-" if state == ABSENT else ""


def _count(path: str, change: FileChange) -> LineCount:
    """Compares the two versions of a file, and returns the lines added and removed, or why it has none."""
    lines = {KEPT: 0, ADDED: 0, REMOVED: 0}
    try:
        with open_text(path, change.before) as old, open_text(path, change.after) as new:
            for sign, run in line_edits(old, new):
                lines[sign] += len(run)
    except NoText as reason:
        return LineCount(fault=str(reason))
    return LineCount(lines[ADDED], lines[REMOVED])
