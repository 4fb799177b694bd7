"""One round of upkeep: packs what is loose, lets the largest projects give way, and frees what nobody needs.

Each of its steps leaves the store whole, so it may be killed anywhere, and the next round goes on from there.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Collection, Container
from contextlib import suppress

from tracker.base.lock_files import Busy
from tracker.base.storage import state_folder
from tracker.checkpoints.repository.pruning import finish_backups, prune_backups
from tracker.checkpoints.store.copies import index, layout, leases, references, repacking, room
from tracker.checkpoints.store.copies.census import Census, measure
from tracker.checkpoints.upkeep import fairness, overflows, removals, schedule
from tracker.checkpoints.upkeep.fairness import Part, Rank
from tracker.checkpoints.upkeep.holders import BETWEEN, Holder, refreshed
from tracker.checkpoints.upkeep.parts import current_copies, measured

_DAY = 24 * 3600
# Prompts and the news of undos are kept for sessions that may come back.
_NOTES_KEPT_DAYS = 30
_WAITING_SECONDS = 60
_ATTEMPTS = 5


def keep_up() -> None:
    """The caller holds the upkeep's lock."""
    if os.path.exists(schedule.forgetting_mark()):
        free_at_once(leases.leased())
    usage = room.usage()
    index.check()
    _clear_old_notes()
    repacking.clear_scratch(older_than=_DAY)
    # On a full disk, what follows may be what makes room.
    with suppress(OSError):
        finish_backups()
        prune_backups(_entries_by_repository(refreshed()))
    holders = refreshed()
    shared, limit = current_copies(holders), room.store_limit()
    with suppress(OSError):
        repacking.pack_loose(shared, limit)

    census, given_up = Census(shared), set[str]()
    projects = measured(holders, census)
    for _ in range(_ATTEMPTS):
        decision = fairness.decide(projects, limit - _size_of_index(), overflows.told_of())
        overflows.note(decision.overflowing)
        if not decision.going:
            break
        _give_way(decision.going, given_up)
        holders = refreshed()
        projects = measured(holders, census, given_up)
    if sum(map(fairness.size_of, projects.values())) < limit / 2:
        overflows.clear()

    _sweep(census, holders, given_up)
    repacking.compact(leaves_no_waste=False)
    if measure(shared) > limit:
        repacking.compact(leaves_no_waste=True)
    _write_down(projects, shared, usage)


def free_at_once(released: Container[str], is_unwanted: Callable[[str], bool] = lambda _: False) -> None:
    """Leaves no byte of what no record names, for `forget`. The caller holds the upkeep's lock.

    No lease keeps a content that is `released`. What is held for a git folder that `is_unwanted` goes too.
    """
    usage = room.usage()
    index.check()
    prune_backups(_entries_by_repository(refreshed()), is_unwanted)
    holders = refreshed()
    shared = current_copies(holders)
    census = Census(shared)
    projects = measured(holders, census)
    _sweep(census, holders, (), released)
    with leases.alone(_WAITING_SECONDS):
        repacking.clear_scratch(older_than=0)
    repacking.compact(leaves_no_waste=True)
    layout.remove(schedule.forgetting_mark())
    _write_down(projects, shared, usage._replace(waiting=0))


def _give_way(parts: list[Part], given_up: set[str]) -> None:
    """An intermediate version needs no change to its record: one that is missing has given way."""
    stripped: dict[str, tuple[Holder, set[str]]] = {}
    for part in parts:
        if part.rank == Rank.INTERMEDIATE:
            given_up.update(part.copies)
        if part.rank in (Rank.RECENT_LARGE, Rank.CURRENT_LARGE) or (
            part.rank == Rank.INTERMEDIATE and part.holder.kind == BETWEEN
        ):
            stripped.setdefault(part.holder.name, (part.holder, set()))[1].update(part.copies)
    for holder, copies in stripped.values():
        with suppress(Busy):
            removals.drop_copies(holder, _is_among(copies))
    for part in parts:
        if part.rank in (Rank.OLD, Rank.IDLE, Rank.RECENT):
            with suppress(Busy):
                removals.remove(part.holder)


def _is_among(copies: Container[str]) -> removals.IsUnwanted:
    return lambda _, copy: copy in copies


def _sweep(
    census: Census, holders: list[Holder], given_up: Container[str], released: Container[str] = ()
) -> None:
    """The census has claimed what those holders need. Hooks wait while this adds what has changed since."""
    if not census.has_unclaimed:
        return
    claimed = {holder.name: holder.stamp for holder in holders}

    def claim_changes() -> bool:
        changed = [holder for holder in refreshed() if claimed.get(holder.name) != holder.stamp]
        for holder in changed:
            needs = references.of(holder.name)
            census.claim_anew(need.copy for need in needs if not (need.step and need.copy in given_up))
            claimed[holder.name] = holder.stamp
        return bool(changed)

    claim_changes()
    with leases.alone(_WAITING_SECONDS):
        census.claim_anew(name for name in leases.leased() if name not in released)
        # A reference may be on its way from one record to another, so it looks until nothing moves.
        if all(claim_changes() for _ in range(_ATTEMPTS)):
            raise Busy("the log keeps changing")
        census.remove_unclaimed()


def _write_down(projects: dict[str, list[Part]], shared: Collection[str], before: room.Usage) -> None:
    """What hooks have added to the ledger since it was as `before` is work for the next round."""
    used, waiting = measure(shared), max(room.usage().waiting - before.waiting, 0)
    added_meanwhile = max(room.used_bytes() - before.used, 0)
    shares = {at: [fairness.size_of(parts), fairness.fixed_size_of(parts)] for at, parts in projects.items()}
    room.reset_usage(room.Usage(used, waiting))
    room.keep_figures(room.Figures(time.time(), max(used - added_meanwhile, 0), room.store_limit(), shares))
    layout.remove(schedule.first_format_mark())


def _entries_by_repository(holders: list[Holder]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for holder in holders:
        for key in holder.facts.get("held", ()):
            found.setdefault(key, []).append(holder.path)
    return found


def _size_of_index() -> int:
    return layout.blocks_of(os.stat(layout.path_of(layout.INDEX)))


def _clear_old_notes() -> None:
    # Reading the leases removes those that have ended.
    leases.leased()
    for folder in ("prompts", "restores"):
        for name in layout.names_in(folder):
            path = layout.path_of(folder, name)
            with suppress(OSError):
                if os.stat(path).st_mtime < time.time() - _NOTES_KEPT_DAYS * _DAY:
                    os.unlink(path)


def main() -> None:
    if hasattr(os, "nice"):
        os.nice(5)
    with schedule.upkeep_lock(1):
        for _ in range(_ATTEMPTS):
            if not (os.path.isdir(state_folder("checkpoints", "projects")) and schedule.is_due()):
                return
            keep_up()


if __name__ == "__main__":
    main()
