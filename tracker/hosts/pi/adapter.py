"""Turns pi's events into neutral ones, and the answers back."""

from __future__ import annotations

import threading
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import TYPE_CHECKING

from guard.report import Finding
from tracker.base import events, sessions
from tracker.base.events import Answer, Event, Session, ToolCall
from tracker.base.tools import Shell
from tracker.dispatch import handle
from tracker.gate import grants, messages
from tracker.gate.approval import begin_again
from tracker.hosts.payloads import optional, required
from tracker.hosts.pi.calls import SAVE_TOOL, SPAWN_TOOL, arguments_of, call_of, is_edit, named_file
from tracker.hosts.pi.channel import Message, PiRequest, RequestCancelled
from tracker.hosts.pi.commands import CommandUse, commands_for, needs_quiet, run_command
from tracker.hosts.pi.controls import Controls, FooterState
from tracker.hosts.pi.dialog import user_agrees
from tracker.hosts.pi.hashlines import Anchors, anchors_in
from tracker.hosts.pi.own_tools import declared_tools, redirection, run_tool, shell_in
from tracker.hosts.pi.park_requests import Parking
from tracker.hosts.pi.runs import Runs
from tracker.hosts.pi.settings import session_of

if TYPE_CHECKING:
    from tracker.hosts.pi.job_watcher import JobWatcher

_TOOL_EVENTS = {
    "tool_call": events.BEFORE_TOOL,
    "tool_result": events.AFTER_TOOL,
    # The extension sends this only for a call that got no result, and that we did not block.
    "tool_execution_end": events.TOOL_REFUSED,
}
_ONLY_FOR_JOBS = ("tick", "escape", "agent_before_settle")
_UNRESOLVED = "unresolved-write"
_READ_AGAIN = "Read the file again, so that its anchors are known, then retry."


