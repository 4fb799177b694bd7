"""Turns the start and end of pi's runs into neutral events. A run is one task, with all its prompts."""

from __future__ import annotations

from tracker.base import events
from tracker.base.events import Event
from tracker.hosts.payloads import PayloadError, optional
from tracker.hosts.pi.channel import Message


class Runs:
    """Runs follows one session's runs, so that each run gives just one prompt that starts a task."""

    def __init__(self) -> None:
        self._is_announced = False

    def event_for(self, method: str, fields: Message, context: Message) -> Event | None:
        """Returns the neutral event for one of pi's events about a session or a run, or None if it is none.

        An unknown `method` raises a PayloadError.
        """
        mark = optional(context, "leaf")
        text = optional(fields, "text")
        is_running = context.get("running") is True
        if method == "session_start":
            return Event(events.SESSION_START, joins=is_running)
        if method == "session_shutdown":
            return Event(events.SESSION_END)
        if method in ("session_compact", "session_tree"):
            # The model may have lost what it was told at the start.
            return Event(events.SESSION_START, joins=True)
        if method == "input" and is_running:
            # pi turns a prompt away in mid-run, unless it says how to queue it.
            is_queued = bool(fields.get("streamingBehavior"))
            return Event(events.PROMPT, prompt=text, joins=True, mark=mark) if is_queued else None
        if method == "input":
            self._is_announced = True
            return Event(events.PROMPT, prompt=text, mark=mark)
        if method == "before_agent_start":
            # No `input` announces a run that an extension's message starts, or a prompt that came too late
            # to join the run before.
            was_announced = self._is_announced and "text" in fields
            self._is_announced = False
            name = text or optional(fields, "task")
            return None if was_announced else Event(events.PROMPT, prompt=name, mark=mark)
        if method == "agent_settled":
            broke_off = fields.get("aborted") is True or fields.get("stopReason") in ("aborted", "error")
            return Event(events.SETTLED, aborted=broke_off, mark=mark)
        raise PayloadError(f"unknown request {method}")
