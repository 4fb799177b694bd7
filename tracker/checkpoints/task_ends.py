"""Closes a task: its entry of the log is written first, and then its commit is tried."""

from __future__ import annotations

from tracker.base import events
from tracker.base.events import Event, Session
from tracker.base.locks import locked
from tracker.base.storage import key_of
from tracker.checkpoints.capture.notices import loss_notices
from tracker.checkpoints.capture.task_entries import LOCK_SECONDS, is_open, tasks_in, write_task_entry
from tracker.checkpoints.capture.tasks import RUN, Task, open_tasks
from tracker.checkpoints.repository.pruning import prune_store
from tracker.checkpoints.store import log
from tracker.checkpoints.store.project import Project


def close_own(session: Session, event: Event) -> list[str]:
    task = Task.find(key_of(session.host, session.id))
    if task is None:
        return []
    is_late = event.kind != events.SETTLED
    state = log.ABORTED if is_late or event.aborted else log.SETTLED
    notices = []
    # What the job of a session that is no longer heard from has done comes first in the log.
    for other in tasks_in(task.project):
        if other.key != task.key and other.note("settled") and any(other.results()):
            notices += _close(other, log.SETTLED, "", is_late=True)
    notices += _close(task, state, "" if is_late else event.mark, is_late=is_late)
    prune_store()
    return notices


def close_abandoned(session: Session) -> list[str]:
    """The session's own task, and those in this project whose host has ended or has begun this session."""
    from tracker.base import processes

    project, notices = Project.for_root(session.root), []
    for task in open_tasks():
        owner = task.record.get("owner") or []
        is_own = task.key == key_of(session.host, session.id)
        is_replaced = task.record["host"] == session.host and owner == processes.own_host()
        if is_own or (task.project.folder == project.folder and (is_replaced or not processes.living(owner))):
            notices += _close(task, log.ABORTED, "", is_late=True)
    return notices


def close_run(task: Task, state: str) -> list[str]:
    """Writes the entry of what `ringfence run` has recorded by itself. It is never committed."""
    with locked(task.project.path(), LOCK_SECONDS):
        entry = write_task_entry(task, state, "", is_late=False) if is_open(task) else None
        if state != log.OPEN and is_open(task):
            task.remove()
    prune_store()
    return loss_notices([entry], entry.root) if entry else []


def _close(task: Task, state: str, mark: str, *, is_late: bool) -> list[str]:
    if task.record["host"] == RUN:
        return close_run(task, state)
    from tracker.checkpoints.commits import notes
    from tracker.checkpoints.commits.publication import publish

    with locked(task.project.path(), LOCK_SECONDS):
        if not is_open(task):
            return []
        # What is left of a task that has settled is no sign of an abort.
        if is_late and task.note("settled"):
            state = log.SETTLED
        # What an attempt that was cut short had decided still holds.
        decided = task.note("entry").get("ending") or [state, mark, is_late]
        state, mark, was_late = decided
        entry = write_task_entry(task, state, mark, is_late=was_late)
        notes.put_back(task.project)
        notices: list[str] = []
        if entry is not None:
            published, notices = publish(task, entry, is_late=is_late or was_late)
            notices += loss_notices((step for step in entry.steps if not step.is_told), entry.root)
            if published != entry:
                log.write_entry(task.project, published, durable=False)
        task.remove()
        if state == log.SETTLED and not is_late and Task.find(task.key):
            task.keep("settled", {})
    return notices
