"""Opens and closes a call that may change something: it saves files before, and scans after."""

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
from tracker.checkpoints.capture.watches import CallFate
from tracker.checkpoints.scans.survey import survey_lock
from tracker.checkpoints.scans.surveyor import Surveyor
from tracker.checkpoints.store.changes import lost_among
from tracker.checkpoints.store.copies import in_use
from tracker.checkpoints.store.project import Project
from tracker.checkpoints.store.questions import Question
from tracker.checkpoints.store.results import RETURNED, Result

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard import Report
    from tracker.checkpoints.capture.announcements import Announcement

_MAX_REASONS = 20
# A job's supervisor is no hook, so it can wait this long for the timeline's lock.
_JOB_LOCK_SECONDS = 600
# Between a command's end and its hook's start, a busy machine may lose this much time.
_HOOK_DELAY_NS = 3 * 10**9


def begin(session: Session, call: ToolCall, reports: list[Report]) -> Answer:
    """Saves what a call that is about to run may change, and records the call as open.

    The answer has a finding for what the call would destroy that could not be saved, and notices for the
    user. If the store cannot be written, a notice says so. Under `ringfence run`, the recorder is told of the
    call.
    """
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
        # Where writes outside the project are blocked, the recorder has to know which folders are exempt.
        is_blocking = session.settings.policy.verdict_for("external-write")[0] == "block"
        free = session.free_folders() if is_blocking else []
        tell_recorder(CALL_BEGINS, session, name=name_of(call), agreed=announcement.agreed, free=free)
    return answer


def _open(
    timeline: Timeline, session: Session, name: str, announcement: Announcement
) -> tuple[Surveyor | None, list[str]]:
    """Saves what the call may change, and then notes that it is open, under `name` in the session's task.

    Returns the surveyor that did the saving, or None if there was nothing to look at, and notices for the
    user.
    """
    watch = announcement.watch
    surveyor = None
    notices = []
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
    surveyed_at = surveyor.now.time if surveyor else 0
    call = OpenCall(task, name, watch._replace(started=max(task.now(), surveyed_at)))
    call.keep()
    if announcement.databases:
        announcement.databases.follow(call)
    # After the user's yes, a call is announced again, so its earlier refusal no longer holds.
    task.drop(refusal_note(name))
    if surveyor and surveyor.has_scanned:
        from tracker.checkpoints.capture.notices import hand_over_backlog

        notices += hand_over_backlog(surveyor, task.project)
    return surveyor, notices


def finish(session: Session, call: ToolCall) -> Answer:
    """Records that a call has returned, scans for what it changed, and returns the notices about that.

    The call is closed, unless it may have left a program running. Then it stays open in the background.
    """
    ended = time.time_ns()
    opened = _find_open_call(session, name_of(call))
    if opened is None:
        return Answer()
    _note_yes(session, opened)
    watch = opened.watch
    goes_on = watch.background or watch.detaches or call.background
    # This is the earliest time at which it can have started to run, if the host says how long it ran.
    began = ended - int(call.seconds * 1e9) - _HOOK_DELAY_NS if call.seconds is not None else 0
    if goes_on:
        fate = CallFate(RETURNED, began=began, exit_status=None if watch.background else call.exit_status)
    else:
        fate = CallFate(events.ENDED, ended, began=began, exit_status=call.exit_status)
        tell_recorder(CALL_ENDS, session, name=opened.name)
    # If no scan can be made now, the next one will be the first after the end.
    fate_without_scan = fate._replace(is_late=not goes_on)
    try:
        with timeline_of(opened.task.project) as timeline:
            if opened.key not in timeline.calls:
                return Answer()
            timeline.update(timeline.calls[opened.key].changed(fate=fate_without_scan))
            if watch.background:
                return Answer()
            answer = _scan_at_return(timeline, opened.key, fate, call.found)
    except Busy:
        opened.changed(fate=fate_without_scan).keep()
        raise
    # The scan comes first, so that a file which the user saves during a dump is not taken for the call's.
    _save_databases(opened, call, is_exact=began <= watch.started, began=began)
    return answer


def _save_databases(ended: OpenCall, call: ToolCall | None, *, is_exact: bool, began: int = 0) -> None:
    """Saves the databases that the call's task follows again, now that the call has returned.

    `is_exact` says that the call was running for all the time since it was announced. `began` is the earliest
    time at which it can have started, or 0.
    """
    if ended.task.follows_databases:
        from tracker.checkpoints.capture.database_calls import save_again
        from tracker.checkpoints.capture.database_timeline import ReportedEnd

        save_again([ended.task], ReportedEnd(ended.key, is_exact, began), call)


def _scan_at_return(timeline: Timeline, key: str, fate: CallFate, found_text: str) -> Answer:
    """Scans after the call with that key has returned, and then closes it or moves it to the background.

    `found_text` is what a file tool found in its file before it wrote. The answer tells of writes that the
    recorder refused, and of files that were lost.
    """
    call = timeline.calls[key] = timeline.calls[key].changed(fate=fate)
    journal = call.journal()
    answer = Answer()
    if found_text and len(call.watch.named) == 1:
        from tracker.checkpoints.capture.hand_edits import note_found_text

        note_found_text(timeline, call.watch, found_text)
    timeline.scan_after(call.watch)
    if fate.is_over:
        timeline.close(timeline.calls[key])
    else:
        _move_to_background(timeline, timeline.calls[key])
    if journal:
        # The program may have hidden its errors, so the agent is told what the recorder refused.
        answer.context = "\n\n".join(journal.refused)
        answer.notices = answer.context.splitlines()
    if lost_among(timeline.changes):
        answer.notices += _loss_notices(call, timeline)
    return answer


