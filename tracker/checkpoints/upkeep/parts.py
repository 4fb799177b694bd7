"""Divides what each project holds into the parts that can give way, and measures those."""

from __future__ import annotations

import os
import time
from collections.abc import Container, Iterator

from tracker.checkpoints.repository.backups import GitBackup
from tracker.checkpoints.store.copies import references
from tracker.checkpoints.store.copies.census import Census
from tracker.checkpoints.upkeep.fairness import KEPT_TASKS, Part, Rank
from tracker.checkpoints.upkeep.holders import BASELINE, BETWEEN, ENTRY, REPOSITORY, TASK, Holder

_IDLE_SECONDS = 24 * 3600


def current_copies(holders: list[Holder]) -> set[str]:
    """Returns the names of the copies of files as they are now. A clone among those takes no room."""
    current = [holder for holder in holders if holder.kind == BASELINE]
    current += [
        holder
        for holder in holders
        if holder.kind == REPOSITORY and os.path.isdir(GitBackup(holder.key).git_folder())
    ]
    return {reference.copy for holder in current for reference in references.of(holder.name)}


def measured(holders: list[Holder], census: Census, given_up: Container[str] = ()) -> dict[str, list[Part]]:
    """Returns each project's parts, in the order in which they give way. The census then has them claimed.

    A content counts towards the part that would keep it longest. The intermediate versions that are
    `given_up` count towards none.
    """
    by_project: dict[str, list[Holder]] = {}
    for holder in holders:
        by_project.setdefault(holder.project, []).append(holder)
    parts = [part for group in by_project.values() for part in _parts_of(group, given_up)]
    parts.sort(key=lambda part: part.rank)

    census.start_again()
    projects: dict[str, list[Part]] = {folder: [] for folder in by_project}
    for part in reversed(parts):
        projects[part.holder.project].append(part._replace(size=part.size + census.claim(part.copies)))
    return {folder: group[::-1] for folder, group in projects.items()}


def _parts_of(holders: list[Holder], given_up: Container[str]) -> Iterator[Part]:
    """Divides one project's records into the parts that can give way, and yields those, the oldest first.

    A part's size is as yet only that of its record's own files. Intermediate copies that are already
    `given_up` are left out.
    """
    needs = {holder.name: references.of(holder.name) for holder in holders}
    history = _oldest_first(holders)
    # A task that changed no file, such as a test run, does not push out one that did.
    entries = [holder for holder in history if holder.kind == ENTRY and needs[holder.name]]
    tasks = [entry for entry in entries if entry.facts["is_task"]]
    first_recent = history.index(tasks[-KEPT_TASKS]) if len(tasks) > KEPT_TASKS else 0
    is_idle = _is_idle(holders)
    others = [holder for holder in holders if holder.kind not in (ENTRY, BETWEEN)]
    for position, holder in enumerate([*history, *others]):
        if holder.kind in (BASELINE, REPOSITORY):
            rank = Rank.IDLE if is_idle else Rank.CURRENT
        elif position >= len(history):
            rank = Rank.UNFINISHED
        elif holder in entries[-1:] or holder.facts.get("is_open"):
            rank = Rank.NEWEST
        else:
            rank = Rank.OLD if position < first_recent else Rank.RECENT
        yield from _parts_of_holder(holder, rank, needs[holder.name], given_up)


def _parts_of_holder(
    holder: Holder, rank: Rank, needs: list[references.Reference], given_up: Container[str]
) -> Iterator[Part]:
    """Yields a part for each copy that one record can give up singly, and then one of `rank` for the rest.

    `needs` are the copies that it refers to. Intermediate versions go singly, unless they are `given_up`
    already, and so do large files in a recent task or in the current baseline.
    """
    lasting = [need for need in needs if not need.step]
    passing = [need for need in needs if need.step and need.copy not in given_up]
    if holder.kind == BETWEEN:
        # A server's database may change between any two calls, and no task needs those versions.
        passing += [need for need in lasting if need.path and need.copy not in given_up]
        lasting = [need for need in lasting if not need.path]
    for need in sorted(passing, key=lambda need: need.step):
        yield Part(Rank.INTERMEDIATE, holder, [need.copy])
    if rank == Rank.RECENT or (rank == Rank.CURRENT and holder.kind == BASELINE):
        large_rank = Rank.RECENT_LARGE if rank == Rank.RECENT else Rank.CURRENT_LARGE
        yield from (Part(large_rank, holder, [need.copy], path=need.path) for need in lasting if need.path)
        lasting = [need for need in lasting if not need.path]
    yield Part(rank, holder, [need.copy for need in lasting], holder.blocks)


def _oldest_first(holders: list[Holder]) -> list[Holder]:
    """Returns the log's entries and the records of changes between tasks, merged from oldest to newest.

    Entries go by their numbers, whatever the clock said. What came between tasks goes by its time.
    """
    between = sorted(
        (holder for holder in holders if holder.kind == BETWEEN),
        key=lambda holder: holder.written,
        reverse=True,
    )
    history = []
    for entry in sorted(
        (holder for holder in holders if holder.kind == ENTRY), key=lambda holder: holder.number
    ):
        while between and between[-1].written <= entry.facts["time"]:
            history.append(between.pop())
        history.append(entry)
    return history + between[::-1]


def _is_idle(holders: list[Holder]) -> bool:
    """Tells from a project's records whether it has no unfinished task, and no scan for a day."""
    last_scan = max(
        (holder.written for holder in holders if holder.kind in (BASELINE, REPOSITORY)), default=0
    )
    return time.time() - last_scan > _IDLE_SECONDS and not any(holder.kind == TASK for holder in holders)
