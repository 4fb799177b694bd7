"""How many lines a change adds and removes. The counts are kept, so that a long log stays quick."""

from __future__ import annotations

import heapq
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from tracker.base.files import ABSENT, FileState
from tracker.base.storage import write_record
from tracker.checkpoints.history.contents import (
    BINARY,
    LONG_LINES,
    NoText,
    file_changes,
    is_in_git_folder,
    open_text,
)
from tracker.checkpoints.history.line_edits import ADDED, KEPT, REMOVED, line_edits
from tracker.checkpoints.store.changes import FileChange
from tracker.checkpoints.store.project import Project

_RECORD = "line_counts.json"
_MAX_KEPT = 50_000


class LineCount(NamedTuple):
    """`fault` says why a file has no lines to count, such as that it is binary."""

    added: int = 0
    removed: int = 0
    fault: str = ""

    def __str__(self) -> str:
        return self.fault or f"+{self.added} -{self.removed}"


def total_of(counts: Iterable[LineCount]) -> LineCount:
    counts = list(counts)
    return LineCount(sum(count.added for count in counts), sum(count.removed for count in counts))


class LineCounter:
    """Use it in `with`, at whose end it keeps what it has counted."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._known: dict[str, tuple[int, int, str]] = project.read(_RECORD).get("counts", {})
        self._known_at_first = len(self._known)

    def __enter__(self) -> LineCounter:
        return self

    def __exit__(self, *_: object) -> None:
        if len(self._known) > self._known_at_first and os.path.isdir(self._project.path("log")):
            # All that this command has counted is kept, or a large entry would be counted again each time.
            kept = max(_MAX_KEPT, len(self._known) - self._known_at_first)
            counts = dict(list(self._known.items())[-kept:])
            with suppress(OSError):
                write_record(self._project.path(_RECORD), {"counts": counts}, durable=False)

    def counts(self, changes: dict[str, FileChange]) -> dict[str, LineCount]:
        return dict(self.each_count(changes))

    def each_count(self, changes: dict[str, FileChange]) -> Iterator[tuple[str, LineCount]]:
        """For the files and links among the changes, in the order of their paths."""
        unknown = {path: change for path, change in changes.items() if _key_of(change) not in self._known}
        counted = ((path, self._count(path, changes[path], change)) for path, change in file_changes(unknown))
        known = [
            (path, LineCount(*self._known[_key_of(changes[path])]))
            for path in sorted(changes.keys() - unknown.keys())
            if not is_in_git_folder(path)
        ]
        return heapq.merge(known, counted)

    def _count(self, path: str, logged: FileChange, change: FileChange) -> LineCount:
        count = _count(path, change)
        if count.fault in ("", BINARY, LONG_LINES) and (key := _key_of(logged)):
            self._known[key] = count
        return count


def _key_of(change: FileChange) -> str:
    """It is empty unless both versions have a name."""
    names = _name_of(change.before), _name_of(change.after)
    return " ".join(names) if all(names) else ""


def _name_of(state: FileState) -> str:
    """A digest is cut short, or it would keep its copy. A file with no copy goes by its stamp."""
    if state.copy or state.blob:
        return (state.copy or state.blob)[:20]
    if state.stamp:
        return f"{state.stamp.inode}:{state.stamp.modified}:{state.size}"
    return "-" if state == ABSENT else ""


def _count(path: str, change: FileChange) -> LineCount:
    lines = {KEPT: 0, ADDED: 0, REMOVED: 0}
    try:
        with open_text(path, change.before) as old, open_text(path, change.after) as new:
            for sign, run in line_edits(old, new):
                lines[sign] += len(run)
    except NoText as reason:
        return LineCount(fault=str(reason))
    return LineCount(lines[ADDED], lines[REMOVED])
