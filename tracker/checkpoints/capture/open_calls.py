"""Calls whose end is not reported: they may have been refused, have been cut short, or still be running."""

from __future__ import annotations

import os
import time

from tracker.base.events import Session
from tracker.base.files import changed_at
from tracker.base.paths import is_within
from tracker.base.recorder_link import CALL_ENDS, tell_recorder
from tracker.checkpoints.capture.comparison import result_of
from tracker.checkpoints.capture.git_folders import with_own_repositories, with_repositories
from tracker.checkpoints.capture.places import Area
from tracker.checkpoints.capture.task_files import job_name
from tracker.checkpoints.capture.tasks import Task
from tracker.checkpoints.capture.watches import LASTING_NS, WHOLE, Watch
from tracker.checkpoints.repository.notes import NO_NOTE
from tracker.checkpoints.store.changes import AGENT, UNSURE
from tracker.checkpoints.store.results import Result

# Nobody refuses a call and then edits a file by hand this fast.
_SURE_NS = 3 * 10**9
_LIKELY_NS = 15 * 10**9
_SHORT_JOB_NS = 600 * 10**9


def result_so_far(task: Task, name: str, watch: Watch, *, turn_ran_out: bool = False) -> Result:
    """If the turn ran out by itself, a call with no end was refused, unless it is of a kind that goes on."""
    found = result_of(task, name, watch, is_late=True)
    has_run = watch.background or task.has_ended(name)
    if task.is_recorded(name):
        own = watch if watch.is_loose else with_own_repositories(watch, task.journal(name))
        return with_repositories(found, task, own)
    was_refused = turn_ran_out and not (has_run or watch.may_linger)
    changes = {}
    for path, change in found.changes.items():
        delay = changed_at(path) - watch.started
        # The user has said no, or stopped the agent, and then gone on by hand.
        is_unrelated = not (has_run or watch.forecast.opaque) and change.unforeseen and delay > _LIKELY_NS
        if is_unrelated or (was_refused and delay > _SURE_NS):
            continue
        is_sure = delay <= _LIKELY_NS or (watch.background and not change.unforeseen)
        changes[path] = change if is_sure or change.by != AGENT else change._replace(by=UNSURE)
    is_its_own = task.has_ended(name) or (watch.background and watch.forecast.git)
    within = float("inf") if is_its_own else _SURE_NS if was_refused else _LIKELY_NS
    return with_repositories(found._replace(changes=changes), task, watch, within)


def keep_watching(task: Task, watch: Watch, result: Result) -> None:
    """For up to an hour, watches the places that a call which may still be running has not yet changed."""
    listed = [
        each
        for each in watch.listed
        if each.how == WHOLE and not each.place.guessed
        if each.place.destroys or not is_within(watch.root, each.place.start)
        if not any(is_within(path, each.place.start) for path in result.changes)
    ]
    if listed and time.time_ns() < watch.started + LASTING_NS:
        forecast = watch.forecast._replace(places=[each.place for each in listed], git=[], opaque=False)
        rest, area = (
            watch._replace(forecast=forecast, listed=listed, trees={}, scopes=(), repositories=NO_NOTE),
            Area(forecast.places),
        )
        files = {path: state for path, state in watch.files.items() if path in area}
        task.keep(f"call-rest-{os.urandom(4).hex()}", rest._replace(files=files).to_record())


def is_running_job(watch: Watch) -> bool:
    """A job's supervisor ends the watch when the job ends, unless it has died itself."""
    if not watch.supervisor:
        return bool(watch.job) and time.time_ns() < watch.started + LASTING_NS
    from tracker.base.processes import living

    return living(list(watch.supervisor)) is not None


def note_progress(task: Task, name: str, watch: Watch, *, is_closing: bool) -> Result:
    """What a running job has done to the paths that it names, for the task that started it.

    So `rm .env; npm run dev` can be undone while the server runs. All else waits for the job's end, unless
    the recorder has seen it.
    """
    task.spare(name)
    if watch.is_carried:
        return Result(watch.started, time.time_ns(), {})
    found, foreseen = result_so_far(task, name, watch), watch.foreseen()
    is_recorded = task.is_recorded(name)
    changes = {path: each for path, each in found.changes.items() if is_recorded or path in foreseen}
    result = found._replace(changes=changes, repositories={})
    if is_closing:
        task.add_result(result)
        files = watch.files | {path: change.after for path, change in result.changes.items()}
        if is_recorded:
            # From here on, the recorder gives the job's changes to other steps.
            files, watch = {}, watch._replace(listed=[], scopes=(), trees={})
            os.unlink(task.journal_path(name))
        if task.note(name):
            task.keep(name, watch._replace(files=files, is_carried=True).to_record())
    return result


def finish_job(session: Session, job_id: str, *, was_stopped: bool) -> None:
    """The user goes on editing while a server runs, so a long or a stopped job gets less credit."""
    task, name = Task.of(session), job_name(job_id)
    watch = task.watch(name)
    if watch is None:
        return
    task.note_run(name)
    tell_recorder(CALL_ENDS, session, name=name)
    found, is_recorded = result_of(task, name, watch, is_late=True), task.is_recorded(name)
    now, changes = found.ended, {}
    is_short = now - watch.started <= _SHORT_JOB_NS
    for path, change in found.changes.items():
        changed = changed_at(path)
        is_at_end = not was_stopped and (is_short or now - changed <= _LIKELY_NS)
        if is_recorded or is_at_end or changed - watch.started <= _LIKELY_NS or not change.unforeseen:
            changes[path] = change
        else:
            changes[path] = change._replace(by=UNSURE) if change.by == AGENT else change
    within = float("inf") if is_short and not was_stopped else _LIKELY_NS
    task.add_result(result := with_repositories(found._replace(changes=changes), task, watch, within))
    if watch.detaches and not (was_stopped or is_recorded):
        keep_watching(task, watch._replace(job="", supervisor=()), result)
    task.drop(name)
