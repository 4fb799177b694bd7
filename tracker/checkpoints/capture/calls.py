"""The two ends of a call that may change something."""

from __future__ import annotations

import time
from contextlib import nullcontext

from guard.display import printable
from tracker.base import events
from tracker.base.events import Answer, CallEnd, Session, ToolCall
from tracker.base.lock_files import Busy
from tracker.base.recorder_link import CALL_BEGINS, CALL_ENDS, is_recorded, tell_recorder
from tracker.base.storage import key_of
from tracker.checkpoints.capture.conclusions import conclude_so_far, refusal_note
from tracker.checkpoints.capture.task_files import MAX_TEXT, job_name, name_of, storable
from tracker.checkpoints.capture.tasks import OpenCall, Task, open_calls
from tracker.checkpoints.capture.timeline import HOOK_LOCK_SECONDS, Timeline, timeline_of
from tracker.checkpoints.capture.watches import Fate
from tracker.checkpoints.scans.survey import survey_lock
from tracker.checkpoints.scans.surveyor import Surveyor
from tracker.checkpoints.store.changes import lost_among
from tracker.checkpoints.store.copies import in_use
from tracker.checkpoints.store.project import Project
from tracker.checkpoints.store.results import RETURNED, Result

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard import Report
    from tracker.checkpoints.capture.announcements import Announcement

_MAX_REASONS = 20
# Between a command's end and its hook's start, a busy machine may lose this much time.
_HOOK_DELAY_NS = 3 * 10**9


def begin(session: Session, call: ToolCall, reports: list[Report]) -> Answer:
    from tracker.checkpoints.capture.announcements import Announcement

    project = Project.for_root(session.root)
    announcement = Announcement(session, call, reports, project)
    if announcement.is_trivial and not is_recorded():
        return Answer()
    surveyor, fault = None, ""
    try:
        with in_use() if announcement.databases else nullcontext():
            announcement.save_databases(project)
            with timeline_of(project) as timeline:
                surveyor, notices = _open(timeline, session, name_of(call), announcement)
    except (OSError, Busy) as error:
        fault = getattr(error, "strerror", None) or str(error)
        notices = [f"No checkpoint could be kept for this call: {fault}."]
    answer = announcement.answer(surveyor, fault)
    answer.notices += map(printable, notices)
    if is_recorded():
        is_blocking = session.settings.policy.verdict_for("external-write")[0] == "block"
        free = session.free_folders() if is_blocking else []
        tell_recorder(CALL_BEGINS, session, name=name_of(call), agreed=announcement.agreed, free=free)
    return answer


def _open(
    timeline: Timeline, session: Session, name: str, announcement: Announcement
) -> tuple[Surveyor | None, list[str]]:
    """Saves what the call may change, and then notes that it is open."""
    watch, surveyor, notices = announcement.watch, None, []
    namesake = _call_named(timeline, session, name)
    if namesake:
        # A host with no ids for its calls has announced the same command again.
        timeline.update(namesake.changed(fate=namesake.watch.fate._replace(ended=time.time_ns())))
    if watch.scopes or watch.forecast.places:
        surveyor = timeline.survey_before(watch)
        # A copy may have led to further places, through links.
        places = list(dict.fromkeys([*watch.forecast.places, *surveyor.listings]))
        watch = watch._replace(
            forecast=watch.forecast._replace(places=places), repositories=surveyor.repositories
        )
        if surveyor.has_scanned:
            from tracker.checkpoints.capture.notices import note_gaps

            notices = note_gaps(surveyor)
        timeline.record(surveyor, beginning=watch)
    if surveyor and surveyor.has_scanned:
        timeline.close_ended()
    elif namesake:
        timeline.close(timeline.calls[namesake.key])
    task = Task.of(session)
    call = OpenCall(task, name, watch._replace(started=max(task.now(), surveyor.now.time if surveyor else 0)))
    call.keep()
    if announcement.databases:
        announcement.databases.follow(call)
    # After a yes, a call is announced again.
    task.drop(refusal_note(name))
    if surveyor and surveyor.has_scanned:
        from tracker.checkpoints.capture.notices import hand_over_backlog

        notices += hand_over_backlog(surveyor, task.project)
    return surveyor, notices


