"""Takes a neutral event to everything that has a say in it."""

from __future__ import annotations

from tracker import sessions
from tracker.events import BEFORE_TOOL, SESSION_START, Answer, Event, Session


def handle(session: Session, event: Event) -> Answer:
    """Only the answer to BEFORE_TOOL can be more than notices. It never raises for a fault of the disk."""
    sessions.beat(session.host)
    notices = []
    if event.kind in (SESSION_START, BEFORE_TOOL):
        problems = session.settings.problems
        if event.kind == SESSION_START or (problems and problems != sessions.problems_told(session)):
            sessions.remember(session, problems)
            notices = problems
    if event.kind == BEFORE_TOOL and event.call is not None:
        from tracker.guarding import findings_for

        return Answer(findings_for(session, event.call), notices)
    return Answer(notices=notices)
