"""Writes the log entry of a task, also while the task is still open."""

from __future__ import annotations

import os
import time
from collections.abc import Collection, Iterator

from tracker.base.locks import locked
from tracker.base.paths import is_within
from tracker.checkpoints.capture.claims import Claims
from tracker.checkpoints.capture.net_changes import merged
from tracker.checkpoints.capture.open_calls import is_running_job, keep_watching, note_progress, result_so_far
from tracker.checkpoints.capture.tasks import RUN, Task, open_tasks
from tracker.checkpoints.store import log
from tracker.checkpoints.store.drafts import clear_draft
from tracker.checkpoints.store.leftovers import clear_leftovers
from tracker.checkpoints.store.log import LogEntry
from tracker.checkpoints.store.project import Project
from tracker.checkpoints.store.repository_changes import net_of
from tracker.checkpoints.store.results import Result
from tracker.git.repositories import git_folder_of, is_linked, is_top

LOCK_SECONDS = 60


def list_open_tasks(project: Project) -> None:
    """Puts what the open tasks have done so far in the log, and leaves them open."""
    clear_leftovers(project)
    for task in tasks_in(project):
        with locked(task.project.path(), LOCK_SECONDS):
            if is_open(task):
                has_died = _has_lost_its_recorder(task)
                write_task_entry(task, log.ABORTED if has_died else log.OPEN, "", is_late=True)
                if has_died:
                    task.remove()


def _has_lost_its_recorder(task: Task) -> bool:
    if task.record["host"] != RUN:
        return False
    from tracker.base.processes import living

    return living(task.record.get("owner", [])) is None


def abort_tasks_on(project: Project, paths: Collection[str]) -> None:
    """Ends, with no commit, the open tasks whose work is about to be taken back. The caller has the lock."""
    for task in tasks_in(project):
        entry = write_task_entry(task, log.OPEN, "", is_late=True) if is_open(task) else None
        if entry and any(path in paths for path in (*entry.changes, *entry.repositories)):
            log.write_entry(task.project, entry._replace(state=log.ABORTED))
            task.remove()


def tasks_in(project: Project) -> list[Task]:
    return [task for task in open_tasks() if task.project.folder == project.folder]


def project_around(folder: str) -> Project:
    """As `Project.around`, with the open tasks counted: a host does not always say that a turn has ended."""
    from tracker.checkpoints.store.adoption import find_log

    find_log(folder)
    here = Project.for_root(folder)
    for project in {task.project for task in open_tasks()}:
        if project.folder == here.folder or is_within(here.root, project.root):
            list_open_tasks(project)
    return Project.around(folder)


def project_with_log(folder: str) -> Project:
    """As `project_around`. Where no agent has worked, the whole work tree, or else its main one."""
    project = project_around(folder)
    if not project.roots() and is_linked(project.folder):
        main = os.path.dirname(git_folder_of(project.folder))
        if is_top(main) and (other := project_around(main)).roots():
            project = other
    roots = project.roots()
    if roots and not any(is_within(root, project.root) or is_within(project.root, root) for root in roots):
        return project._replace(root=project.folder)
    return project


def is_open(task: Task) -> bool:
    task.finish_removing()
    return Task.find(task.key) is not None


def write_task_entry(task: Task, state: str, mark: str, *, is_late: bool) -> LogEntry | None:
    """Writes the task's entry, or writes it again. None if the task has changed nothing."""
    results, questions = list(task.results()), tuple(task.questions())
    note = task.note("entry")
    if "ending" in note:
        # A close that was cut short may have been writing the notes.
        clear_draft(task.project.root)
    for name, watch in task.watches().items():
        if is_running_job(watch):
            results.append(note_progress(task, name, watch, is_closing=state != log.OPEN))
            continue
        results.append(result := result_so_far(task, name, watch, turn_ran_out=state == log.SETTLED))
        # A loose step goes with its task, and until then can be read again.
        if state != log.OPEN and not watch.is_loose:
            task.add_result(result)
            goes_on = watch.background or (watch.may_linger and state == log.SETTLED)
            if goes_on and not task.is_recorded(name):
                keep_watching(task, watch, result)
            task.drop(name)
    steps = sorted(_without_others(task, results), key=lambda result: result.ended)
    changes, carried, overwritten = merged(steps)
    repositories = net_of(step.repositories for step in steps)
    if not (changes or carried or repositories):
        if note:
            log.remove_entry(task.project, note["id"])
        return None
    number = note.get("id") or log.new_id(task.project, is_aside=task.record.get("aside", False))
    prompt, start_mark = note.get("prompt") or task.prompt
    if state != log.OPEN:
        task.keep(
            "entry", note | {"id": number, "ending": [state, mark, is_late], "prompt": [prompt, start_mark]}
        )
    elif not note:
        task.keep("entry", {"id": number})
    record = task.record
    started = min(result.started for result in steps) / 1e9
    entry = LogEntry(number, log.TASK, state, started, time.time(), task.project.root, prompt, changes)
    entry = entry._replace(host=record["host"], session=record["session"], overwritten=tuple(overwritten))
    entry = entry._replace(start_mark=start_mark, end_mark=mark, carried=carried, steps=tuple(steps))
    entry = entry._replace(repositories=repositories, questions=questions)
    log.write_entry(task.project, entry)
    return entry


def _without_others(task: Task, results: list[Result]) -> Iterator[Result]:
    """Another agent's call may have ended after ours, and only then have recorded what ours saw too."""
    claims = Claims(task, min((result.started for result in results), default=0))
    for result in results:
        changes = {
            path: change
            for path, change in result.changes.items()
            if not (change.unforeseen and claims.explain(path, change, surely=True))
        }
        if changes or result.remade or result.repositories:
            yield result._replace(changes=changes)
