"""Turns pi's events into neutral ones, and the answers back."""

from __future__ import annotations

import threading

from grammar.errors import RingfenceError
from guard.report import Finding
from tracker import events, grants, sessions, wording
from tracker.events import Answer, Event, Session, ToolCall
from tracker.handling import handle
from tracker.hosts.payloads import PayloadError, optional, required
from tracker.hosts.pi.anchors import Anchors, anchors_in
from tracker.hosts.pi.calls import arguments_of, call_of, is_edit, named_file
from tracker.hosts.pi.channel import Message, Request
from tracker.hosts.pi.dialog import user_agrees
from tracker.hosts.pi.settings import session_of
from tracker.tools import tools_for

EVENTS = {
    "session_start": events.SESSION_START,
    "input": events.PROMPT,
    "tool_call": events.BEFORE_TOOL,
    "tool_result": events.AFTER_TOOL,
    "agent_settled": events.SETTLED,
}
_UNRESOLVED = "unresolved-write"
_READ_AGAIN = "Read the file again, so that its anchors are known, then retry."


class Adapter:
    def __init__(self) -> None:
        self._anchors = Anchors()
        self._sent_back: set[str] = set()
        self._told: list[str] = []
        # Features meet one event at a time. Dialogs and tools, which can take long, run outside it.
        self._handling = threading.Lock()

    def answer(self, request: Request) -> Message | None:
        fields, context = request.params["event"], request.params["context"]
        session, notices = session_of(context)
        if request.method == "run_tool":
            return _run_tool(session, fields)
        if request.method not in EVENTS:
            raise PayloadError(f"unknown request {request.method}")
        kind = EVENTS[request.method]
        event = Event(kind, prompt=optional(fields, "text") if kind == events.PROMPT else "")
        event.aborted = fields.get("aborted") is True
        with self._handling:
            if kind in (events.BEFORE_TOOL, events.AFTER_TOOL):
                event.call = call_of(fields, session, self._anchors, optional(context, "shellCommandPrefix"))
                if kind == events.AFTER_TOOL:
                    self._learn_anchors(fields, event.call)
            answer = handle(session, event)
            if notices != self._told:
                self._told = notices
                answer.notices += notices
        if kind == events.BEFORE_TOOL and event.call and is_edit(fields) and not event.call.writes:
            answer = Answer(answer.findings + _unplaced(session, event.call), answer.notices)
            if answer.verdict in ("ask", "block") and self._is_first_try(fields):
                return _blocked(f"Ringfence cannot tell which file this edits. {_READ_AGAIN}")
        if notice := wording.notice(answer):
            request.call_back("notify", text=notice)
        if kind == events.SESSION_START:
            return {"tools": _declarations(session)}
        return _decision(request, session, answer, can_ask=context.get("hasUI") is True)

    def _learn_anchors(self, fields: Message, call: ToolCall) -> None:
        file = call.writes[0] if len(call.writes) == 1 else None
        if call.name == "read":
            file = named_file(arguments_of(fields), call.cwd)
        if call.command is None:
            self._anchors.learn(optional(fields, "text"), file, call.cwd)

    def _is_first_try(self, fields: Message) -> bool:
        """Anchors from before a restart are unknown. The model can mend that without troubling the user."""
        used = set(anchors_in(fields["toolName"], arguments_of(fields)))
        is_first = not used <= self._sent_back
        self._sent_back |= used
        return is_first


def _unplaced(session: Session, call: ToolCall) -> list[Finding]:
    verdict, setting = session.settings.policy.verdict_for(_UNRESOLVED)
    if verdict not in ("warn", "ask", "block"):
        return []
    message = f"{call.name} edits a file that cannot be told from the call"
    finding = Finding(_UNRESOLVED, verdict, message, remedy=_READ_AGAIN, setting=setting)
    return grants.not_granted(session, call, [finding])


def _decision(request: Request, session: Session, answer: Answer, *, can_ask: bool) -> Message | None:
    if answer.verdict == "ask" and can_ask:
        agrees = user_agrees(request, session, answer)
        return None if agrees else _blocked(wording.refusal(answer, declined=True))
    if answer.verdict == "ask":
        sessions.note_refusal(session, answer.findings)
    return _blocked(wording.refusal(answer)) if answer.verdict in ("ask", "block") else None


def _blocked(reason: str) -> Message:
    return {"block": True, "reason": reason}


def _declarations(session: Session) -> list[Message]:
    return [
        {"name": tool.name, "description": tool.description, "parameters": dict(tool.parameters)}
        for tool in tools_for(session)
    ]


def _run_tool(session: Session, fields: Message) -> Message:
    name = required(fields, "toolName")
    tool = next((tool for tool in tools_for(session) if tool.name == name), None)
    try:
        if tool is None:
            raise RingfenceError(f"The tool {name} has been switched off.")
        text, failed = tool.run(session, arguments_of(fields)), False
    except RingfenceError as error:
        text, failed = str(error), True
    return {"content": [{"type": "text", "text": text}], "details": {}, "isError": failed}
