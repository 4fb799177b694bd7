"""Narrows a file's history to some blocks of a diff, so that an undo of that history takes back just those.

A diff that the user chooses from may span several steps and several authors. Each stretch of the history
keeps its own author and loses the blocks that were not chosen, and the merge does the rest.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from tracker.base.files import UNKNOWN, FileState
from tracker.checkpoints.history.contents import NoText
from tracker.checkpoints.history.hunks import Block, blocks_of, is_divisible, without_blocks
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
        """Returns the blocks of a part of the change that went into chosen ones, each with those."""
        if is_same(part.before, self._change.before) and is_same(part.after, self._change.after):
            return {number: {number} for number in self.numbers}
        later = blocks_of(self._path, part._replace(before=part.after, after=self._change.after))
        found = {
            number: self.numbers.intersection(self._made_from(block, _lines_after(block.new, later)))
            for number, block in enumerate(blocks_of(self._path, part))
        }
        return {number: set(chosen) for number, chosen in found.items() if chosen}

    def _made_from(self, block: Block, lines: range) -> range:
        """Returns the numbers of the blocks that have what `block` did, which is now at those lines."""
        first = bisect_left(self.blocks, lines.start, key=lambda each: each.new.stop)
        end = bisect_right(self.blocks, lines.stop, key=lambda each: each.new.start)
        if first < end:
            return range(first, end)
        # Among repeated lines, two diffs may put the same block in different places.
        neighbours = [at for at in (first - 1, first) if 0 <= at < len(self.blocks)]
        neighbours.sort(key=lambda at: abs(self.blocks[at].new.start - lines.start))
        for at in neighbours:
            if _size_of(self.blocks[at]) == _size_of(block) and 0 in _size_of(block):
                return range(at, at + 1)
        return range(0)


class Narrowed(NamedTuple):
    history: History
    # Whether a chosen block is in none of the differences, as when a person typed it between two steps.
    has_foreign_block: bool


class _Stretch(NamedTuple):
    """A stretch is some differences with no gap, which an undo takes or leaves together."""

    pieces: History
    diffs: list[ChosenBlocks]


def narrowed(path: str, history: History, diffs: list[ChosenBlocks], choices: Choices) -> Narrowed:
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
            kept.append(_between(doubted, before, whole))
    return Narrowed(kept, any(unmatched.values()))


def _between(evidence: FileChange, before: FileState, whole: FileChange) -> FileChange:
    return whole._replace(
        before=before, by=evidence.by, unforeseen=evidence.unforeseen, evidence=evidence.evidence
    )


def _stretches(history: History, diffs: list[ChosenBlocks], choices: Choices) -> Iterator[_Stretch]:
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
    return sum_of(pieces)._replace(brought=tuple(pair for piece in pieces for pair in piece.brought))


def _matches(part: FileChange, diff: ChosenBlocks) -> dict[int, set[int]]:
    """A version that came and went may have been no text."""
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


def _lines_after(lines: range, later: list[Block]) -> range:
    """Returns where the lines are after the `later` blocks. A line that one replaces becomes all of it."""

    def shifted(line: int, passed: int) -> int:
        return line + later[passed - 1].new.stop - later[passed - 1].old.stop if passed else line

    first = bisect_right(later, lines.start, key=lambda each: each.old.stop)
    end = bisect_left(later, lines.stop, key=lambda each: each.old.start)
    start, stop = shifted(lines.start, first), shifted(lines.stop, end)
    if first < end:
        start, stop = min(start, later[first].new.start), max(stop, later[end - 1].new.stop)
    return range(min(start, stop), max(start, stop))


def _size_of(block: Block) -> tuple[int, int]:
    return len(block.old), len(block.new)
