"""Finds out what `status` and `doctor --verify` tell of the store."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import NamedTuple

from tracker.base.lock_files import Busy
from tracker.checkpoints.store.copies import index, layout, references, room
from tracker.checkpoints.store.copies.census import Census, Inspection, measure
from tracker.checkpoints.upkeep import fairness, removals
from tracker.checkpoints.upkeep.holders import BASELINE, DAMAGE, ENTRY, REPOSITORY, Holder, read, refreshed
from tracker.checkpoints.upkeep.parts import current_copies, measured
from tracker.checkpoints.upkeep.schedule import upkeep_lock

_LARGEST_FILES = 5
_PATIENCE_SECONDS = 10
_WAITING_SECONDS = 600

# Takes the number of bytes to read, and gives a function that is told of each advance.
Progress = Callable[[int], AbstractContextManager[Callable[[int], object]]]


class Share(NamedTuple):
    """A share is the room that one project takes, with that which all versions of each of its largest files
    take.
    """

    folder: str
    size: int
    largest: list[tuple[str, int]]


class StoreUse(NamedTuple):
    """This says how many bytes the store uses and may use, and which projects take them."""

    used: int
    limit: int
    # The largest first.
    shares: list[Share]


class Damage(NamedTuple):
    """A damage names the files of one record of which a version is damaged or missing."""

    project: str
    # The number of the entry that has those versions, or None for any other record.
    entry: int | None
    paths: list[str]
    # Whether they are the files' present versions, which the next command saves again.
    is_mended: bool


def store_use() -> StoreUse:
    """Measures how much room the store and each project take.

    While upkeep is at work, or if the disk is full, it gives the figures of the last round.
    """
    if not layout.names_in("projects"):
        return StoreUse(measure(), room.store_limit(), [])
    with suppress(Busy, OSError), upkeep_lock(_PATIENCE_SECONDS):
        return _measured_use()
    last = room.figures() or room.Figures()
    shares = [Share(folder, size, []) for folder, (size, _) in last.shares.items()]
    return StoreUse(room.used_bytes(), room.store_limit(), sorted(shares, key=lambda share: -share.size))


def _measured_use() -> StoreUse:
    """Measures the store anew, project by project. The caller holds the upkeep's lock."""
    holders = refreshed()
    shared = current_copies(holders)
    census, shares = Census(shared), []
    for folder, parts in measured(holders, census).items():
        its_holders = [holder for holder in holders if holder.project == folder]
        # A project that was forgotten has only its last entry's number left.
        if any(part.copies or part.holder.kind == ENTRY for part in parts):
            shares.append(Share(folder, fairness.size_of(parts), _largest_files(its_holders, census)))
    return StoreUse(measure(shared), room.store_limit(), sorted(shares, key=lambda share: -share.size))


def _largest_files(holders: list[Holder], census: Census) -> list[tuple[str, int]]:
    """Returns the few files whose versions in those records take the most room, each with its bytes."""
    versions: dict[str, set[str]] = {}
    for holder in holders:
        for need in references.of(holder.name):
            if need.path:
                versions.setdefault(need.path, set()).add(need.copy)
    census.start_again()
    sizes = [(path, size) for path, copies in sorted(versions.items()) if (size := census.claim(copies))]
    return sorted(sizes, key=lambda path_and_size: -path_and_size[1])[:_LARGEST_FILES]


def verify(progress: Progress) -> list[Damage]:
    """Reads every copy in the store, and returns the damage to each record that needs a bad or missing one.

    An intermediate version that is missing has given way, and is no damage.
    """
    if not os.path.isdir(layout.path_of()):
        return []
    with upkeep_lock(_WAITING_SECONDS):
        index.check()
        holders = refreshed()
        needs = {holder.name: references.of(holder.name) for holder in holders}
        inspection = Inspection()
        with progress(inspection.total) as advance:
            inspection.read_all(advance)
        found = []
        for holder in holders:
            unsound = (need for need in needs[holder.name] if need.copy not in inspection.sound)
            if bad := {need.copy for need in unsound if not need.step or need.copy in inspection.damaged}:
                found.append(_damage_to(holder, bad))
    return sorted(found, key=lambda damage: (damage.project, damage.entry is None, damage.entry))


def _damage_to(holder: Holder, bad: set[str]) -> Damage:
    """Describes which files of a record have `bad` copies.

    If those are present versions, it drops them from the record, so that the next call saves them again.
    """
    try:
        paths = sorted({version.path for version in read(holder)[0] if version.copy in bad})
    except (OSError, *DAMAGE):
        paths = [holder.path]
    is_mended = holder.kind in (BASELINE, REPOSITORY) or holder.is_last_dump
    if is_mended:
        removals.drop_copies(holder, lambda _, copy: copy in bad)
    return Damage(holder.project, holder.number if holder.kind == ENTRY else None, paths, is_mended)
