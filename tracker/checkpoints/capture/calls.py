"""The two ends of a call that may change files."""

from __future__ import annotations

import os
from hashlib import sha256

from guard import Finding, Report
from guard.display import printable
from guard.rules import RULES
from tracker.base.events import Answer, Session, ToolCall
from tracker.base.recorder_link import CALL_BEGINS, CALL_ENDS, is_recorded, tell_recorder
from tracker.checkpoints.capture.coverage import Coverage
from tracker.checkpoints.capture.forecast import Forecast, forecast_of
from tracker.checkpoints.capture.places import Place
from tracker.checkpoints.capture.preparation import Loss, Preparation, scopes_for
from tracker.checkpoints.capture.task_files import MAX_TEXT, name_of
from tracker.checkpoints.capture.tasks import Task
from tracker.checkpoints.capture.watches import Watch
from tracker.checkpoints.store.changes import lost_among
from tracker.checkpoints.store.saver import Saver

_RULE = "unsaved-change"
_MAX_REASONS = 20


def begin(session: Session, call: ToolCall, reports: list[Report]) -> Answer:
    task, name = Task.of(session), name_of(call)
    coverage = Coverage(task.project.root, session.settings.keep, session.settings.skip)
    forecast, around = forecast_of(session, call, reports, coverage), None
    allows = session.settings.undoable == "allow"
    if any(report.verdict == "ask" or (allows and report.findings) for report in reports):
        from tracker.base.stakes import stakes_in
        from tracker.checkpoints.capture.assurance import Assurance, widened
        from tracker.gate.undoable import Surroundings

        stakes, around = stakes_in(reports), Surroundings(session.root, reports)
        if call.command is not None:
            forecast = widened(forecast, stakes, reports, around, allows)
    watch = _watch_for(call, forecast, reports, coverage)
    if not (watch.scopes or watch.forecast.places or is_recorded()):
        return Answer()
    notices, fault = [], ""
    try:
        if earlier := task.watch(name):
            from tracker.checkpoints.capture.open_calls import result_so_far

            task.add_result(result_so_far(task, name, earlier))
    except OSError:
        pass  # Recording the watch will meet the same fault, and name it.
    preparation = Preparation(watch._replace(started=task.now()), task.project, coverage)
    with Saver() as saver:
        preparation.save(saver)
    try:
        task.keep(name, preparation.watch.to_record())
        for baseline in preparation.baselines:
            from tracker.checkpoints.capture.notices import hand_over_backlog, note_gaps

            notices += note_gaps(baseline, preparation.watch.repositories, coverage, saver)
            task.keep_baseline(name, watch.scopes.index(baseline.scope), baseline.keep(task.project))
            notices += hand_over_backlog(baseline, task.project, coverage, saver)
    except OSError as error:
        fault = error.strerror or str(error)
        notices = [f"No checkpoint could be kept for this call: {fault}."]
    verdict, setting = session.settings.policy.verdict_for(_RULE)
    losses = preparation.losses(saver, fault) if verdict != "allow" else []
    answer = Answer([_finding(loss, verdict, setting) for loss in losses], map(printable, notices))
    if around and not fault:
        answer.stakes = list(map(Assurance(preparation, coverage, saver.failures, around).assessed, stakes))
    if is_recorded():
        is_blocking = session.settings.policy.verdict_for("external-write")[0] == "block"
        free = list(session.free_folders()) if is_blocking else []
        tell_recorder(CALL_BEGINS, session, name=name, agreed=_at_risk(reports, losses, answer), free=free)
    return answer


def _at_risk(reports: list[Report], losses: list[Loss], answer: Answer) -> list[tuple[str, str]]:
    """Each rule and place that the user has agreed to, if the call runs at all."""
    findings = (finding for report in reports for finding in report.findings)
    places = [(finding.rule, Place(finding.path, False).start) for finding in findings if finding.path]
    places += [(_RULE, loss.place.start) for loss in losses]
    return places + [(_RULE, stake.finding.path or os.sep) for stake in answer.stakes if stake.gap]


