"""Turns a task into an entry of the log. The entry is written before any commit is tried."""

from __future__ import annotations

import time
from collections.abc import Collection

from tracker.base import events
from tracker.base.events import Event, Session
from tracker.base.locks import locked
from tracker.base.paths import is_within
from tracker.base.sessions import key_of
from tracker.checkpoints import log, notes, turns
from tracker.checkpoints.leftovers import clear_leftovers
from tracker.checkpoints.log import LogEntry
from tracker.checkpoints.merging import merged
from tracker.checkpoints.project import Project
from tracker.checkpoints.publishing import publish
from tracker.checkpoints.retention import prune_if_due
from tracker.checkpoints.tasks import Task, open_tasks
from tracker.checkpoints.unfinished import is_running_job, keep_watching, note_progress, result_so_far
from tracker.checkpoints.writing import clear_draft

_LOCK_SECONDS = 60


def close_own(session: Session, event: Event) -> list[str]:
    task = Task.find(key_of(session.host, session.id))
    if task is None:
        return []
    is_late = event.kind != events.SETTLED
    state = log.ABORTED if is_late or event.aborted else log.SETTLED
    notices = []
    # What the job of a session that is no longer heard from has done comes first in the log.
    for other in _tasks_in(task.project):
        if other.key != task.key and other.note("settled") and any(other.results()):
            notices += _close(other, log.SETTLED, "", is_late=True)
    notices += _close(task, state, "" if is_late else event.mark, is_late=is_late)
    prune_if_due()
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


def list_open_tasks(project: Project) -> None:
    """Puts what the open tasks have done so far in the log, and leaves them open."""
    clear_leftovers(project)
    for task in _tasks_in(project):
        with locked(task.project.path(), _LOCK_SECONDS):
            if _is_open(task):
                _record(task, log.OPEN, "", is_late=True)


def abort_tasks_on(project: Project, paths: Collection[str]) -> None:
    """Ends, with no commit, the open tasks whose work is about to be taken back. The caller has the lock."""
    for task in _tasks_in(project):
        entry = _record(task, log.OPEN, "", is_late=True) if _is_open(task) else None
        if entry and any(path in paths for path in entry.changes):
            log.write_entry(task.project, entry._replace(state=log.ABORTED))
            task.remove()


def _tasks_in(project: Project) -> list[Task]:
    return [task for task in open_tasks() if task.project.folder == project.folder]


def project_around(folder: str) -> Project:
    """As `Project.around`, with the open tasks counted: a host does not always say that a turn has ended."""
    here = Project.for_root(folder)
    for project in {task.project for task in open_tasks()}:
        if project.folder == here.folder or is_within(here.root, project.root):
            list_open_tasks(project)
    return Project.around(folder)


def _close(task: Task, state: str, mark: str, *, is_late: bool) -> list[str]:
    with locked(task.project.path(), _LOCK_SECONDS):
        if not _is_open(task):
            return []
        # What is left of a task that has settled is no sign of an abort.
        if is_late and task.note("settled"):
            state = log.SETTLED
        # What an attempt that was cut short had decided still holds.
        decided = task.note("entry").get("ending") or [state, mark, is_late]
        state, mark, was_late = decided
        entry = _record(task, state, mark, is_late=was_late)
        notes.put_back(task.project)
        notices: list[str] = []
        if entry is not None:
            published, notices = publish(task, entry, is_late=is_late or was_late)
            if published != entry:
                log.write_entry(task.project, published, durable=False)
        task.remove()
        if state == log.SETTLED and not is_late and Task.find(task.key):
            task.keep("settled", {})
    return notices


def _is_open(task: Task) -> bool:
    task.finish_removing()
    return Task.find(task.key) is not None


def _record(task: Task, state: str, mark: str, *, is_late: bool) -> LogEntry | None:
    """Writes the task's entry, or writes it again. None if the task has changed nothing."""
    results = list(task.results())
    note = task.note("entry")
    if "ending" in note:
        # A close that was cut short may have been writing the notes.
        clear_draft(task.project.root)
    for name, watch in task.watches().items():
        if is_running_job(task, watch):
            results.append(note_progress(task, name, watch, is_closing=state != log.OPEN))
            continue
        results.append(result := result_so_far(task, watch, turn_ran_out=state == log.SETTLED))
        if state != log.OPEN:
            task.add_result(result)
            if watch.background or (watch.may_linger and state == log.SETTLED):
                keep_watching(task, watch, result)
            task.drop(name)
    changes, overwritten = merged(results)
    if not changes:
        if note:
            log.remove_entry(task.project, note["id"])
        return None
    number = note.get("id") or log.new_id(task.project)
    prompt, start_mark = note.get("prompt") or turns.last_prompt(task.key)
    if state != log.OPEN:
        task.keep(
            "entry", note | {"id": number, "ending": [state, mark, is_late], "prompt": [prompt, start_mark]}
        )
    elif not note:
        task.keep("entry", {"id": number})
    record = task.record
    started = min(result.started for result in results if result.changes) / 1e9
    entry = LogEntry(number, log.TASK, state, started, time.time(), task.project.root, prompt, changes)
    entry = entry._replace(host=record["host"], session=record["session"], overwritten=overwritten)
    entry = entry._replace(start_mark=start_mark, end_mark=mark)
    log.write_entry(task.project, entry)
    return entry
