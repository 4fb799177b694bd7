"""Gives news of jobs to a host that cannot be woken.

The news goes out with the host's events, and a stop is held up while the agent has yet to hear of a job.
"""

from __future__ import annotations

import os

from grammar.errors import RingfenceError
from tracker.base import events
from tracker.base.events import Answer, Event, Session
from tracker.base.storage import key_of, state_folder
from tracker.jobs.folders import open_ids

# Hosts cut a hook's text short, Claude Code at 10,000 characters.
_MAX_BYTES = 6000


def follow(session: Session, event: Event, answer: Answer) -> None:
    """Adds news of the session's jobs to the answer to an event.

    At a session's start it also removes old jobs.
    """
    if event.kind == events.SESSION_START and os.path.isdir(state_folder("jobs")):
        from tracker.jobs.store import prune

        prune()
    if event.carries_news and open_ids(key := key_of(session.host, session.id)):
        add_news(key, event, answer)


def add_news(key: str, event: Event, answer: Answer) -> None:
    """Puts news of jobs into the answer: as context after a prompt or a tool, or as a reason not to end the
    turn.
    """
    from tracker.jobs.board import Board

    board = Board(key)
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
