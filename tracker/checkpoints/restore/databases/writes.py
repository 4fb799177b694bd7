"""Saves and restores the databases of a plan. That comes before any file changes."""

from __future__ import annotations

from contextlib import suppress

from grammar.errors import RingfenceError
from tracker.checkpoints.capture.tasks import tasks_in
from tracker.checkpoints.restore.databases.undos import DatabaseUndo, holds, obstacle_of, save_now
from tracker.checkpoints.restore.plans import Plan
from tracker.checkpoints.store import log
from tracker.checkpoints.store.database_changes import DatabaseChange
from tracker.checkpoints.store.databases.protocol import Unreachable
from tracker.checkpoints.store.log import LogEntry


def save_databases(plan: Plan, *, partial: bool) -> tuple[DatabaseChange, ...]:
    """Saves each of the plan's databases as it is now, and returns what the undo is about to do to it, for
    the undo's own entry.

    It raises an error if one has changed since the plan was shown, or, without `partial`, cannot be saved.
    """
    changes = []
    for undo in plan.databases:
        try:
            now = save_now(undo.database, undo.now)
            has_unseen_work = not (undo.has_changed_since or holds(undo.database, now, undo.now))
        except Unreachable as error:
            obstacle = obstacle_of(undo.change, error)
            if not partial:
                raise _nothing_changed(obstacle) from error
            plan.obstacles.append(obstacle)
            continue
        if has_unseen_work:
            raise RingfenceError(
                f"Nothing was changed, since the database {undo.label} has changed after the plan was shown."
                " Run this again."
            )
        changes.append(DatabaseChange(undo.change.address, now, undo.wanted))
    return tuple(changes)


def restore_databases(plan: Plan, entry: LogEntry, *, partial: bool) -> LogEntry:
    """Restores the plan's databases.

    Returns the undo's entry, which is in the log already, with only those that did go back.

    Without `partial`, the first failure stops the undo with an error. If nothing has changed then or is going
    to, the entry leaves the log again.
    """
    undos = {undo.change.address: undo for undo in plan.databases}
    restored: list[DatabaseChange] = []
    for change in entry.databases:
        undo = undos[change.address]
        try:
            undo.database.restore(undo.wanted)
        except Unreachable as error:
            plan.obstacles.append(obstacle_of(undo.change, error))
            if not partial:
                break
        else:
            restored.append(_as_restored(plan, undo, change))
    is_stopped = len(restored) < len(entry.databases) and not partial
    entry = entry._replace(databases=tuple(restored))
    if not restored and plan.databases and (is_stopped or plan._replace(databases=()).is_empty):
        log.remove_entry(plan.project, entry.id)
        raise _nothing_changed(plan.obstacles[-1])
    if is_stopped:
        entry = entry._replace(changes={}, repositories={})
        log.write_entry(plan.project, entry)
        raise RingfenceError(
            f"The {plan.kind} stopped before any file changed. Cannot restore {plan.obstacles[-1]}."
            f" Another database has gone back, and `{entry.undo_command}` takes that back."
        )
    return entry


def _as_restored(plan: Plan, undo: DatabaseUndo, change: DatabaseChange) -> DatabaseChange:
    """Returns an undo's change with a new dump as its result if a call is open, and otherwise as it is.

    An open call knows the undo's work by its dump, and a new dump of the same content may differ.
    """
    if any(task.calls() for task in tasks_in(plan.project)):
        with suppress(Unreachable):
            return change._replace(after=save_now(undo.database, None))
    return change


def _nothing_changed(obstacle: str) -> RingfenceError:
    return RingfenceError(f"Nothing was changed. Cannot restore {obstacle}.")