def finish(session: Session, call: ToolCall) -> Answer:
    """The call has returned. It may have left a program running."""
    ended, answer = time.time_ns(), Answer()
    found = _find(session, name_of(call))
    if found is None:
        return answer
    _note_yes(session, found)
    watch = found.watch
    goes_on = watch.background or watch.detaches or call.background
    began = ended - int(call.seconds * 1e9) - _HOOK_DELAY_NS if call.seconds is not None else 0
    if goes_on:
        fate = Fate(RETURNED, began=began, exit_status=None if watch.background else call.exit_status)
    else:
        fate = Fate(events.ENDED, ended, began=began, exit_status=call.exit_status)
        tell_recorder(CALL_ENDS, session, name=found.name)
    # If no scan can be made now, the next one will be the first after the end.
    unscanned = found.changed(fate=fate._replace(is_late=not goes_on))
    try:
        with timeline_of(found.task.project) as timeline:
            if found.key not in timeline.calls:
                return answer
            timeline.update(timeline.calls[found.key].changed(fate=unscanned.watch.fate))
            if watch.background:
                return answer
            answer = _scan_at_return(timeline, found.key, fate, call.found)
    except Busy:
        unscanned.keep()
        raise
    # The scan comes first, so that a file which the user saves during a dump is not taken for the call's.
    _save_databases(found, call, is_exact=began <= watch.started, began=began)
    return answer


def _save_databases(ended: OpenCall, call: ToolCall | None, *, is_exact: bool, began: int = 0) -> None:
    if ended.task.follows_databases:
        from tracker.checkpoints.capture.database_calls import save_again
        from tracker.checkpoints.capture.database_timeline import ReportedEnd

        save_again([ended.task], ReportedEnd(ended.key, is_exact, began), call)


def _scan_at_return(timeline: Timeline, key: str, fate: Fate, found_text: str) -> Answer:
    """Closes the call, or moves it to the background. `found_text` is what a file tool found in its file."""
    call = timeline.calls[key] = timeline.calls[key].changed(fate=fate)
    journal, answer = call.journal(), Answer()
    if found_text and len(call.watch.named) == 1:
        from tracker.checkpoints.capture.hand_edits import note_found_text

        note_found_text(timeline, call.watch, found_text)
    timeline.scan_after(call.watch)
    if fate.is_over:
        timeline.close(timeline.calls[key])
    else:
        _move_to_background(timeline, timeline.calls[key])
    if journal:
        # The program may have kept its errors from the agent.
        answer.context = "\n\n".join(journal.refused)
        answer.notices = answer.context.splitlines()
    if lost_among(timeline.changes):
        answer.notices += _loss_notices(call, timeline)
    return answer


def _move_to_background(timeline: Timeline, call: OpenCall) -> None:
    """What it has done to repositories so far is its own. The user may go on to use git."""
    if call.journal() is None:
        waited_for = call.changed(fate=call.watch.fate._replace(how=events.ENDED))
        call = call.changed(
            repositories=conclude_so_far(waited_for, with_repositories=True).watch.repositories
        )
    timeline.update(call.changed(background=True))


def _loss_notices(call: OpenCall, timeline: Timeline) -> list[str]:
    from tracker.checkpoints.capture.notices import loss_notices
    from tracker.checkpoints.capture.steps import steps_of

    steps = steps_of(call.task, timeline.calls).steps
    return loss_notices([step for step in steps if step.call == call.key], call.watch.root)


def _note_yes(session: Session, call: OpenCall) -> None:
    """If the guard had asked about a call that has run, the answer was yes."""
    if question := call.task.note(f"asked-{call.name}"):
        call.task.keep(f"asked-{call.name}", question | {"ran": True, "call": call.key})
    if call.watch.yes_covers:
        from tracker.gate.grants import add_for

        add_for(session, call.watch.yes_covers)


