"""This module gives a review as plain lines, for where there is no terminal."""

from __future__ import annotations

import gc
import os
from collections.abc import Iterator
from datetime import datetime

from guard.display import counted, printable, shortened
from tracker.base.files import ABSENT, FOLDER
from tracker.checkpoints import joined_renames, log, renames_in
from tracker.review.overview import Overview
from tracker.review.views import ProjectView, TaskView, tally_of

_MAX_PROJECTS = 20
# The projects share these, but each has a few.
_MAX_TASKS = 40
_MIN_TASKS_EACH = 3
_MAX_CONCERNS = 8
_MAX_WIDTH = 400


def summary_lines(overview: Overview) -> list[str]:
    """Loads all of the overview, and returns its most urgent part as printable lines.

    That counts as no review, since an agent or a script may be the reader.
    """
    # Reading makes millions of objects and no cycles, so the collector would only go over them in vain.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        overview.refresh(0)
        overview.load()
    finally:
        if was_collecting:
            gc.enable()
    return [printable(shortened(line, _MAX_WIDTH)) for line in _lines(overview)]


def period_of(overview: Overview) -> str:
    """Returns the words for the time that the overview covers, such as "since the last review"."""
    return "since the last review" if overview.since is None else f"since {_when(overview.since)}"


def project_heading(view: ProjectView) -> str:
    """Returns the project's folder, with a remark if it is a worktree or is gone."""
    remarks = [f"worktree of {view.main_folder}"] if view.main_folder else []
    if view.is_gone:
        remarks.append("the folder is gone")
    return f"{view.project.folder}  ({', '.join(remarks)})" if remarks else view.project.folder


def task_remarks(task: TaskView) -> list[str]:
    """Returns the words that say how the task stands, if that is anything but plainly finished."""
    remarks = [] if task.state in (log.SETTLED, log.DONE) else [task.state]
    if task.is_undone:
        remarks.append("undone")
    if task.is_partly_undone:
        remarks.append("partly undone")
    if task.may_be_users:
        remarks.append("some changes may be yours")
    return remarks


def _lines(overview: Overview) -> Iterator[str]:
    """Yields the summary: the totals, and then the most urgent projects with their tasks."""
    projects = overview.projects
    if not projects:
        yield f"Nothing has happened {period_of(overview)}."
        return
    tasks = sum(len(view.tasks) for view in projects)
    yield f"{counted(tasks, 'task')} in {counted(len(projects), 'project')} {period_of(overview)}."
    tally = tally_of(concern for view in projects for concern in view.concerns)
    yield from (f"  {kind.label}: {number:,}" for kind, number in tally.items())
    for view in projects[:_MAX_PROJECTS]:
        yield ""
        yield from _project_lines(view, max(_MAX_TASKS // len(projects), _MIN_TASKS_EACH))
    if rest := projects[_MAX_PROJECTS:]:
        yield from ("", f"and {counted(len(rest), 'more project')}")
    yield ""
    yield "Hint: `ringfence show N --project DIR` shows a task. This summary marks nothing as reviewed."


def _project_lines(view: ProjectView, limit: int) -> Iterator[str]:
    """Yields a project's heading, its faults, its first `limit` tasks, and a count of the rest."""
    yield project_heading(view)
    if view.fault:
        yield f"  {view.fault}"
    for path in view.damaged[:limit]:
        yield f"  {path} is damaged, or from a later release, and is left out."
    if len(view.damaged) > limit:
        yield f"  and {counted(len(view.damaged) - limit, 'more damaged file')}"
    for task in view.tasks[:limit]:
        yield from _task_lines(task)
    if rest := view.tasks[limit:]:
        tally = tally_of(concern for task in rest for concern in task.concerns)
        counts = "; ".join(f"{kind.label}: {number:,}" for kind, number in tally.items())
        yield f"  and {counted(len(rest), 'more task')}" + (f" ({counts})" if counts else "")


def _task_lines(task: TaskView) -> Iterator[str]:
    """Yields a task's heading, its prompt's first line, and its most urgent concerns."""
    what = f"{task.host} task" if task.kind == log.TASK else task.kind
    if remarks := task_remarks(task):
        what += f" ({', '.join(remarks)})"
    yield f"  {task.id}  {_when(task.time)}  {what}  {counted(_file_count(task), 'file')}"
    if task.subject:
        yield f"     {task.subject}"
    for concern in task.concerns[:_MAX_CONCERNS]:
        yield f"     ! {concern.point}  {concern}"
    if rest := task.concerns[_MAX_CONCERNS:]:
        yield f"     ! and {sum(concern.number for concern in rest):,} more"


def _file_count(task: TaskView) -> int:
    """Returns how many files the task changed. As in `ringfence log`, a moved file is one."""
    entry = log.unmasked_entry(task.project, task.id)
    if entry is None:
        return task.path_count
    changes = joined_renames(entry.changes, renames_in(entry.changes))
    # A folder counts only where the log has nothing in it, as with an empty one.
    parents = {os.path.dirname(path) for path in entry.changes}
    files = [
        path
        for path, change in changes.items()
        if path not in parents or not {change.before.kind, change.after.kind} <= {FOLDER, ABSENT.kind}
    ]
    return len(files)


def _when(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds):%Y-%m-%d %H:%M}"
