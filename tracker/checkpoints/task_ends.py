"""Ends a task: its entry of the log is written first, and then its commit is tried."""

from __future__ import annotations

import time

from tracker.base import events
from tracker.base.events import Event, Session
from tracker.base.locks import locked
from tracker.checkpoints.capture.notices import loss_notices
from tracker.checkpoints.capture.steps import TaskSteps, steps_of
from tracker.checkpoints.capture.task_entries import (
    LOCK_SECONDS,
    catch_up_on_databases,
    end_task,
    remove_if_complete,
    write_task_entry,
)
from tracker.checkpoints.capture.tasks import RUN, Task, open_tasks, tasks_in
from tracker.checkpoints.capture.timeline import timeline_of
from tracker.checkpoints.commits import notes
from tracker.checkpoints.commits.publication import publish
from tracker.checkpoints.store import log
from tracker.checkpoints.store.drafts import clear_draft
from tracker.checkpoints.store.log import LogEntry
from tracker.checkpoints.store.project import Project
from tracker.checkpoints.upkeep.schedule import tend


def close_own(session: Session, event: Event) -> list[str]:
    """Ends the session's task, updates the project's tasks that were over before, and returns the notices.

    The task counts as settled if the event says that its turn ran to the end, and otherwise as aborted.
    """
    has_settled = event.kind == events.SETTLED
    state = log.SETTLED if has_settled and not event.aborted else log.ABORTED
    own = Task.all_of(session)
    notices = []
    for project in dict.fromkeys(task.project for task in own):
        # What the earlier tasks have done since comes first in the log, and on the branch.
        earlier = [task for task in tasks_in(project) if task.is_over or task.has_note("settled")]
        current = [task for task in own if task.project == project and not task.is_over]
        tasks = list({task.key: task for task in (*earlier, *current)}.values())
        notices += _close(project, tasks, state, event.mark if has_settled else "")
    return notices + tend()


def close_abandoned(session: Session) -> list[str]:
    """Ends as aborted the tasks that were left open when this session starts, and returns the notices.

    Those are the session's own, and those in this project whose host has died or has gone on to this session.
    """
    from tracker.base import processes

    here = Project.for_root(session.root)
    notices = []
    for task in open_tasks():
        owner = task.record.get("owner") or []
        is_same_host = task.record["host"] == session.host
        is_own = is_same_host and task.record["session"] == session.id
        is_replaced = is_same_host and owner == processes.own_host()
        is_here = task.project.folder == here.folder
        has_died = (is_own or is_here) and not processes.living(owner)
        if is_own or (is_here and (is_replaced or has_died)):
            # One process may serve several sessions, and then still reports the ends of their calls.
            if has_died and owner:
                _give_up_on_calls(task)
            notices += _close(task.project, [task], log.ABORTED, "")
    return notices


def close_run(task: Task, state: str) -> list[str]:
    """Writes the log entry of what `ringfence run` has recorded by itself, and returns the notices.

    Unless `state` is OPEN, the task is also ended in that state and removed. It is never committed.
    """
    with locked(task.project.path(), LOCK_SECONDS), timeline_of(task.project, LOCK_SECONDS) as timeline:
        if Task.find(task.key) is None:
            return []
        if state != log.OPEN:
            end_task(task, timeline, state, may_commit=False)
        entry = write_task_entry(task, steps_of(task, timeline.calls))
        if state != log.OPEN:
            task.remove()
    notices = loss_notices([entry], entry.root) if entry else []
    return notices + tend()


def _give_up_on_calls(task: Task) -> None:
    """Marks the task's foreground calls as over now, since their host has died and will report no end.

    A background call stays open, because its program may run on.
    """
    with timeline_of(task.project, LOCK_SECONDS) as timeline:
        for call in timeline.own_calls:
            if call.task.key == task.key and not (call.is_background or call.watch.fate.is_over):
                timeline.update(call.changed(fate=call.watch.fate._replace(ended=time.time_ns())))


def _close(project: Project, tasks: list[Task], state: str, mark: str) -> list[str]:
    """Ends those tasks of the project in that state, writes their log entries, and tries to commit each.

    `mark` is the host's mark for where the turn ended. Returns the notices for the user.
    """

    notices = []
    catch_up_on_databases(project)
    with locked(project.path(), LOCK_SECONDS):
        ended_tasks: list[tuple[Task, TaskSteps]] = []
        with timeline_of(project, LOCK_SECONDS) as timeline:
            timeline.catch_up()
            for task in tasks:
                if Task.find(task.key) is None:
                    continue
                if task.is_over and not task.note("entry").get("is_published"):
                    # A close that was cut short may have been writing the notes.
                    clear_draft(project.root)
                # What the recorder has seen before a host's first task ends when that task begins.
                own_state = log.SETTLED if task.has_note("settled") else state
                end_task(task, timeline, own_state, mark, may_commit=task.record["host"] != RUN)
                ended_tasks.append((task, steps_of(task, timeline.calls)))
        for task, steps in ended_tasks:
            entry = write_task_entry(task, steps)
            notes.put_back(task.project)
            if entry is not None:
                notices += _publish(task, entry)
            remove_if_complete(task, steps)
    return notices


def _publish(task: Task, entry: LogEntry) -> list[str]:
    """Commits the task's changes, updates its log entry, and returns the notices about that and about lost
    files.

    It does nothing if the task was withdrawn, is committed, or has changed nothing since a commit was last
    tried.
    """
    note = task.note("entry")
    newest = max((change.seen for change in entry.changes.values() if change.may_be_committed), default=0)
    has_news = newest > note.get("published_up_to", 0)
    if note.get("is_withdrawn") or (note.get("is_published") and (entry.commits or not has_news)):
        return []
    published, notices = publish(task, entry._replace(not_committed=()))
    notices += loss_notices((step for step in entry.steps if not step.is_told), entry.root)
    if published != entry:
        log.write_entry(task.project, published, durable=False)
    task.keep("entry", task.note("entry") | {"is_published": True, "published_up_to": newest})
    return notices
