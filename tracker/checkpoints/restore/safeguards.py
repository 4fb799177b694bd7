"""Saves what an undo is about to overwrite or remove. A large file needs no room for that."""

from __future__ import annotations

import os
from typing import NamedTuple

from grammar.errors import RingfenceError
from tracker.base.attributes import attributes_of
from tracker.base.cloud import download
from tracker.base.files import SPECIAL, Blockers, FileState, is_untouched
from tracker.base.paths import shown
from tracker.checkpoints.restore.plans import FileStep, Plan
from tracker.checkpoints.store import copies
from tracker.checkpoints.store.drafts import OpenFiles
from tracker.checkpoints.store.saver import MIB, Saver

_FEW_STEPS = 1000


class Safeguards(NamedTuple):
    """Safeguards are what has been saved of the files that a plan is about to overwrite or remove."""

    # What each step finds at its path.
    states: dict[str, FileState]
    # The files that are to be moved into the store, where they become the copy that their state names.
    moved_in: set[str]


def save_first(plan: Plan) -> Safeguards:
    """Saves what is now at each path that the plan will change, and returns those states.

    A file that is too large to copy is marked to be moved into the store, unless it may go with no copy. It
    raises an error, with nothing changed, if a file that may have someone's work cannot be kept.
    """
    saved = Safeguards({}, set())
    blockers = Blockers()
    open_files = OpenFiles()
    # For many files, one flush of the disk is far quicker than one for each copy.
    flushes_once = len(plan.steps) > _FEW_STEPS and hasattr(os, "sync")
    with Saver(durable=not flushes_once, in_bulk=True) as saver:
        saver.deadline = float("inf")
        for step in plan.steps:
            if step.now.is_in_cloud:
                download(step.path)
            # The user may have gone on working while the question was open.
            now = blockers.look(step.path)
            now = saver.save(step.path, now, at_stake=True, any_size=now.size <= MIB)
            may_go_unsaved = False
            if step.path in saver.too_large:
                may_go_unsaved = step.path in plan.expendable and is_untouched(step.now, now)
                if not may_go_unsaved and _can_be_moved_in(step, now, open_files):
                    name = copies.name_without_reading(step.path)
                    now = now._replace(copy=name, attributes=attributes_of(step.path))
                    saved.moved_in.add(step.path)
            if not (now.is_saved or may_go_unsaved) or now.kind == SPECIAL:
                reason = saver.failures.get(step.path, "it cannot be read")
                name = shown(step.path, plan.project.root)
                raise RingfenceError(f"Nothing was changed, since {name} could not be saved first: {reason}.")
            saved.states[step.path] = now
    if flushes_once:
        os.sync()
    return saved


def _can_be_moved_in(step: FileStep, now: FileState, open_files: OpenFiles) -> bool:
    """Tells whether a file can be saved by moving it into the store.

    It cannot if it is a database with a log beside it, or if a program would go on writing to the copy.
    """
    return not now.has_companion and copies.can_move_in(step.path) and not open_files.is_written(step.path)
