"""Narrows a file's history to some blocks of a diff, so that an undo of that history takes back just those.

A diff that the user chooses from may span several steps and several authors. Each stretch of the history
keeps its own author and loses the blocks that were not chosen, and the merge does the rest.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from tracker.base.files import UNKNOWN
from tracker.checkpoints.history.contents import NoText
from tracker.checkpoints.history.hunks import DiffBlock, blocks_of, is_divisible, without_blocks
from tracker.checkpoints.history.reversals import Choices, is_taken_back
from tracker.checkpoints.store import authors
from tracker.checkpoints.store.changes import CARRIED, FileChange
from tracker.checkpoints.store.likeness import is_same
from tracker.checkpoints.store.net_changes import History, sum_of


class ChosenBlocks:
    """Chosen blocks are the `numbers` among the blocks of `change`.

    That change sums up the differences that were `seen` at those times, or else the whole history.
    """

    def __init__(
        self, path: str, change: FileChange, numbers: frozenset[int], seen: frozenset[int] | None
    ) -> None:
        self.seen = seen
        self.numbers = numbers
        self._path, self._change = path, change
        self.blocks = blocks_of(path, change)

    def matches_in(self, part: FileChange) -> dict[int, set[int]]:
        """Returns which blocks of `part`, a part of the whole change, went into chosen blocks.

        The keys number the blocks of `part`. Each value has the numbers of the chosen blocks that it went
        into.
        """
        if is_same(part.before, self._change.before) and is_same(part.after, self._change.after):
            return {number: {number} for number in self.numbers}
        later = blocks_of(self._path, part._replace(before=part.after, after=self._change.after))
        found = {
            number: self.numbers.intersection(self._made_from(block, _lines_after(block.new, later)))
            for number, block in enumerate(blocks_of(self._path, part))
        }
        return {number: set(chosen) for number, chosen in found.items() if chosen}

    def _made_from(self, block: DiffBlock, lines: range) -> range:
        """Returns the numbers of the blocks that have what `block` did, which is now at those lines."""
        first = bisect_left(self.blocks, lines.start, key=lambda other: other.new.stop)
        end = bisect_right(self.blocks, lines.stop, key=lambda other: other.new.start)
        if first < end:
            return range(first, end)
        # Among repeated lines, two diffs may put the same block in different places.
        neighbours = [number for number in (first - 1, first) if 0 <= number < len(self.blocks)]
        neighbours.sort(key=lambda number: abs(self.blocks[number].new.start - lines.start))
        only_adds_or_removes = not block.old or not block.new
        for number in neighbours:
            if _size_of(self.blocks[number]) == _size_of(block) and only_adds_or_removes:
                return range(number, number + 1)
        return range(0)


class Narrowed(NamedTuple):
    """This is a file's history, cut down to the blocks that the user has chosen."""

    history: History
    # Whether a chosen block is in none of the differences, as when a person typed it between two steps.
    has_foreign_block: bool


class _Stretch(NamedTuple):
    """A stretch is some differences with no gap, which an undo takes or leaves together."""

    pieces: History
    diffs: list[ChosenBlocks]


def narrowed(path: str, history: History, diffs: list[ChosenBlocks], choices: Choices) -> Narrowed:
    """Returns a history of the file that has only the chosen blocks of `diffs`, for an undo to take back.

    Each stretch of the history becomes one change, or none if it has no share in those blocks.
    """
    kept: History = []
    unmatched = {diff: set(diff.numbers) for diff in diffs}
    for pieces, own_diffs in _stretches(history, diffs, choices):
        whole = _sum_with_what_git_brought(pieces)
        matches = {diff: _matches(whole, diff) for diff in own_diffs}
        blocks = {number for found in matches.values() for number in found}
        if whole.by == CARRIED:
            # The merge has to know what git has put on top of the chosen blocks.
            kept += pieces
            continue
        for diff, found in matches.items():
            unmatched[diff].difference_update(*found.values())
        if blocks:
            doubted = _least_sure(pieces, own_diffs) or whole
            before = without_blocks(path, whole, blocks)
            kept.append(_with_evidence_of(doubted, whole._replace(before=before)))
    return Narrowed(kept, any(unmatched.values()))


def _with_evidence_of(source: FileChange, change: FileChange) -> FileChange:
    """Returns `change` with what `source` says of who made it."""
    return change._replace(by=source.by, unforeseen=source.unforeseen, evidence=source.evidence)


def _stretches(history: History, diffs: list[ChosenBlocks], choices: Choices) -> Iterator[_Stretch]:
    """Splits a file's history into stretches, and yields those that are part of one of the `diffs`.

    The differences in a stretch follow one another with no gap, are in the same diffs, and are treated alike
    by an undo with those `choices`.
    """

    def kind_of(piece: FileChange) -> tuple[bool, str]:
        return piece.by == CARRIED, "" if is_taken_back(piece, UNKNOWN, choices) else piece.author

    stretch = _Stretch([], [])
    for piece in history:
        own_diffs = [diff for diff in diffs if diff.seen is None or piece.seen in diff.seen]
        if stretch.pieces and own_diffs == stretch.diffs:
            last = stretch.pieces[-1]
            if kind_of(last) == kind_of(piece) and is_same(last.after, piece.before):
                stretch.pieces.append(piece)
                continue
        if stretch.diffs:
            yield stretch
        stretch = _Stretch([piece], own_diffs)
    if stretch.diffs:
        yield stretch


def _sum_with_what_git_brought(pieces: History) -> FileChange:
    """Returns the differences as one change, which still lists all that git brought in meanwhile."""
    return sum_of(pieces)._replace(brought=tuple(pair for piece in pieces for pair in piece.brought))


def _matches(part: FileChange, diff: ChosenBlocks) -> dict[int, set[int]]:
    """Returns the blocks of `part` that went into chosen blocks of `diff`, each with the numbers of those.

    There are none if a version that came and went was no text.
    """
    try:
        return diff.matches_in(part) if is_divisible(part) else {}
    except NoText:
        return {}


def _least_sure(pieces: History, diffs: list[ChosenBlocks]) -> FileChange | None:
    """Returns a difference that is not surely the agent's, if one has a share in the chosen blocks."""
    if len({piece.author for piece in pieces}) == 1:
        return None
    for author in (authors.UNKNOWN_AUTHOR, authors.LIKELY):
        for piece in (piece for piece in pieces if piece.author == author):
            if not is_divisible(piece) or any(_matches(piece, diff) for diff in diffs):
                return piece
    return None


def _lines_after(lines: range, later: list[DiffBlock]) -> range:
    """Returns where the lines are after the `later` blocks. A line that one replaces becomes all of it."""

    def shifted(line: int, passed: int) -> int:
        """Returns the new place of a line that comes after the first `passed` blocks."""
        if not passed:
            return line
        last = later[passed - 1]
        return line + last.new.stop - last.old.stop

    first = bisect_right(later, lines.start, key=lambda other: other.old.stop)
    end = bisect_left(later, lines.stop, key=lambda other: other.old.start)
    start, stop = shifted(lines.start, first), shifted(lines.stop, end)
    if first < end:
        start, stop = min(start, later[first].new.start), max(stop, later[end - 1].new.stop)
    return range(min(start, stop), max(start, stop))


def _size_of(block: DiffBlock) -> tuple[int, int]:
    """Returns how many lines the block removes, and how many it adds."""
    return len(block.old), len(block.new)
