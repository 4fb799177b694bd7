"""For a host that cannot be woken: news goes out with its events, and its stop event is the gate."""

from __future__ import annotations

from grammar.errors import RingfenceError
from tracker.base import events
from tracker.base.events import Answer, Event
from tracker.jobs.board import Board

# Hosts cut a hook's text short, Claude Code at 10,000 characters.
_MAX_BYTES = 6000


def answer_for(key: str, event: Event) -> Answer:
    board, answer = Board(key), Answer()
    try:
        if event.kind == events.SETTLED and not event.aborted:
            answer.hold, notice = board.gate(_MAX_BYTES)
            answer.notices += filter(None, [notice])
        elif event.kind in (events.PROMPT, events.AFTER_TOOL):
            if event.kind == events.PROMPT:
                board.note_prompt()
            answer.context = board.take_news(max_bytes=_MAX_BYTES)
    except (OSError, RingfenceError):
        pass  # The news keeps for the next event.
    return answer