class PiAdapter:
    """This adapter answers the requests of pi's extension for one session. Each comes in its own thread."""

    def __init__(self) -> None:
        self._anchors = Anchors()
        self._runs = Runs()
        self._parking = Parking()
        # What the features have for the model, and pi has not got yet.
        self._context: list[str] = []
        self._anchors_sent_back: set[str] = set()
        self._known_notices: list[str] = []
        self._unsent_notices: list[str] = []
        self._watcher: JobWatcher | None = None
        self._choosing = threading.Lock()
        # Features meet one event at a time. Dialogs and tools, which can take long, run outside it.
        self._handling = threading.Lock()

    def answer(self, request: PiRequest) -> Message | None:
        """Returns the reply to one request of pi's extension, or None if there is nothing to say.

        While the feature `jobs` is on, the job watcher follows the request too, and may add news to the
        reply.
        """
        fields, context = request.params["event"], request.params["context"]
        session, notices = session_of(context)
        pi = Controls(request)
        watcher = self._watcher_for(session)
        if request.method == "tool_call" and (reason := redirection(session, fields, context)):
            return _blocked(reason)
        if watcher is None or request.method == "session_shutdown":
            # The feature may have been switched off while jobs ran.
            if request.method == "tick":
                pi.watch(FooterState([], 0))
            return self._answer(request, session, notices)
        try:
            with _watcher_context(request, watcher):
                reply = self._answer(request, session, notices)
            news = watcher.follow(request.method, fields, pi)
            return (reply or {}) | news if news else reply
        finally:
            watcher.show(pi)

    def _watcher_for(self, session: Session) -> JobWatcher | None:
        """Returns the session's job watcher, made at first need, or None while the feature `jobs` is off."""
        with self._choosing:
            if "jobs" not in session.settings.features:
                self._watcher = None
            elif self._watcher is None:
                from tracker.hosts.pi.job_watcher import JobWatcher

                self._watcher = JobWatcher(session)
            return self._watcher

    def _answer(self, request: PiRequest, session: Session, notices: list[str]) -> Message | None:
        """Runs one of our tools or slash commands, or handles an event, and returns the reply for pi.

        `notices` are lines about the settings, which the user gets only when they have changed.
        """
        fields, context = request.params["event"], request.params["context"]
        pi = Controls(request)
        shell = shell_in(context)
        if request.method in _ONLY_FOR_JOBS:
            return None
        if request.method == "run_tool":
            run = partial(run_tool, session, fields, context, pi)
            return self._parking.save(pi, run) if fields.get("toolName") == SAVE_TOOL else run()
        if request.method == "run_command":
            invocation = CommandUse(session, optional(fields, "text").strip(), pi, shell, self._handling)
            run_command(required(fields, "name"), invocation)
            return None
        with self._handling:
            if notices != self._known_notices:
                self._known_notices = notices
                self._unsent_notices += notices
            event = self._event(request, session, shell)
            answer = Answer() if event is None else handle(session, event)
            if answer.context:
                self._context.append(answer.context)
        return self._reply_to_event(request, session, event, answer)

    def _reply_to_event(
        self, request: PiRequest, session: Session, event: Event | None, answer: Answer
    ) -> Message | None:
        """Passes our answer to an event on to pi's user and its model, and returns the request's reply."""
        pi = Controls(request)
        if event is not None and event.kind == events.BEFORE_TOOL and event.call is not None:
            return self._before_tool(request, session, event.call, answer)
        if request.method == "session_shutdown":
            # pi has put its interface away by now, so the extension shows this.
            return {"farewell": messages.notice(answer)}
        self._tell(pi, answer)
        # Text for the model usually goes with the start of a run. A queued prompt or a result starts none.
        is_queued = request.method == "input" and event is not None and event.joins
        is_in_run = is_queued or (request.method == "tool_result" and answer.context)
        if is_in_run and (waiting := self._take_context()):
            pi.tell_model(waiting["context"])
        if request.method == "agent_settled":
            self._parking.settled(pi, request.params["event"])
        if request.method == "before_agent_start":
            return self._take_context()
        return _declarations(session) if request.method == "session_start" else None

    def _take_context(self) -> Message | None:
        """Returns, and forgets, the text that the features have had waiting for the model, or None."""
        with self._handling:
            texts = dict.fromkeys(self._context)
            self._context = []
        return {"context": "\n\n".join(texts)} if texts else None

    def _event(self, request: PiRequest, session: Session, shell: Shell) -> Event | None:
        """Returns the neutral event for one of pi's, or None if it stands for none.

        A tool's result also teaches it which files the line anchors belong to.
        """
        fields = request.params["event"]
        if request.method not in _TOOL_EVENTS:
            return self._runs.event_for(request.method, fields, request.params["context"])
        call = call_of(fields, session, self._anchors, shell)
        if request.method == "tool_result":
            self._learn_anchors(fields, call)
        return Event(_TOOL_EVENTS[request.method], call=call)

    def _before_tool(
        self, request: PiRequest, session: Session, call: ToolCall, answer: Answer
    ) -> Message | None:
        """Returns None to let a call run, or the reply that blocks it.

        If the call will not run, for whatever reason, the features are told that it was refused.
        """
        pi = Controls(request)
        may_run = False
        try:
            decision = self._decision(pi, session, request.params["event"], call, answer)
            may_run = decision is None and not request.is_cancelled
            return decision
        finally:
            if not may_run:
                with self._handling:
                    answer = handle(session, Event(events.TOOL_REFUSED, call=call))
                self._tell(pi, answer)

    def _decision(
        self, pi: Controls, session: Session, fields: Message, call: ToolCall, answer: Answer
    ) -> Message | None:
        """Acts on the guard's answer, and asks the user if need be.

        Returns None, or the reply that blocks the call.

        An edit whose file cannot be told is first sent back to the model, which can mend that by reading the
        file.
        """
        is_file_unknown = is_edit(fields) and not call.writes
        if is_file_unknown:
            answer = Answer(answer.findings + _findings_for_unknown_file(session, call), answer.notices)
        self._tell(pi, answer)
        if answer.verdict not in ("ask", "block"):
            return None
        if is_file_unknown and self._is_first_try(fields):
            return _blocked(f"Ringfence cannot tell which file this edits. {_READ_AGAIN}")
        if answer.verdict == "ask" and pi.has_ui:
            if not user_agrees(pi, session, answer):
                return _blocked(messages.refusal(answer, declined=True))
            with self._handling:
                begin_again(handle, session, call)
            return None
        if answer.verdict == "ask" and is_file_unknown:
            sessions.note_refusal(session, answer.findings)
        return _blocked(messages.refusal(answer))

    def _tell(self, pi: Controls, answer: Answer) -> None:
        """Shows the answer's warnings and notices to the user, with any notices that are still unsent.

        The notices of a request that was cancelled go out with the next one.
        """
        with self._handling:
            notices = self._unsent_notices + answer.notices
            self._unsent_notices = []
        try:
            if text := messages.notice(Answer(answer.findings, notices)):
                pi.notify(text, "warning")
        except RequestCancelled:
            with self._handling:
                self._unsent_notices += notices
            raise

    def _learn_anchors(self, fields: Message, call: ToolCall) -> None:
        """Notes which file each line anchor in a tool's result belongs to. See `hashlines`."""
        file = call.writes[0] if len(call.writes) == 1 else None
        if call.name == "read":
            file = named_file(arguments_of(fields), call.cwd)
        if call.command is None:
            self._anchors.learn(optional(fields, "text"), file, call.cwd)

    def _is_first_try(self, fields: Message) -> bool:
        """Tells whether an edit has an anchor that has not been sent back yet, and notes its anchors as sent.

        Anchors from before a restart are unknown. The model can mend that without troubling the user.
        """
        used = set(anchors_in(fields["toolName"], arguments_of(fields)))
        is_first = not used <= self._anchors_sent_back
        self._anchors_sent_back |= used
        return is_first


def _findings_for_unknown_file(session: Session, call: ToolCall) -> list[Finding]:
    """Returns the finding for an edit whose file cannot be told, unless a setting or a grant allows it."""
    verdict, setting = session.settings.policy.verdict_for(_UNRESOLVED)
    if verdict not in ("warn", "ask", "block"):
        return []
    message = f"{call.name} edits a file that cannot be told from the call"
    finding = Finding(_UNRESOLVED, verdict, message, remedy=_READ_AGAIN, setting=setting)
    return grants.not_granted(session, call, [finding], [])


def _blocked(reason: str) -> Message:
    return {"block": True, "reason": reason}


def _watcher_context(request: PiRequest, watcher: JobWatcher) -> AbstractContextManager[None]:
    """Returns the context in which to answer a request, so that the job watcher knows what is under way.

    That matters while a job is being started, and during a command that no job may disturb.
    """
    fields = request.params["event"]
    if request.method == "run_tool" and fields.get("toolName") == SPAWN_TOOL:
        return watcher.spawning(Controls(request))
    if request.method == "run_command" and needs_quiet(required(fields, "name")):
        return watcher.undisturbed()
    return nullcontext()


def _declarations(session: Session) -> Message:
    """Returns the tools and commands that pi is to register, and the optional events that it is to send."""
    commands = [
        {
            "name": command.name,
            "description": command.description,
            "key": command.key,
            "isTyped": command.is_typed,
        }
        for command in commands_for(session)
    ]
    wants_escape = "jobs" in session.settings.features
    wants_end = "roadmap" in session.settings.features
    return {
        "tools": declared_tools(session),
        "commands": commands,
        "wantsEscape": wants_escape,
        "wantsEnd": wants_end,
    }
