"""Gives the lines, blocks and hunks of one file's diff, and the version that lacks some of those blocks.

A block is one unbroken run of changed lines. A hunk is what a diff shows under one `@@`, and has one or more
blocks. Both are numbered from 0 within their file. Everything here is streamed.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from tempfile import SpooledTemporaryFile
from typing import NamedTuple

from grammar.errors import RingfenceError
from tracker.base.files import ABSENT, FILE, FOLDER, FileState
from tracker.checkpoints.history.contents import open_text
from tracker.checkpoints.history.line_edits import ADDED, KEPT, REMOVED, line_edits
from tracker.checkpoints.store import copies
from tracker.checkpoints.store.blobs import with_copies
from tracker.checkpoints.store.changes import FileChange
from tracker.checkpoints.store.saver import MIB

CONTEXT = 3


class DiffLine(NamedTuple):
    """A diff line is one line under an `@@`."""

    # b" ", b"-" or b"+".
    sign: bytes
    # With its own line end, which the file's last line may lack.
    text: bytes
    # Counted from 1. A line has no number in the version that lacks it.
    old_number: int | None
    new_number: int | None
    hunk: int
    # None for a line of context.
    block: int | None


class DiffBlock(NamedTuple):
    """A block puts the lines at `new` in the place of those at `old`. Both count from 0."""

    old: range
    new: range


class _LineRun(NamedTuple):
    """A run is some lines with one sign. `old` and `new` count the lines before it in either version."""

    sign: bytes
    lines: list[bytes]
    old: int
    new: int
    block: int | None

    def numbered(self, hunk: int, start: int = 0) -> Iterator[DiffLine]:
        """Yields the run's lines from the index `start` on, with their line numbers, as lines of that
        hunk.
        """
        for position, text in enumerate(self.lines[start:], start + 1):
            old_number = None if self.sign == ADDED else self.old + position
            new_number = None if self.sign == REMOVED else self.new + position
            yield DiffLine(self.sign, text, old_number, new_number, hunk, self.block)


def diff_lines(
    path: str, change: FileChange, on_progress: Callable[[], None] | None = None
) -> Iterator[DiffLine]:
    """Yields the lines of each hunk, as `ringfence diff` shows them. It raises NoText at the first line.

    A folder and a change of mode have no lines. A link's text is its target. `on_progress` is called every
    few thousand lines, also where none is yielded.
    """
    hunk = -1
    # The unchanged lines since the last block: how many, and the latest that have not been yielded.
    unchanged = 0
    waiting: list[DiffLine] = []
    for run in _runs(path, change):
        if on_progress:
            on_progress()
        if run.sign == KEPT:
            trailing = max(CONTEXT - unchanged, 0) if hunk >= 0 else 0
            yield from run._replace(lines=run.lines[:trailing]).numbered(hunk)
            waiting += run.numbered(hunk, max(trailing, len(run.lines) - CONTEXT))
            del waiting[:-CONTEXT]
            unchanged += len(run.lines)
            continue
        if hunk < 0 or unchanged > 2 * CONTEXT:
            hunk += 1
        yield from (line._replace(hunk=hunk) for line in waiting)
        yield from run.numbered(hunk)
        unchanged, waiting = 0, []


def blocks_of(path: str, change: FileChange) -> list[DiffBlock]:
    """Returns the place of each unbroken run of changed lines in the file's diff. It may raise NoText."""
    blocks: list[DiffBlock] = []
    for run in _runs(path, change):
        if run.block is None:
            continue
        if run.block == len(blocks):
            blocks.append(DiffBlock(range(run.old, run.old), range(run.new, run.new)))
        old, new = blocks[-1]
        if run.sign == REMOVED:
            old = range(old.start, old.stop + len(run.lines))
        else:
            new = range(new.start, new.stop + len(run.lines))
        blocks[-1] = DiffBlock(old, new)
    return blocks


def is_divisible(change: FileChange) -> bool:
    """Tells whether a part of the change can be taken back, provided that the file is text."""
    return change.before.kind == change.after.kind == FILE


def without_blocks(path: str, change: FileChange, blocks: Collection[int]) -> FileState:
    """Returns the later version with the earlier one's lines in those blocks, and stores its content."""
    if _has_one_content(change.before, change.after):
        return change.after
    try:
        with SpooledTemporaryFile(MIB) as content:
            for run in _runs(path, change):
                unwanted = ADDED if run.block in blocks else REMOVED
                if run.sign != unwanted:
                    content.write(b"".join(run.lines))
            content.seek(0)
            copy = copies.put(content)  # type: ignore[arg-type]
    except OSError as error:
        raise RingfenceError(f"Nothing was changed, since {path} could not be split: {error}") from error
    after = change.after
    return FileState(FILE, after.mode, copy, owner=after.owner, attributes=after.attributes)


def _runs(path: str, change: FileChange) -> Iterator[_LineRun]:
    """Yields the file's diff as runs of kept, removed or added lines, each with its place and its block."""
    before, after = (_readable(path, state) for state in (change.before, change.after))
    if _has_one_content(before, after):
        return
    old = new = 0
    block, previous_sign = -1, KEPT
    with open_text(path, before) as old_text, open_text(path, after) as new_text:
        for sign, lines in line_edits(old_text, new_text):
            if sign != KEPT and previous_sign == KEPT:
                block += 1
            yield _LineRun(sign, lines, old, new, None if sign == KEPT else block)
            if sign != ADDED:
                old += len(lines)
            if sign != REMOVED:
                new += len(lines)
            previous_sign = sign


def _has_one_content(before: FileState, after: FileState) -> bool:
    return bool(before.copy) and before.copy == after.copy


def _readable(path: str, state: FileState) -> FileState:
    """Returns the state with a copy in the store if only git had its content. A folder counts as absent."""
    if state.kind == FOLDER:
        return ABSENT
    return with_copies({path: state})[path] if state.blob else state
