"""`ringfence-hook HOST`: reads one event, and answers it in that host's dialect.

A host runs the tool if its hook crashes or is slow. So every path here ends in an answer, in time, with
status 0.
"""

from __future__ import annotations

import _thread
import json
import os
import sys
import time

from tracker.base import events
from tracker.base.events import Answer, Event
from tracker.hosts.payloads import SERVED_FEATURES, PayloadError, optional

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

    from tracker.base.events import Session
    from tracker.hosts.payloads import Payload

HOSTS = ("claude", "codex", "gemini")
# For the event to arrive. Saving files then takes longer, and the user's commit hooks longer still. Each
# limit is below the timeout that the installer gives the host.
DEADLINE_SECONDS = 5
_TOOL_SECONDS = 25
_TASK_SECONDS = 110
_MAX_BYTES = 64 * 1024 * 1024
# What an adapter reads of an event to make its session.
_SESSION_KEYS = ("session_id", "transcript_path", "scratchpad_dir")


def main() -> NoReturn:
    if len(sys.argv) != 2 or sys.argv[1] not in HOSTS:
        wants_help = sys.argv[1:] in (["-h"], ["--help"])
        usage = f"Usage: ringfence-hook {'|'.join(HOSTS)}\nAnswers one event of that host."
        print(usage, file=sys.stdout if wants_help else sys.stderr)
        sys.exit(0 if wants_help else 2)
    exchange = _Exchange(__import__(f"tracker.hosts.{sys.argv[1]}", fromlist=["EVENTS"]))
    _thread.start_new_thread(exchange.give_up_later, ())
    try:
        exchange.answer()
    except PayloadError as error:
        exchange.fail(str(error))
    except BaseException as error:
        exchange.fail(f"{type(error).__name__}: {error}")


class _Exchange:
    __slots__ = ("host", "received", "payload", "_left_by_server", "_seconds", "_speaking")

    def __init__(self, host: Any) -> None:
        self.host = host
        self.received = bytearray()
        self.payload: Payload = {}
        self._left_by_server: list[str] = []
        self._seconds = DEADLINE_SECONDS
        self._speaking = _thread.allocate_lock()

    def answer(self) -> NoReturn:
        from tracker.dispatch import handle

        host, payload = self.host, self._read()
        self.payload = payload
        name = optional(payload, "hook_event_name")
        kind = host.EVENTS.get(name[:1].upper() + name[1:])
        if not name:
            raise PayloadError("the event has no hook_event_name")
        if kind is None and name in ("PreToolUse", "BeforeTool"):
            raise PayloadError(f"the event is another host's, so this is the wrong hook for it: {name}")
        prompt = host.task_in(optional(payload, "prompt"))
        if kind is None or (
            kind == events.PROMPT and (prompt is None or prompt.startswith(events.NEWS_HEADING))
        ):
            self._say({})
        session = host.session_of(payload)
        event = Event(kind, prompt=prompt or "", aborted=name == "Interrupt")
        # A host may compact its conversation in the middle of a task, and says that a session starts.
        event.joins = optional(payload, "source") == "compact"
        if kind in (events.BEFORE_TOOL, events.AFTER_TOOL):
            event.call = host.call_of(payload, session)
            event.call.stamp = optional(payload, "timestamp")
        # What a subagent is told, the agent that started the job never hears.
        event.carries_news = not optional(payload, "agent_id")
        self._seconds = _TOOL_SECONDS if event.call else _TASK_SECONDS
        if event.call is None:
            self._meet_server(session)
        answer = handle(session, event)
        cannot_ask = answer.verdict == "ask" and not host.can_ask(payload)
        if cannot_ask:
            from tracker.base.sessions import note_refusal

            note_refusal(session, answer.findings)
        if cannot_ask or answer.verdict == "block":
            handle(session, Event(events.TOOL_REFUSED, call=event.call))
        self._say(self._encoded(answer))

    def give_up_later(self) -> None:
        waited = 0
        while waited < self._seconds:
            time.sleep(pause := self._seconds - waited)
            waited += pause
        self.fail(f"it had no answer after {waited} seconds")

    def fail(self, cause: str) -> NoReturn:
        """Stops a tool, and stays out of the way of any other event."""
        import re

        named = re.search(rb'"hook_event_name"\s*:\s*"(\w+)"', bytes(self.received))
        name = optional(self.payload, "hook_event_name") or (named[1].decode() if named else "")
        if name.lower() not in ("", "pretooluse", "beforetool"):
            self._say({})
        shown = ascii(cause[:300])[1:-1]
        reason = (
            f"Ringfence could not check this call: {shown}. Tell the user, who can run `ringfence doctor`."
        )
        is_ours = self.host.EVENTS.get(name) == events.BEFORE_TOOL
        try:
            may_ask = is_ours and bool(self.payload) and self.host.can_ask(self.payload)
        except Exception:
            may_ask = False
        if name and not is_ours and name[0].isupper():
            # The one form of denial that every host understands.
            self._say({"decision": "block", "reason": reason})
        self._say(self.host.ask(reason) if may_ask else self.host.deny(reason))

    def _meet_server(self, session: Session) -> None:
        """No host tells its MCP server reliably which session it is in, but both know the host's process."""
        if not set(SERVED_FEATURES).isdisjoint(session.settings.features):
            from tracker.base import processes, sessions

            event = {key: optional(self.payload, key) for key in _SESSION_KEYS} | {"cwd": session.root}
            sessions.note_current(session, processes.own_host(), event)
            self._left_by_server = sessions.take_notices(session)

    def _read(self) -> Payload:
        """Some hosts leave the pipe open, so this ends with the object and not with the input."""
        while len(self.received) <= _MAX_BYTES:
            chunk = os.read(0, 1 << 20)
            self.received += chunk
            if chunk and not chunk.rstrip().endswith(b"}") and b"{" in self.received[:64]:
                continue
            text = self.received.decode("utf-8-sig", "surrogateescape").lstrip()
            if text[:1] not in ("", "{"):
                raise PayloadError("the event is not a JSON object")
            try:
                payload: Payload = json.JSONDecoder().raw_decode(text)[0]
            except ValueError as error:
                if not chunk:
                    raise PayloadError(f"the event is not valid JSON: {error}") from None
            else:
                return payload
        raise PayloadError("the event is larger than 64 MiB")

    def _encoded(self, answer: Answer) -> Payload:
        encoded: Payload = {"decision": "block", "reason": answer.hold} if answer.hold else {}
        if answer.context:
            name = self.payload["hook_event_name"]
            encoded["hookSpecificOutput"] = {"hookEventName": name, "additionalContext": answer.context}
        if not (answer.findings or answer.notices or self._left_by_server):
            return encoded
        from tracker.gate import messages

        if answer.verdict == "ask" and self.host.can_ask(self.payload):
            encoded = self.host.ask(messages.question(answer))
        elif answer.verdict in ("ask", "block"):
            encoded = self.host.deny(messages.refusal(answer))
        parts = encoded.get("systemMessage"), *self._left_by_server, messages.notice(answer)
        message = "\n".join(filter(None, parts))
        return encoded | {"systemMessage": message} if message else encoded

    def _say(self, answer: Payload) -> NoReturn:
        # Never released: whichever of the two threads comes first has the only word.
        self._speaking.acquire()
        try:
            if answer:
                sys.stdout.write(json.dumps(answer) + "\n")
                sys.stdout.flush()
        finally:
            # Nothing is left to tidy, and tidying would add to every command's wait.
            os._exit(0)
