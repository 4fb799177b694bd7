"""Writes the log entry of a task. That is done again for as long as more can be learnt of the task."""

from __future__ import annotations

import os
import time
from collections.abc import Collection
from contextlib import suppress

from grammar.errors import RingfenceError
from tracker.base.locks import locked
from tracker.base.paths import is_within
from tracker.checkpoints.capture.conclusions import conclude_so_far
from tracker.checkpoints.capture.steps import TaskSteps, steps_of
from tracker.checkpoints.capture.task_files import mask_prompt, session_key_in
from tracker.checkpoints.capture.tasks import RUN, Task, open_tasks, tasks_in
from tracker.checkpoints.capture.timeline import Timeline, timeline_of
from tracker.checkpoints.scans.survey import has_survey
from tracker.checkpoints.store import between, log
from tracker.checkpoints.store.env_versions import note_secrets
from tracker.checkpoints.store.leftovers import clear_leftovers
from tracker.checkpoints.store.log import LogEntry
from tracker.checkpoints.store.net_changes import merged, pieces_in, sums_with_pieces
from tracker.checkpoints.store.project import Project
from tracker.checkpoints.store.repository_changes import net_of
from tracker.git.repositories import git_folder_of, is_linked, is_top
from tracker.secrets.known import Secrets

LOCK_SECONDS = 60


def list_open_tasks(project: Project) -> None:
    """Puts what the unfinished tasks have done so far in the log, and leaves their calls open."""
    clear_leftovers(project)
    if not tasks_in(project):
        return
    catch_up_on_databases(project)
    with locked(project.path(), LOCK_SECONDS), timeline_of(project, LOCK_SECONDS) as timeline:
        timeline.catch_up()
        for task in tasks_in(project):
            if _has_lost_its_recorder(task):
                end_task(task, timeline, log.ABORTED, may_commit=False)
            steps = steps_of(task, timeline.calls)
            write_task_entry(task, steps)
            if task.note("entry").get("is_published"):
                remove_if_complete(task, steps)


def catch_up_on_databases(project: Project) -> None:
    """Saves each database of a call that is open, or whose end no save has followed. It takes no lock."""
    if tasks := [task for task in tasks_in(project) if task.follows_databases]:
        from tracker.checkpoints.capture.database_calls import save_again

        save_again(tasks)


def record_latest(project: Project) -> None:
    """Scans the project now, so that a version which has been replaced since the last call can be found.

    It does nothing in a project that has never been scanned.
    """
    if has_survey(project):
        with timeline_of(project, LOCK_SECONDS) as timeline:
            timeline.scan_project()


def _has_lost_its_recorder(task: Task) -> bool:
    """Tells whether the task is one of `ringfence run`, and its recorder's process has died."""
    if task.record["host"] != RUN:
        return False
    from tracker.base.processes import living

    return living(task.record.get("owner", [])) is None


def close_tasks_on(
    project: Project, timeline: Timeline, paths: Collection[str], databases: Collection[tuple[str, ...]] = ()
) -> None:
    """Ends, with no commit, the unfinished tasks that have changed any of those paths or databases.

    Their work is about to be taken back. The caller holds the log's lock.
    """
    for task in tasks_in(project):
        entry = write_task_entry(task, steps_of(task, timeline.calls))
        if entry is None:
            continue
        has_database = any(change.identity in databases for change in entry.databases)
        if has_database or any(path in paths for path in (*entry.changes, *entry.repositories)):
            end_task(task, timeline, log.CLOSED, may_commit=False)
            steps = steps_of(task, timeline.calls)
            write_task_entry(task, steps)
            remove_if_complete(task, steps)


def end_task(task: Task, timeline: Timeline, state: str, mark: str = "", *, may_commit: bool = True) -> None:
    """Notes that the task's turn is over, in that `state`, and stores the results of its calls so far.

    The calls stay open. If the task is over already, its earlier state holds. `mark` is the host's mark for
    where the turn ended. Without `may_commit`, the task is marked so that it is never committed.
    """
    note = task.note("entry")
    if "ending" not in note:
        for call in task.calls():
            call = timeline.calls.get(call.key, call)
            # The recorder gives what comes after a task to other steps, and the user may go on to use git.
            is_done_with_git = call.watch.is_loose or (call.is_background and not call.watch.job)
            call = conclude_so_far(call, with_repositories=is_done_with_git)
            if call.watch.is_loose:
                task.drop(call.name)
            else:
                timeline.update(call)
        note |= {"ending": [state, mark], "prompt": task.prompt, "over_at": time.time_ns()}
    if not may_commit:
        note |= {"is_published": True, "is_withdrawn": True}
    task.keep("entry", note)


