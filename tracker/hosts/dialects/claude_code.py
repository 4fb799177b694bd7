"""Reads and writes Claude Code's hook format, which other hosts have copied with small changes."""

from __future__ import annotations

from tracker.base import events
from tracker.base.events import Event
from tracker.hosts.payloads import DEFAULT_CALL_SECONDS, PayloadError, optional

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from tracker.base.events import Answer, CallEnd, Session, ToolCall
    from tracker.hosts.payloads import Payload
    from tracker.hosts.protocols import AwaitedCall

# Hosts have these names for the event before a tool. A hook that gets another host's must not let it pass.
_BEFORE_TOOL_NAMES = ("PreToolUse", "BeforeTool")
FAILURE_EVENT = "PostToolUseFailure"
# This is the limit of JavaScript's exact integers. A longer duration is no real one.
_MAX_MILLISECONDS = 2**53


class Dialect:
    """A Dialect is an `Adapter` but for `kinds`, `session_of` and `call_of`, which each host adds.

    `protocols.Adapter` documents the methods that the hook and the MCP server call.
    """

    # The neutral event for each of the host's.
    kinds: Mapping[str, str]
    # The host's events that say that the user has cut the turn short.
    aborts: tuple[str, ...] = ()
    declines_unseen = False
    # Whether it also runs the hooks that are installed for other hosts.
    runs_other_hooks = False
    # Whether an event after a call that we have asked about proves that the user said yes.
    reports_yes = False
    # Whether it drops a prompt that the hook has answered, and shows the answer.
    answers_prompts = True
    # Whether it shows its user what a hook says at the start of a session.
    greets_user = True
    # Whether the model gets only the start of the reason for a denial.
    cuts_reasons = False
    # The events at which it ignores what a hook has for the model.
    deaf_at: tuple[str, ...] = ()

    def normalised(self, payload: Payload) -> Payload:
        return payload

    def session_of(self, payload: Payload) -> Session:
        raise NotImplementedError

    def call_of(self, payload: Payload, session: Session) -> ToolCall:
        """Returns the tool call that an event before or after a tool is about."""
        raise NotImplementedError

    def exit_status_in(self, payload: Payload) -> int | None:
        """Returns a command's exit status from the event after it, or None if that does not tell."""
        return None

    def has_left_running(self, payload: Payload, call: ToolCall) -> bool:
        """Tells from the event after a command whether the host has it running in the background."""
        return call.background and payload.get("hook_event_name") != FAILURE_EVENT

    def ends_of(self, calls: Sequence[AwaitedCall], payload: Payload) -> list[CallEnd]:
        return []

    def task_in(self, prompt: str) -> str | None:
        """Returns what the user asked for in a prompt, or None if the prompt is the host's own."""
        return prompt

    def can_ask(self, payload: Payload) -> bool:
        return False

    def is_attended(self) -> bool:
        return True

    def ask(self, question: str) -> Payload:
        """Returns the reply that makes the host put the question to its user before the call."""
        return _permission("ask", question)

    def deny(self, reason: str) -> Payload:
        """Returns the reply that makes the host refuse the call, and tell the model why."""
        return _permission("deny", reason)

    def block(self, reason: str) -> Payload:
        """Returns the reply that makes the host drop a prompt, or keep a turn going."""
        return {"decision": "block", "reason": reason}

    def context(self, payload: Payload, text: str) -> Payload:
        """Returns the reply that gives the text to the model."""
        return {
            "hookSpecificOutput": {"hookEventName": payload["hook_event_name"], "additionalContext": text}
        }

    def with_notice(self, payload: Payload, encoded: Payload, message: str) -> Payload:
        """Returns the reply `encoded` with a message for the user added."""
        return encoded | {"systemMessage": message}

    def verbatim(self, text: str) -> str:
        """Returns what to send so that the host shows the user just this text."""
        return text

    def has_never_run(self, payload: Payload) -> bool:
        """Tells whether the event after a call says that the call was refused, and so never ran."""
        return False

    def read(self, payload: Payload) -> tuple[Session, Event] | None:
        """Translates a hook's payload into its session and a neutral event.

        Returns None for an event that we do not follow, and for a prompt that is not the user's. Raises a
        PayloadError for a payload that cannot be read.
        """
        name = optional(payload, "hook_event_name")
        kind = self.kinds.get(name) or self.kinds.get(name[:1].upper() + name[1:])
        if not name:
            raise PayloadError("the event has no hook_event_name")
        if kind is None and name in _BEFORE_TOOL_NAMES:
            raise PayloadError(f"the event is another host's, so this is the wrong hook for it: {name}")
        prompt = self.task_in(optional(payload, "prompt"))
        is_no_task = prompt is None or prompt.startswith(events.NEWS_HEADING)
        if kind is None or (kind == events.PROMPT and is_no_task):
            return None
        session = self.session_of(payload)
        session.transcript = optional(payload, "transcript_path")
        event = Event(kind, prompt=prompt or "", aborted=name in self.aborts)
        # A host may compact its conversation in the middle of a task, and says that a session starts.
        event.joins = optional(payload, "source") == "compact"
        event.replaces = optional(payload, "source") in ("clear", "resume")
        if kind in (events.BEFORE_TOOL, events.AFTER_TOOL):
            event.call = self.call_of(payload, session)
            event.call.stamp = optional(payload, "timestamp")
            event.call.reports_yes = self.reports_yes
            if kind == events.AFTER_TOOL and self.has_never_run(payload):
                event.kind = events.TOOL_REFUSED
            elif kind == events.AFTER_TOOL:
                self._add_outcome(payload, event.call)
        # What a subagent is told, the agent that started the job never hears.
        event.carries_news = not optional(payload, "agent_id") and kind not in self.deaf_at
        return session, event

    def _add_outcome(self, payload: Payload, call: ToolCall) -> None:
        """Fills in how long a call took and, for a command, its exit status or that it is still running."""
        milliseconds = payload.get("duration_ms")
        if isinstance(milliseconds, int | float) and 0 <= milliseconds < _MAX_MILLISECONDS:
            call.seconds = milliseconds / 1000
        if call.command is not None:
            call.background = self.has_left_running(payload, call)
            call.exit_status = None if call.background else self.exit_status_in(payload)

    def reply(self, payload: Payload, answer: Answer, notices: Sequence[str]) -> Payload:
        """Returns our answer as the JSON object that the host expects from a hook.

        A question becomes a denial where the host cannot ask. `notices` are more lines for the user.
        """
        reason = answer.hold or (answer.response and self.verbatim(answer.response))
        encoded: Payload = self.context(payload, answer.context) if answer.context else {}
        if reason:
            encoded |= self.block(reason)
        if not (answer.findings or answer.notices or notices):
            return encoded
        from tracker.gate import messages

        if answer.verdict == "ask" and self.can_ask(payload):
            encoded = self.ask(messages.question(answer))
        elif answer.verdict in ("ask", "block"):
            refusal = messages.brief_refusal(answer) if self.cuts_reasons else messages.refusal(answer)
            encoded = self.deny(refusal)
        message = "\n".join(filter(None, (encoded.get("systemMessage"), *notices, messages.notice(answer))))
        return self.with_notice(payload, encoded, message) if message else encoded

    def failure(self, payload: Payload, received: bytes, reason: str) -> Payload:
        """Returns the reply of a hook that has failed: a question or a denial before a tool, and else {}.

        If the payload could not be parsed, the event's name is looked for in the `received` bytes. An event
        with no name is taken for one before a tool.
        """
        import re

        named = re.search(rb'"hook_event_name"\s*:\s*"(\w+)"', received)
        name = optional(payload, "hook_event_name") or (named[1].decode() if named else "")
        is_ours = self.kinds.get(name) == events.BEFORE_TOOL
        if name and not is_ours and name.lower() not in map(str.lower, _BEFORE_TOOL_NAMES):
            return {}
        if name and not is_ours and name[0].isupper():
            # The event is another host's, and this is the one form of denial that every host understands.
            return {"decision": "block", "reason": reason}
        try:
            may_ask = is_ours and bool(payload) and self.can_ask(payload)
        except Exception:
            may_ask = False
        return self.ask(reason) if may_ask else self.deny(reason)

    def session_keys(self, payload: Payload) -> dict[str, str]:
        return {key: optional(payload, key) for key in ("session_id", "transcript_path", "scratchpad_dir")}

    def session_in_request(self, meta: Payload) -> str:
        return ""

    def session_in_environment(self) -> str:
        return ""

    def call_limit(self, root: str) -> float:
        return DEFAULT_CALL_SECONDS


def _permission(decision: str, reason: str) -> Payload:
    """Returns the reply before a tool that has the `decision`, which is "ask" or "deny"."""
    decided = {
        "hookEventName": "PreToolUse",
        "permissionDecision": decision,
        "permissionDecisionReason": reason,
    }
    return {"hookSpecificOutput": decided}
