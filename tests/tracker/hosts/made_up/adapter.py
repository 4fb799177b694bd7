from tracker.base import events
from tracker.base.events import Session, ToolCall
from tracker.hosts.dialects.claude_code import Dialect
from tracker.hosts.payloads import optional, required, tool_input

EVENTS = {
    "Begin": events.SESSION_START,
    "BeforeRun": events.BEFORE_TOOL,
    "AfterRun": events.AFTER_TOOL,
    "End": events.SETTLED,
}


class Acme(Dialect):
    kinds = EVENTS

    def session_of(self, payload):
        return Session("acme", optional(payload, "session_id"), required(payload, "cwd"))

    def call_of(self, payload, session):
        command = required(tool_input(payload), "command")
        return ToolCall(required(payload, "tool_name"), session.root, command=command)


ADAPTER = Acme()