def remove_if_complete(task: Task, steps: TaskSteps) -> None:
    """Deletes the task's folder of records, if nothing more can be learnt about its steps."""
    if steps.is_complete:
        task.remove()


def write_task_entry(task: Task, task_steps: TaskSteps) -> LogEntry | None:
    """Writes the task's log entry from its steps, or writes it again, and returns it with its secrets masked.

    It returns None for a task that gets no entry: one with no step, a run that changed nothing, or what the
    recorder saw between a host's tasks. The caller holds the log's lock.
    """
    note, record, project = task.note("entry"), task.record, task.project
    name = f"{int(record['started'] * 1e9)}-{task.key}"
    if record.get("aside"):
        # The recorder saw this between two tasks of a host, so it is no agent's work.
        between.keep(project, name, sums_with_pieces(pieces_in(task_steps.steps)))
        return None
    between.keep(project, name, task_steps.disowned)
    steps = tuple(task_steps.steps)
    changes, carried, overwritten = merged(steps)
    repositories = net_of(step.repositories for step in steps)
    if not steps or (record["host"] == RUN and not (changes or carried or repositories)):
        if "id" in note:
            log.remove_entry(project, note["id"])
        return None
    if "id" not in note:
        note |= {"id": log.new_id(project)}
        task.keep("entry", note)
    state, end_mark, *_ = note.get("ending") or (log.OPEN, "")
    prompt, start_mark = note.get("prompt") or task.prompt
    entry = LogEntry(
        id=note["id"],
        kind=log.TASK,
        state=state,
        started=min(step.started for step in steps) / 1e9,
        time=note.get("over_at", time.time_ns()) / 1e9,
        root=project.root,
        prompt=prompt,
        changes=changes,
        host=record["host"],
        session=record["session"],
        start_mark=start_mark,
        end_mark=end_mark,
        overwritten=tuple(overwritten),
        carried=carried,
        steps=steps,
        repositories=repositories,
        questions=tuple(task.questions()),
        databases=task_steps.databases,
    )
    if note.get("is_published"):
        with suppress(RingfenceError):
            entry = _with_commit_of(log.entry_of(project, entry.id), entry)
    # Only now is it known what the task has put into env files, and which of those are new.
    secrets = note_secrets(project, entry.versions())
    _mask_records(task, secrets)
    entry = entry.masked(secrets)
    log.write_entry(project, entry)
    return entry


def _mask_records(task: Task, secrets: Secrets) -> None:
    """Masks those secrets in the session's stored prompt, and in the commands and prompt of the task's
    records.

    The prompt's record outlasts the task, and the task's own stay until its last call has ended.
    """
    mask_prompt(session_key_in(task.key), secrets)
    if not secrets:
        return
    for prefix, field in (("result-", "command"), ("entry", "prompt")):
        for name, record in task.notes(prefix):
            if (text := secrets.without_values_in(record.get(field))) != record.get(field):
                task.keep(name, record | {field: text})


def _with_commit_of(published: LogEntry, entry: LogEntry) -> LogEntry:
    """Returns the rewritten `entry`, with what committing the task has added to its `published` version."""
    changes = dict(entry.changes)
    for path, change in published.changes.items():
        # A commit hook may have formatted the file.
        if path in changes and changes[path].seen == change.seen:
            changes[path] = changes[path]._replace(after=change.after)
    committed = {
        top: published.repositories[top] for top, _, _ in published.commits if top in published.repositories
    }
    return entry._replace(
        changes=changes,
        repositories=entry.repositories | committed,
        commit=published.commit,
        commits=published.commits,
        not_committed=published.not_committed,
        restored=published.restored,
    )


def project_around(folder: str) -> Project:
    """Returns the project that a folder belongs to, as `Project.around` does, with the open tasks counted.

    Those are put in the log first, since a host does not always say that a turn has ended.
    """
    from tracker.checkpoints.store.adoption import find_log

    find_log(folder)
    here = Project.for_root(folder)
    for project in {task.project for task in open_tasks()}:
        if project.folder == here.folder or is_within(here.root, project.root):
            list_open_tasks(project)
    return Project.around(folder)


def project_with_log(folder: str) -> Project:
    """Returns the project whose log is to be shown in a folder. As a rule, that is `project_around`'s.

    If no agent has worked in or around the folder, it is the whole work tree. For a linked work tree in which
    none has worked at all, it is the main one, if that has a log.
    """
    project = project_around(folder)
    if not project.roots() and is_linked(project.folder):
        main = os.path.dirname(git_folder_of(project.folder))
        if is_top(main) and (other := project_around(main)).roots():
            project = other
    roots = project.roots()
    if roots and not any(is_within(root, project.root) or is_within(project.root, root) for root in roots):
        return project._replace(root=project.folder)
    return project
