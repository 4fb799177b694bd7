"""Chooses what gives way when room is short. It is a pure function of sizes, and knows no clock."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterable
from enum import IntEnum
from typing import NamedTuple

from tracker.checkpoints.store.copies.room import fair_level
from tracker.checkpoints.upkeep.holders import Holder

KEPT_TASKS = 20
# Room is short once this fraction of the limit is used.
SHORT = 0.85
# The store then shrinks to this fraction.
AIM = 0.75
# The latest tasks give way only down to this one.
AIM_FOR_RECENT = 0.9
# A file's recent versions are worth dropping only if they take this fraction of their project's room.
_NOTABLE = 0.02


class Rank(IntEnum):
    """A rank says how readily a part of the store is given up for room. The lowest goes first."""

    # Versions that one of a task's changes left and the next one replaced.
    INTERMEDIATE = 1
    # An entry from before the latest tasks.
    OLD = 2
    # The baseline of a project that nobody is working in, which the next call makes again.
    IDLE = 3
    # The large files' versions in one of the latest tasks, and then the rest of that task.
    RECENT_LARGE = 4
    RECENT = 5
    # The copy of a large file as it is now.
    CURRENT_LARGE = 6
    # These never give way: the newest entry, a task that is not finished, and the rest of the baseline.
    NEWEST = 7
    UNFINISHED = 8
    CURRENT = 9


class Part(NamedTuple):
    """A part is something that a project can give up: some or all of the `copies` that one record needs.

    `size` is the room that this frees once all parts before it have gone.
    """

    rank: Rank
    holder: Holder
    copies: list[str]
    size: int = 0
    # The file, if the part is one version of a large one.
    path: str = ""


class Decision(NamedTuple):
    """A decision says which parts are `going`, to bring the store back within its limit."""

    going: list[Part]
    # The projects whose latest tasks would have to give way, though the user has not been told.
    overflowing: list[str]


def size_of(parts: Iterable[Part], *ranks: Rank) -> int:
    """Returns the bytes that the parts of those `ranks` take, or all parts if no rank is given."""
    return sum(part.size for part in parts if not ranks or part.rank in ranks)


def fixed_size_of(parts: Iterable[Part]) -> int:
    """Returns the bytes of a project's parts that cannot give way to its own new work.

    The newest entry is not among them, since new work makes a newer one.
    """
    return size_of(parts, Rank.CURRENT_LARGE, Rank.UNFINISHED, Rank.CURRENT)


def decide(projects: dict[str, list[Part]], limit: int, told: Container[str]) -> Decision:
    """Chooses the parts to give up, so that the store fits in `limit` bytes.

    Each project's parts are in the order in which they give way. The largest projects shrink to a common
    level, and one below it loses nothing. A project's latest tasks lose something only if it is among those
    whose user has been `told`. Otherwise it is named as overflowing.
    """
    decision = Decision([], [])
    shares = {folder: size_of(parts) for folder, parts in projects.items()}
    if sum(shares.values()) <= limit * SHORT:
        return decision

    def shrink(folder: str, parts: Iterable[Part], goal: float) -> None:
        """Gives up those parts in turn, until the project takes no more than `goal` bytes."""
        for part in parts:
            if shares[folder] > goal:
                decision.going.append(part)
                shares[folder] -= part.size

    level = fair_level(shares.values(), limit * AIM)
    for folder, parts in projects.items():
        shrink(folder, (part for part in parts if part.rank <= Rank.IDLE), level)
    if sum(shares.values()) <= limit:
        return decision

    level = fair_level(shares.values(), limit * AIM_FOR_RECENT)
    for folder, parts in projects.items():
        # A baseline that is too large by itself shrinks first, or the tasks would go for nothing.
        current = [part for part in parts if part.rank == Rank.CURRENT_LARGE]
        surplus = size_of(parts, Rank.CURRENT_LARGE, Rank.CURRENT) - fair_level(shares.values(), limit)
        shrink(folder, sorted(current, key=lambda part: -part.size), shares[folder] - surplus)
        if shares[folder] <= level or sum(shares.values()) <= limit:
            continue
        recent = _worth_losing(parts, shares[folder])
        # Whole tasks go only if that helps: the newest one may be too large by itself.
        if fixed_size_of(parts) + size_of(parts, Rank.NEWEST) <= level:
            recent += [part for part in parts if part.rank == Rank.RECENT]
        if folder in told:
            shrink(folder, recent, level)
        else:
            decision.overflowing.append(folder)
    return decision


def _worth_losing(parts: list[Part], share: int) -> list[Part]:
    """Returns the recent versions of those large files that take a notable part of the project's `share`.

    A source file that is merely long is thus spared.
    """
    large = [part for part in parts if part.rank == Rank.RECENT_LARGE]
    by_file = Counter[str]()
    for part in large:
        by_file[part.path] += part.size
    return [part for part in large if by_file[part.path] >= share * _NOTABLE]
