"""The two ends of a call that may change files."""

from __future__ import annotations

import time

from guard import Finding, Report
from guard.rules import RULES
from tracker.base.events import Answer, Session, ToolCall
from tracker.checkpoints.capture.forecast import forecast_of
from tracker.checkpoints.capture.preparation import Loss, Preparation
from tracker.checkpoints.capture.task_files import name_of
from tracker.checkpoints.capture.tasks import Result, Task
from tracker.checkpoints.capture.watches import Watch
from tracker.checkpoints.store.copies import Saver
from tracker.git.repositories import nested_in

_RULE = "unsaved-change"
_MANY_FILES = 10


def begin(session: Session, call: ToolCall, reports: list[Report]) -> Answer:
    task, name = Task.of(session), name_of(call)
    root = task.project.root
    forecast = forecast_of(session, call, reports, root)
    if not (forecast.places or forecast.opaque or forecast.moves_files):
        return Answer()
    named = [place.pattern for place in forecast.places] if call.command is None else []
    detaches = any(report.detaches for report in reports)
    watch = Watch(0, root, forecast, named, call.background, [], {}, {}, call.may_linger, detaches, call.job)
    watch = watch._replace(supervisor=tuple(call.supervisor))
    preparation = Preparation(watch, lambda: nested_of(task))
    notices, fault = [], ""
    try:
        if earlier := task.watch(name):
            from tracker.checkpoints.capture.open_calls import result_so_far

            task.add_result(result_so_far(task, earlier))
    except OSError:
        pass  # Recording the watch will meet the same fault, and name it.
    started = time.time_ns()
    preparation.list_files()
    is_many = len(preparation.watch.files) > _MANY_FILES or bool(preparation.watch.trees)
    with Saver(task.project.known_files() if is_many else None) as saver:
        preparation.save(saver)
    try:
        task.keep(name, preparation.watch._replace(started=started).to_record())
        if is_many and saver.saved != saver.known:
            task.project.keep_known_files(saver.saved)
    except OSError as error:
        fault = error.strerror or str(error)
        preparation.forget_copies()
        notices.append(f"No checkpoint could be kept for this call: {fault}.")
    losses = preparation.losses(lambda path: fault or saver.failures.get(path, "it cannot be read"))
    verdict, setting = session.settings.policy.verdict_for(_RULE)
    return Answer([_finding(loss, verdict, setting) for loss in losses if verdict != "allow"], notices)


def finish(session: Session, call: ToolCall) -> None:
    task, name = Task.of(session), name_of(call)
    watch = task.watch(name)
    if watch is None or watch.background:
        return
    from tracker.checkpoints.capture.claims import Claims
    from tracker.checkpoints.capture.comparison import changes_of

    with Saver() as saver:
        changes = changes_of(watch, saver, Claims(task, watch.started))
    task.add_result(result := Result(watch.started, time.time_ns(), changes))
    if watch.detaches:
        from tracker.checkpoints.capture.open_calls import keep_watching

        keep_watching(task, watch._replace(background=True), result)
    task.drop(name)


def cancel(session: Session, call: ToolCall) -> None:
    Task.of(session).drop(name_of(call))


def nested_of(task: Task) -> list[str]:
    """Searched for once in a task."""
    if record := task.note("nested"):
        return list(record["tops"])
    tops = nested_in(task.project.root)
    try:
        task.keep("nested", {"tops": tops})
    except OSError:
        pass
    return tops


def _finding(loss: Loss, verdict: str, setting: str) -> Finding:
    doing = (
        f"{loss.place.program or 'a redirect'} {'deletes' if loss.place.action == 'delete' else 'overwrites'}"
    )
    what = (
        f"{loss.path} and {loss.number - 1} more, which are" if loss.number > 1 else f"{loss.path}, which is"
    )
    message = f"{doing} {what} not in git and could not be saved: {loss.reason}"
    return Finding(_RULE, verdict, message, path=loss.path, remedy=RULES[_RULE].remedy, setting=setting)
