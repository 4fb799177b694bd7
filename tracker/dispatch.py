"""Takes each event of a session to the gate, and to the features that follow it."""

from __future__ import annotations

import os

from tracker.base import sessions
from tracker.base.events import (
    AFTER_TOOL,
    BEFORE_TOOL,
    FOLDER_ADDED,
    PROMPT,
    SESSION_END,
    SESSION_START,
    TOOL_REFUSED,
    Answer,
    Event,
    Session,
)
from tracker.base.storage import state_folder
from tracker.features import followers_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from tracker.base.events import ToolCall


def handle(session: Session, event: Event, before_saving: Callable[[], None] | None = None) -> Answer:
    """Returns Ringfence's answer to one event of an agent's session, from the guard and the features.

    Only the answer to BEFORE_TOOL can have findings. A fault of the disk is raised only if it would hide
    where a call leaves its terminal. `before_saving` is called ahead of the features, and only for a call
    that may write.
    """
    sessions.beat(session.host)
    notices = _settings_problems_to_tell(session, event)
    if event.kind == BEFORE_TOOL and event.call is not None:
        answer = _before_tool(session, event.call, before_saving)
        answer.notices[:0] = notices
        return answer
    _follow_terminal(session, event)
    if event.kind == FOLDER_ADDED:
        sessions.note_added_folder(session, event.folder)
    if event.replaces or event.kind == SESSION_END:
        sessions.note_end(session, of_others=event.replaces)
    answer = Answer(notices=notices)
    for follower in followers_of(session, event.kind):
        follower.follow(session, event, answer)
        if answer.hold:
            break
    _mask(session, answer)
    return answer


def _settings_problems_to_tell(session: Session, event: Event) -> list[str]:
    """Returns the faults in the settings that the user should hear of now, and records them as told.

    They are told when a session starts, and again before a call if they have changed.
    """
    if event.kind not in (SESSION_START, BEFORE_TOOL):
        return []
    problems = session.settings.problems
    if event.kind == SESSION_START or (problems and problems != sessions.problems_told(session)):
        sessions.remember(session, problems)
        return problems
    return []


def _mask(session: Session, answer: Answer) -> None:
    """Takes the secrets out of the answer's messages, which may quote a command or a program's complaint."""
    if not (answer.findings or answer.notices):
        return
    from tracker.secrets.remembered import remembered_secrets

    secrets = remembered_secrets(session.root)
    answer.notices = [secrets.masked(notice) for notice in answer.notices]
    for finding in answer.findings:
        finding.message = secrets.masked(finding.message)
        finding.remedy = secrets.without_values(finding.remedy)


def _follow_terminal(session: Session, event: Event) -> None:
    """Updates the record of the folder that the agent's terminal is in, after a prompt or a call.

    This matters only on hosts whose shell keeps its folder from one call to the next.
    """
    call = event.call
    terminal = call.terminal if call else None
    if not ((terminal or event.kind == PROMPT) and os.path.isdir(state_folder("terminals"))):
        return
    from tracker.gate import terminals

    try:
        if event.kind == PROMPT:
            terminals.note_prompt(session)
        elif call and event.kind == TOOL_REFUSED:
            terminals.note_refusal(session, call)
        elif call and terminal and event.kind == AFTER_TOOL:
            terminals.note_end(session, call, terminal)
    except OSError:
        pass  # The call's record stays, and covers wherever it has ended.


def _was_started_by_call(session: Session, names: set[str], started: float) -> bool:
    """Passes the question on to `tracker.checkpoints`, which is loaded only when the guard asks it."""
    from tracker.checkpoints import was_started_by_call

    return was_started_by_call(session, names, started)


def _before_tool(session: Session, call: ToolCall, before_saving: Callable[[], None] | None) -> Answer:
    """Judges a call that is about to run, and returns the answer for the host.

    If the call may write and is not blocked, each feature first prepares for it, as by saving files.
    """
    from tracker.gate.verdicts import answer_to, is_blocked, reports_for

    passage = None
    if call.terminal:
        from tracker.gate import terminals

        passage = terminals.passage_of(session, call, call.terminal)
    reports = reports_for(session, call, passage, witness=_was_started_by_call)
    findings = [finding for report in reports for finding in report.findings]
    notices, stakes = [], []
    may_write = call.opaque or any(
        report.outward or report.databases or not report.read_only for report in reports
    )
    if may_write and not is_blocked(reports):
        if before_saving:
            before_saving()
        for follower in followers_of(session, BEFORE_TOOL):
            prepared = follower.prepare(session, call, reports)
            findings += prepared.findings
            notices += prepared.notices
            stakes += prepared.stakes
    answer = answer_to(session, call, findings, stakes)
    answer.notices = notices
    _mask(session, answer)
    if call.terminal and passage:
        terminals.note_start(session, call, call.terminal, passage, asks=answer.verdict == "ask")
    if answer.verdict == "ask":
        sessions.note_refusal(session, answer.findings)
    if answer.verdict in ("ask", "block"):
        for follower in followers_of(session, BEFORE_TOOL):
            follower.note_question(session, call, answer)
    return answer
