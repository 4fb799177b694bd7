"""A round of upkeep packs plain copies, lets the largest projects give way, and frees what nobody needs.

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
    """Runs one round of upkeep: packs plain copies, makes room if it is short, and frees what nothing needs.

    The caller holds the upkeep's lock.
    """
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
    shared = current_copies(holders)
    limit = room.store_limit()
    with suppress(OSError):
        repacking.pack_loose(shared, limit)

    census = Census(shared)
    given_up: set[str] = set()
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
    """Removes every byte of the contents that no record names, for `forget`.

    A content that is `released` goes even if it has a lease, which otherwise protects what was just saved.
    The objects kept for a git folder that `is_unwanted` go too. The caller holds the upkeep's lock.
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
    """Gives up those parts: it takes large files' copies out of their records, and removes whole records.

    An intermediate version is only added to `given_up`. Its record needs no change, since one that is missing
    is taken to have given way. A record that is locked is left for the next round.
    """
    stripped: dict[str, tuple[Holder, set[str]]] = {}
    for part in parts:
        if part.rank == Rank.INTERMEDIATE:
            given_up.update(part.copies)
        is_between_tasks = part.rank == Rank.INTERMEDIATE and part.holder.kind == BETWEEN
        if part.rank in (Rank.RECENT_LARGE, Rank.CURRENT_LARGE) or is_between_tasks:
            _, copies = stripped.setdefault(part.holder.name, (part.holder, set()))
            copies.update(part.copies)
    for holder, copies in stripped.values():
        with suppress(Busy):
            removals.drop_copies(holder, _is_among(copies))
    for part in parts:
        if part.rank in (Rank.OLD, Rank.IDLE, Rank.RECENT):
            with suppress(Busy):
                removals.remove(part.holder)


def _is_among(copies: Container[str]) -> removals.IsUnwanted:
    """Returns a test that calls a file's version unwanted if its copy is one of `copies`."""
    return lambda _, copy: copy in copies


def _sweep(
    census: Census, holders: list[Holder], given_up: Container[str], released: Container[str] = ()
) -> None:
    """Removes the contents that no record needs. The census has already claimed those of `holders`.

    It first claims what records have come to need since, and what was just saved and is not `released`. Hooks
    wait during the last part of that.
    """
    if not census.has_unclaimed:
        return
    claimed = {holder.name: holder.stamp for holder in holders}

    def claim_changes() -> bool:
        """Claims what the records that have changed need, and tells whether there were any."""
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
    """Records the store's measured size in the ledger, and each project's share, at the end of a round.

    What hooks have added to the ledger since it was as `before` is work for the next round.
    """
    used = measure(shared)
    waiting = max(room.usage().waiting - before.waiting, 0)
    added_meanwhile = max(room.used_bytes() - before.used, 0)
    shares = {
        folder: [fairness.size_of(parts), fairness.fixed_size_of(parts)] for folder, parts in projects.items()
    }
    room.reset_usage(room.Usage(used, waiting))
    room.keep_figures(room.Figures(time.time(), max(used - added_meanwhile, 0), room.store_limit(), shares))
    layout.remove(schedule.first_format_mark())


def _entries_by_repository(holders: list[Holder]) -> dict[str, list[str]]:
    """Returns, by the key of each repository's folder in the store, the paths of the entries that need it."""
    found: dict[str, list[str]] = {}
    for holder in holders:
        for key in holder.facts.get("held", ()):
            found.setdefault(key, []).append(holder.path)
    return found


def _size_of_index() -> int:
    return layout.blocks_of(os.stat(layout.path_of(layout.INDEX)))


def _clear_old_notes() -> None:
    """Removes the leases that have ended, and the prompts and news of undos that are a month old."""
    # Reading the leases removes those that have ended.
    leases.leased()
    for folder in ("prompts", "restores"):
        for name in layout.names_in(folder):
            path = layout.path_of(folder, name)
            with suppress(OSError):
                if os.stat(path).st_mtime < time.time() - _NOTES_KEPT_DAYS * _DAY:
                    os.unlink(path)


def main() -> None:
    """Runs rounds of upkeep at a low priority for as long as one is due, up to a limit."""
    if hasattr(os, "nice"):
        os.nice(5)
    with schedule.upkeep_lock(1):
        for _ in range(_ATTEMPTS):
            if not (os.path.isdir(state_folder("checkpoints", "projects")) and schedule.is_due()):
                return
            keep_up()


if __name__ == "__main__":
    main()
