"""Does the work of checkpoints at each event of a session. Each event imports only what it needs."""

from __future__ import annotations

import os

from grammar.errors import RingfenceError
from guard.display import printable
from guard.traits import NEEDS_CLEAN_TREE
from tracker.base import events
from tracker.base.events import Answer
from tracker.base.recorder_link import TASK_BEGINS, TASK_ENDS, tell_recorder
from tracker.base.storage import state_folder
from tracker.checkpoints.capture import task_files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard import Report
    from tracker.base.events import Event, Session, ToolCall


def prepare(session: Session, call: ToolCall, reports: list[Report]) -> Answer:
    """Saves what a call may change before it runs, and returns the findings and notices about that.

    It is for a call that is not proven to be read-only. If the call needs a clean work tree, as a rebase
    does, Ringfence's own uncommitted notes are taken out of the way first.
    """
    if not os.path.isdir(session.root):
        return Answer()

    from tracker.checkpoints.capture.calls import begin

    if any(NEEDS_CLEAN_TREE in report.traits for report in reports):
        from tracker.checkpoints.commits.notes import take_out_own_edits

        take_out_own_edits(session.root, call.command or "")
    return begin(session, call, reports)


def note_question(session: Session, call: ToolCall, answer: Answer) -> None:
    """Records that the guard has asked about a call or refused it. A failure to record that is ignored."""
    from tracker.checkpoints.capture import calls

    try:
        calls.note_question(session, call, answer)
    except (OSError, RingfenceError):
        pass  # The answer matters more than the record of it.


def follow(session: Session, event: Event, answer: Answer) -> None:
    """Updates the checkpoints for any event but a call's announcement, and adds what there is to tell to
    `answer`.

    At a prompt, the agent is told of what the user has taken back meanwhile. A failure becomes a notice.
    """
    try:
        if event.kind == events.PROMPT and os.path.isdir(state_folder("checkpoints", "restores")):
            from tracker.checkpoints.store.restore_news import take_news

            news = take_news(session, is_new=not task_files.has_prompt(session))
            answer.context = "\n\n".join(filter(None, (answer.context, news)))
        notices = _follow(session, event, answer)
    except (OSError, RingfenceError) as error:
        cause = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
        notices = [f"The checkpoint could not be recorded: {cause}. It is tried again at the next prompt."]
    answer.notices += map(printable, notices)


def _follow(session: Session, event: Event, answer: Answer) -> list[str]:
    """Closes the call or the task that the event ends, stores a new prompt, and returns notices for the user.

    At the start of a session, it closes the tasks that were left open. An event that `joins` the running turn
    ends nothing. What the agent is to be told is added to `answer`.
    """
    if event.call is not None:
        if task_files.is_watched(session, event.call):
            from tracker.checkpoints.capture import calls
            from tracker.checkpoints.upkeep.schedule import tend

            if event.kind == events.AFTER_TOOL:
                told = calls.finish(session, event.call)
            else:
                told = calls.cancel(session, event.call)
            answer.context = "\n\n".join(filter(None, (answer.context, told.context)))
            return told.notices + tend()
        return []
    if not event.joins:
        tell_recorder(TASK_ENDS, session)
    if event.kind == events.SESSION_START:
        return [] if event.joins else _catch_up(session)
    try:
        if event.joins or not task_files.task_keys_of(session):
            return []
        from tracker.checkpoints.task_ends import close_own

        return close_own(session, event)
    finally:
        if event.kind == events.PROMPT:
            task_files.keep_prompt(session, event)
            tell_recorder(TASK_BEGINS, session)


def _catch_up(session: Session) -> list[str]:
    """Closes the tasks that were left open, starts the store's upkeep if due, and returns the notices."""
    from tracker.checkpoints.upkeep.schedule import tend

    notices = []
    if task_files.task_keys():
        from tracker.checkpoints.task_ends import close_abandoned

        notices = close_abandoned(session)
    return notices + tend()