def finish(session: Session, call: ToolCall) -> Answer:
    task, name, answer = Task.of(session), name_of(call), Answer()
    task.note_run(name)
    watch = task.watch(name)
    if watch and watch.yes_covers:
        from tracker.gate.grants import add_for

        add_for(session, watch.yes_covers)
    if watch is None or watch.background:
        return answer
    from tracker.checkpoints.capture.comparison import result_of

    task.note_end(name)
    tell_recorder(CALL_ENDS, session, name=name)
    if call.found and len(watch.named) == 1 and not _is_saved_text(watch, call.found):
        from tracker.checkpoints.capture.hand_edits import note_found_text

        note_found_text(watch, call.found)
    result, journal = result_of(task, name, watch), task.journal(name)
    if watch.scopes or watch.trees or watch.repositories.trees:
        from tracker.checkpoints.capture.git_folders import with_own_repositories, with_repositories

        result = with_repositories(result, task, with_own_repositories(watch, journal))
    task.add_result(result._replace(is_told=True))
    if journal:
        # The program may have kept its errors from the agent.
        answer.context = "\n\n".join(journal.refused)
        answer.notices = answer.context.splitlines()
    elif watch.detaches:
        from tracker.checkpoints.capture.open_calls import keep_watching

        keep_watching(task, watch._replace(background=True), result)
    task.drop(name)
    if lost_among(result.changes):
        from tracker.checkpoints.capture.notices import loss_notices

        answer.notices += loss_notices([result], watch.root)
    return answer


def note_question(session: Session, call: ToolCall, answer: Answer) -> None:
    from guard.masking import masked
    from tracker.checkpoints.store.questions import Question

    stopping = (finding for finding in answer.findings if finding.verdict in ("ask", "block"))
    reasons = list(dict.fromkeys((finding.rule, finding.message[:MAX_TEXT]) for finding in stopping))
    task, command = Task.of(session), masked((call.command or call.name)[: 2 * MAX_TEXT])[:MAX_TEXT]
    task.add_question(name_of(call), Question(task.now(), command, answer.verdict, reasons[:_MAX_REASONS]))
    covered = sorted({stake.yes_covers for stake in answer.stakes if stake.yes_covers})
    if covered and (record := task.note(name_of(call))):
        task.keep(name_of(call), record | {"yes_covers": covered})


def cancel(session: Session, call: ToolCall) -> Answer:
    task, name = Task.of(session), name_of(call)
    tell_recorder(CALL_ENDS, session, name=name)
    # While the question was open, the recorder took this for the running call.
    if (journal := task.journal(name)) and journal.own and (watch := task.watch(name)):
        from tracker.checkpoints.capture.open_calls import result_so_far

        task.add_result(result_so_far(task, name, watch._replace(is_loose=True, command="another program")))
    task.drop(name)
    return Answer()


def _watch_for(call: ToolCall, forecast: Forecast, reports: list[Report], coverage: Coverage) -> Watch:
    watch = Watch(
        started=0,
        root=coverage.root,
        forecast=forecast,
        named=[place.pattern for place in forecast.places] if call.command is None else [],
        background=call.background,
        listed=[],
        trees={},
        files={},
        may_linger=call.may_linger,
        detaches=any(report.detaches for report in reports),
        job=call.job,
        supervisor=tuple(call.supervisor),
        command=(call.command or call.name)[:MAX_TEXT],
        keep=tuple(coverage.keep),
        skip=tuple(coverage.skip),
    )
    # A file tool changes the paths that it names, and no other.
    return watch if call.command is None and not forecast.opaque else watch._replace(scopes=scopes_for(watch))


def _is_saved_text(watch: Watch, text: str) -> bool:
    digest = sha256(text.encode(errors="replace")).hexdigest()
    return any(state.copy == digest for state in watch.files.values())


def _finding(loss: Loss, verdict: str, setting: str) -> Finding:
    doing = (
        f"{loss.place.program or 'a redirect'} {'deletes' if loss.place.action == 'delete' else 'overwrites'}"
    )
    what = (
        f"{loss.path} and {loss.number - 1} more, which are" if loss.number > 1 else f"{loss.path}, which is"
    )
    message = f"{doing} {what} not in git and could not be saved: {loss.reason}"
    return Finding(_RULE, verdict, message, path=loss.path, remedy=RULES[_RULE].remedy, setting=setting)