def cancel(session: Session, call: ToolCall) -> Answer:
    """A call that never ran owns nothing, so no scan is needed for it."""
    if found := _find(session, name_of(call)):
        with timeline_of(found.task.project) as timeline:
            if found.key in timeline.calls:
                timeline.close(found.changed(fate=Fate(events.REFUSED)))
    return Answer()


def note_ends(host: str, session_id: str, ends: list[CallEnd]) -> None:
    """Takes note of ends that no hook has reported. The next scan closes those calls."""
    by_id = {end.call_id: end for end in ends}
    for found in open_calls(session_id):
        if found.host == host and (end := by_id.get(found.id)):
            with timeline_of(found.task.project) as timeline:
                call = timeline.calls.get(found.key)
                if call is None or call.watch.fate.is_over:
                    continue
                call = call.changed(fate=Fate(end.how, end.time, is_late=True, exit_status=end.exit_status))
                if end.how == events.ENDED and call.watch.detaches:
                    # The program that it has left running goes on.
                    timeline.update(call.changed(fate=Fate(RETURNED), background=True))
                elif end.how == events.REFUSED:
                    timeline.close(call)
                else:
                    timeline.update(call)


def finish_job(session: Session, job_id: str, *, was_stopped: bool) -> None:
    """A job counts as waited for only if it ends by itself within its turn. A server does not."""
    found = _find(session, job_name(job_id))
    if found is None:
        return
    _note_yes(session, found)
    tell_recorder(CALL_ENDS, session, name=found.name)
    with timeline_of(found.task.project, 600) as timeline:
        if found.key not in timeline.calls:
            return
        call, was_awaited = timeline.calls[found.key], not (was_stopped or found.task.is_over)
        if call.watch.detaches and not was_stopped:
            # What the job has left running is followed as any other background call.
            timeline.update(call.changed(job="", supervisor=()))
            return
        how = events.INTERRUPTED if was_stopped else events.ENDED
        timeline.update(call.changed(fate=Fate(how, time.time_ns(), was_awaited=was_awaited)))
        timeline.scan_after(call.watch)
        timeline.close(timeline.calls[call.key])
    _save_databases(call, None, is_exact=was_awaited)


def note_question(session: Session, call: ToolCall, answer: Answer) -> None:
    """Keeps what the guard has asked about or refused. A call that it has blocked was never opened."""
    from tracker.checkpoints.store.questions import Question

    stopping = (finding for finding in answer.findings if finding.verdict in ("ask", "block"))
    reasons = list(dict.fromkeys((finding.rule, finding.message[:MAX_TEXT]) for finding in stopping))
    command = storable(call.title(), session.root)
    with survey_lock(Project.for_root(session.root), HOOK_LOCK_SECONDS):
        task, name = Task.of(session), name_of(call)
        now, opened = task.now(), task.call(name)
        key = opened.key if opened else f"{name}-{now}"
        question = Question(now, command, answer.verdict, reasons[:_MAX_REASONS], call=key)
        task.keep(f"asked-{name}", question._asdict())
        if opened is None and answer.verdict == "block":
            refusal = Result(now, now + 1, {}, command, call=key, outcome=events.REFUSED)
            task.keep(refusal_note(name), refusal.to_record())
        covered = sorted({stake.yes_covers for stake in answer.stakes if stake.yes_covers})
        if opened and covered:
            opened.changed(yes_covers=tuple(covered)).keep()


def _find(session: Session, name: str) -> OpenCall | None:
    """A call belongs to the task that began it, which may be over by now."""
    return next(filter(None, (task.call(name) for task in reversed(Task.all_of(session)))), None)


def _call_named(timeline: Timeline, session: Session, name: str) -> OpenCall | None:
    own = key_of(session.host, session.id)
    calls = (call for call in timeline.own_calls if key_of(call.host, call.session) == own)
    return next((call for call in calls if call.name == name), None)
