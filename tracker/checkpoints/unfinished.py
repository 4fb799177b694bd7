"""Calls whose end is not reported: they may have been refused, have been cut short, or still be running."""

from __future__ import annotations

import os
import time

from tracker.checkpoints.after import changes_of
from tracker.checkpoints.claims import Claims
from tracker.checkpoints.copies import Saver
from tracker.checkpoints.paths import is_within
from tracker.checkpoints.states import AGENT, UNSURE, changed_at
from tracker.checkpoints.tasks import Result, Task
from tracker.checkpoints.watches import WHOLE, Watch

# Nobody refuses a call and then edits a file by hand this fast.
_SURE_NS = 3 * 10**9
_LIKELY_NS = 15 * 10**9
_LASTING_NS = 3600 * 10**9
REST = "call-rest-"


def result_so_far(task: Task, watch: Watch, *, turn_ran_out: bool = False) -> Result:
    """If the turn ran out by itself, a call with no end was refused, unless it is of a kind that goes on."""
    claims = Claims(task, watch.started)
    with Saver() as saver:
        found = changes_of(watch, saver, claims)
    was_refused = turn_ran_out and not (watch.background or watch.may_linger)
    changes = {}
    for path, change in found.items():
        delay = changed_at(path) - watch.started
        if claims.has_made(path, change.after) or (was_refused and delay > _SURE_NS):
            continue
        is_sure = delay <= _LIKELY_NS or (watch.background and watch.foresees(path))
        changes[path] = change if is_sure or change.by != AGENT else change._replace(by=UNSURE)
    return Result(watch.started, time.time_ns(), changes)


def keep_watching(task: Task, watch: Watch, result: Result) -> None:
    """For up to an hour, watches the places that a call which may still be running has not yet changed."""
    listed = [
        each
        for each in watch.listed
        if each.how == WHOLE and not each.place.guessed
        if each.place.destroys or not is_within(watch.root, each.place.start)
        if not any(is_within(path, each.place.start) for path in result.changes)
    ]
    if listed and time.time_ns() < watch.started + _LASTING_NS:
        forecast = watch.forecast._replace(places=[each.place for each in listed], git=[], opaque=False)
        rest = watch._replace(forecast=forecast, listed=listed, trees={})
        files = {path: state for path, state in watch.files.items() if rest.foresees(path)}
        task.keep(REST + os.urandom(4).hex(), rest._replace(files=files).to_record())
