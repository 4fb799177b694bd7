"""Words changes as lines for a person. None of them can steer a terminal."""

from __future__ import annotations

from collections.abc import Iterator

from guard.display import printable
from tracker.base.paths import shown
from tracker.checkpoints.history.line_counts import LineCount, LineCounter
from tracker.checkpoints.store.changes import FileChange
from tracker.checkpoints.store.project import Project

_MAX_NAME_WIDTH = 60


def visible_lines(text: bytes) -> Iterator[str]:
    """Yields the lines of one piece of a patch, with control characters other than tabs made visible."""
    for line in text.decode(errors="backslashreplace").split("\n")[:-1]:
        # A carriage return shows only on the lines that changed, where it may be the change.
        line = line.removesuffix("\r") if line.startswith(" ") else line
        yield line if line.isprintable() else "\t".join(map(printable, line.split("\t")))


def stat_lines(project: Project, changes: dict[str, FileChange]) -> Iterator[str]:
    """Yields a line with the added and removed lines of each file, and one with the totals, as `--stat`
    shows.
    """
    width = min(max((len(shown(path, project.root)) for path in changes), default=0), _MAX_NAME_WIDTH)
    files = added = removed = 0
    with LineCounter(project) as counter:
        for path, count in counter.each_count(changes):
            if count.renamed_to:
                continue
            name = shown(path, project.root)
            if count.renamed_from:
                name = f"{shown(count.renamed_from, project.root)} => {name}"
            yield f" {printable(name):{width}} | {count}"
            files += 1
            added += count.added
            removed += count.removed
    noun = "file" if files == 1 else "files"
    yield f" {files:,} {noun} changed, {LineCount(added, removed)}"
