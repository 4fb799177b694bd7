"""Takes a neutral event to everything that has a say in it."""

from __future__ import annotations

import os

from tracker.base import sessions
from tracker.base.events import (
    AFTER_TOOL,
    BEFORE_TOOL,
    PROMPT,
    SESSION_START,
    SETTLED,
    TOOL_REFUSED,
    Answer,
    Event,
    Session,
)
from tracker.base.storage import state_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tracker.base.events import ToolCall


def handle(session: Session, event: Event) -> Answer:
    """Only the answer to BEFORE_TOOL can have findings. It never raises for a fault of the disk."""
    sessions.beat(session.host)
    notices = []
    if event.kind in (SESSION_START, BEFORE_TOOL):
        problems = session.settings.problems
        if event.kind == SESSION_START or (problems and problems != sessions.problems_told(session)):
            sessions.remember(session, problems)
            notices = problems
    if event.kind == BEFORE_TOOL and event.call is not None:
        answer = _before_tool(session, event.call)
        return Answer(answer.findings, notices + answer.notices)
    answer = _news_of_jobs(session, event)
    answer.notices += notices
    if answer.hold:
        return answer
    # A call has been watched only if checkpoints are on, so its end need not read the settings.
    if event.kind in (AFTER_TOOL, TOOL_REFUSED) or _keeps_checkpoints(session):
        from tracker.checkpoints.following import notices_for

        answer.notices += notices_for(session, event)
    if event.kind in (SESSION_START, PROMPT, SETTLED) and _follows_roadmaps(session):
        from tracker.roadmap.following import follow

        follow(session, event, answer)
    return answer


def _news_of_jobs(session: Session, event: Event) -> Answer:
    if event.kind == SESSION_START and os.path.isdir(state_folder("jobs")):
        from tracker.jobs.store import prune

        prune()
    if event.carries_news and os.path.isdir(state_folder("jobs")):
        from tracker.jobs.folders import open_ids

        if open_ids(key := sessions.key_of(session.host, session.id)):
            from tracker.jobs.following import answer_for

            return answer_for(key, event)
    return Answer()


def _before_tool(session: Session, call: ToolCall) -> Answer:
    from tracker.gate.verdicts import reports_for, ungranted

    reports = reports_for(session, call)
    findings, saving = [finding for report in reports for finding in report.findings], Answer()
    may_write = call.opaque or not all(report.read_only for report in reports)
    if may_write and _keeps_checkpoints(session) and Answer(findings).verdict != "block":
        from tracker.checkpoints.following import before_tool

        saving = before_tool(session, call, reports)
    return Answer(ungranted(session, call, findings + saving.findings), saving.notices)


def _follows_roadmaps(session: Session) -> bool:
    return "roadmap" in session.settings.features and sessions.SAMPLE_VARIABLE not in os.environ


def _keeps_checkpoints(session: Session) -> bool:
    return "checkpoints" in session.settings.features and sessions.SAMPLE_VARIABLE not in os.environ
