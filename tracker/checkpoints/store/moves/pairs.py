"""Finds the moves among recorded differences. A scan sees each as content that left one path for another."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import cache
from itertools import islice
from typing import NamedTuple

from guard.spellings import folded
from tracker.base.files import ABSENT, FILE, FOLDER, LINK, FileState
from tracker.checkpoints.store.changes import FileChange, identity_of
from tracker.checkpoints.store.likeness import lines_of, shares_most
from tracker.checkpoints.store.net_changes import History

# To compare two texts reads both, and a task may have replaced thousands of files.
_MAX_COMPARISONS = 2000


class Half(NamedTuple):
    """A half is one end of a move: the difference at that `position` in the path's history, and what left or
    came.
    """

    path: str
    position: int
    state: FileState
    seen: int


# What two halves have in common if they are one move. It is None for a half of which it tells nothing.
_Sign = Callable[[Half], Hashable]


def moves_in(histories: Mapping[str, History]) -> dict[Half, Half]:
    """Finds the moves among the differences at each path, and returns the arrival for each departure.

    A departure is a version that left a path, and an arrival one that came. Surer signs are tried first.
    """
    departures = list(_halves(histories, lambda piece: piece.before))
    arrivals = list(_halves(histories, lambda piece: piece.after))
    moves = _matched(departures, arrivals, _same_file)

    # A file that has only changed has not left, whatever else now has its content.
    departures = [half for half in departures if histories[half.path][half.position].after == ABSENT]
    for sign in _same_but_for_case, _same_name_and_content, _same_content_at_once, _same_content:
        moves |= _matched(*_unmatched(departures, arrivals, moves), sign)

    # One command may have both moved a file and edited it.
    arrivals = [half for half in arrivals if histories[half.path][half.position].before == ABSENT]
    for sign in _same_name, _same_scan:
        moves |= _alike(*_unmatched(departures, arrivals, moves), sign)
    return moves


def _halves(histories: Mapping[str, History], side: Callable[[FileChange], FileState]) -> Iterator[Half]:
    """Yields a possible end of a move for each difference whose `side`, before or after, is a file, link or
    folder.
    """
    for path, history in sorted(histories.items()):
        for position, piece in enumerate(history):
            if side(piece).kind in (FILE, LINK, FOLDER) and not piece.moved_to:
                yield Half(path, position, side(piece), piece.seen)


def _unmatched(
    departures: list[Half], arrivals: list[Half], moves: dict[Half, Half]
) -> tuple[list[Half], list[Half]]:
    """Returns the departures and the arrivals that are not yet part of one of the `moves`."""
    arrived = set(moves.values())
    return [old for old in departures if old not in moves], [new for new in arrivals if new not in arrived]


def _grouped(halves: list[Half], sign: _Sign) -> dict[Hashable, list[Half]]:
    """Groups the halves by the key that `sign` gives them, and leaves out those for which it gives None."""
    groups: dict[Hashable, list[Half]] = {}
    for half in halves:
        if (key := sign(half)) is not None:
            groups.setdefault(key, []).append(half)
    return groups


def _matched(departures: list[Half], arrivals: list[Half], sign: _Sign) -> dict[Half, Half]:
    """Pairs each departure with an arrival at another path to which `sign` gives the same key, from the last
    on.
    """
    groups = _grouped(arrivals, sign) if departures else {}
    moves = {}
    for departure in reversed(departures):
        candidates = groups.get(sign(departure))
        if candidates and candidates[-1].path != departure.path:
            moves[departure] = candidates.pop()
    return moves


def _alike(departures: list[Half], arrivals: list[Half], sign: _Sign) -> dict[Half, Half]:
    """Pairs each departure with an arrival that has the same key by `sign`, and most of its lines."""
    groups = _grouped(arrivals, sign) if departures else {}
    pairs = ((old, new) for old in departures for new in groups.get(sign(old), ()))
    lines = cache(lines_of)
    moves, arrived = {}, set()
    for old, new in islice(pairs, _MAX_COMPARISONS):
        if old not in moves and new not in arrived and shares_most(lines(old.state), lines(new.state)):
            moves[old] = new
            arrived.add(new)
    return moves


def _same_file(half: Half) -> Hashable:
    """Returns a key that two ends of a move share if one scan saw the same inode, size and time at both."""
    return (half.seen, identity_of(half.state)) if half.state.kind == FILE and half.state.stamp else None


def _same_but_for_case(half: Half) -> Hashable:
    """Returns a key that two ends of a move share if one scan saw them, at paths that differ only by case."""
    return half.seen, half.state.kind, folded(half.path)


def _same_name_and_content(half: Half) -> Hashable:
    """Returns a key that two saved ends of a move share if one scan saw them, with one name and content."""
    state = half.state
    return (_same_name(half), state.kind, state.copy, state.target) if state.is_saved else None


def _same_content_at_once(half: Half) -> Hashable:
    """Returns a key that two ends of a move share if one scan saw them, with one content or link target."""
    content = _same_content(half) or half.state.target
    return (half.seen, content) if content else None


def _same_content(half: Half) -> Hashable:
    """Returns a key that two ends of a move share if they have the same content, whenever they were seen.

    One call may copy a file, and another delete it. That two files are empty tells nothing, so they get None.
    """
    is_empty = bool(half.state.stamp) and half.state.size == 0
    return half.state.copy if half.state.copy and not is_empty else None


def _same_name(half: Half) -> Hashable:
    """Returns a key that two ends of a move share if one scan saw them, with the same file name."""
    return half.seen, os.path.basename(half.path)


def _same_scan(half: Half) -> Hashable:
    """Returns a key that two ends of a move share if one scan saw them."""
    return half.seen