def _move_to_background(timeline: Timeline, call: OpenCall) -> None:
    """Marks a call that has returned and left a program running as a background call.

    Unless the recorder follows it, what it has done to repositories so far is stored as its own work now,
    since the user may go on to use git.
    """
    if call.journal() is None:
        waited_for = call.changed(fate=call.watch.fate._replace(how=events.ENDED))
        call = call.changed(
            repositories=conclude_so_far(waited_for, with_repositories=True).watch.repositories
        )
    timeline.update(call.changed(background=True))


def _loss_notices(call: OpenCall, timeline: Timeline) -> list[str]:
    """Returns a notice about the files that this call destroyed and of which there is no copy, if any."""
    from tracker.checkpoints.capture.notices import loss_notices
    from tracker.checkpoints.capture.steps import steps_of

    steps = steps_of(call.task, timeline.calls).steps
    return loss_notices([step for step in steps if step.call == call.key], call.watch.root)


def _note_yes(session: Session, call: OpenCall) -> None:
    """Records that the user said yes to the guard's question about this call, if there was one.

    That follows from the call having run. The grants that come with the yes are added to the session.
    """
    if question := call.task.note(f"asked-{call.name}"):
        call.task.keep(f"asked-{call.name}", question | {"ran": True, "call": call.key})
    if call.watch.yes_covers:
        from tracker.gate.grants import add_for

        add_for(session, call.watch.yes_covers)


def cancel(session: Session, call: ToolCall) -> Answer:
    """Closes a call as refused. It never ran and so changed nothing, which is why no scan is needed."""
    if found := _find_open_call(session, name_of(call)):
        with timeline_of(found.task.project) as timeline:
            if found.key in timeline.calls:
                timeline.close(found.changed(fate=CallFate(events.REFUSED)))
    return Answer()


def note_ends(host: str, session_id: str, ends: list[CallEnd]) -> None:
    """Records the ends of a session's calls that no hook has reported, such as those read from a transcript.

    A refused call is closed at once. The next scan closes the others that are over.
    """
    by_id = {end.call_id: end for end in ends}
    for found in open_calls(session_id):
        if found.host == host and (end := by_id.get(found.id)):
            with timeline_of(found.task.project) as timeline:
                call = timeline.calls.get(found.key)
                if call is None or call.watch.fate.is_over:
                    continue
                call = call.changed(
                    fate=CallFate(end.how, end.time, is_late=True, exit_status=end.exit_status)
                )
                if end.how == events.ENDED and call.watch.detaches:
                    # The program that it has left running goes on.
                    timeline.update(call.changed(fate=CallFate(RETURNED), background=True))
                elif end.how == events.REFUSED:
                    timeline.close(call)
                else:
                    timeline.update(call)


def finish_job(session: Session, job_id: str, *, was_stopped: bool) -> None:
    """Records the end of a background job, scans for what it changed, and closes its call.

    The job counts as waited for only if it ends by itself within its turn, which a server does not. If it may
    have left a program running, its call stays open.
    """
    found = _find_open_call(session, job_name(job_id))
    if found is None:
        return
    _note_yes(session, found)
    tell_recorder(CALL_ENDS, session, name=found.name)
    with timeline_of(found.task.project, _JOB_LOCK_SECONDS) as timeline:
        if found.key not in timeline.calls:
            return
        call = timeline.calls[found.key]
        was_awaited = not (was_stopped or found.task.is_over)
        if call.watch.detaches and not was_stopped:
            # What the job has left running is followed as any other background call.
            timeline.update(call.changed(job="", supervisor=()))
            return
        how = events.INTERRUPTED if was_stopped else events.ENDED
        timeline.update(call.changed(fate=CallFate(how, time.time_ns(), was_awaited=was_awaited)))
        timeline.scan_after(call.watch)
        timeline.close(timeline.calls[call.key])
    _save_databases(call, None, is_exact=was_awaited)


def note_question(session: Session, call: ToolCall, answer: Answer) -> None:
    """Stores in the session's task what the guard has asked about or refused, with the reasons.

    A call that it has blocked was never opened, so it gets a refused step here. An open call is given the
    grants that a yes would leave.
    """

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


def _find_open_call(session: Session, name: str) -> OpenCall | None:
    """Returns the session's open call of that name, or None.

    All its tasks are searched, newest first: a call belongs to the task that began it, which may be over.
    """
    for task in reversed(Task.all_of(session)):
        if call := task.call(name):
            return call
    return None


def _call_named(timeline: Timeline, session: Session, name: str) -> OpenCall | None:
    """Returns the session's call of that name among those open in the timeline's project, or None."""
    session_key = key_of(session.host, session.id)
    calls = (call for call in timeline.own_calls if key_of(call.host, call.session) == session_key)
    return next((call for call in calls if call.name == name), None)
