"""Where a session's events reach checkpoints. Each imports only what it turns out to need."""

from __future__ import annotations

import os

from grammar.errors import RingfenceError
from guard.display import printable
from tracker.base import events
from tracker.base.events import Answer
from tracker.checkpoints import turns

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard import Report
    from tracker.base.events import Event, Session, ToolCall


def before_tool(session: Session, call: ToolCall, reports: list[Report]) -> Answer:
    """For a call that is not proven to be read-only."""
    if not os.path.isdir(session.root):
        return Answer()
    from tracker.checkpoints.calls import begin

    return begin(session, call, reports)


def notices_for(session: Session, event: Event) -> list[str]:
    """Follows any other event."""
    try:
        return [printable(notice) for notice in _follow(session, event)]
    except (OSError, RingfenceError) as error:
        cause = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
        return [
            printable(f"The checkpoint could not be recorded: {cause}. It is tried again at the next prompt.")
        ]


def _follow(session: Session, event: Event) -> list[str]:
    if event.call is not None:
        if turns.is_watched(session, event.call):
            from tracker.checkpoints import calls

            (calls.finish if event.kind == events.AFTER_TOOL else calls.cancel)(session, event.call)
        return []
    if event.kind == events.SESSION_START:
        from tracker.checkpoints.starting import catch_up

        return [] if event.joins else catch_up(session)
    try:
        if event.joins or not turns.has_task(session):
            return []
        from tracker.checkpoints.closing import close_own

        return close_own(session, event)
    finally:
        if event.kind == events.PROMPT:
            turns.keep_prompt(session, event)
