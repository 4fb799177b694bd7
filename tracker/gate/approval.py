"""Has the guard judge a command that one of Ringfence's own tools is about to run, such as a job."""

from __future__ import annotations

from collections.abc import Callable

from grammar.errors import RingfenceError
from tracker.base import events
from tracker.base.events import Answer, Event, Session, ToolCall
from tracker.base.tools import Use
from tracker.gate import messages


def approve(use: Use, call: ToolCall) -> None:
    """Returns if the call may run. Otherwise it raises a RingfenceError with the reason, for the model."""
    answer = use.dispatch(use.session, Event(events.BEFORE_TOOL, call=call))
    try:
        if notice := messages.notice(answer):
            use.tell(notice)
        agrees = use.ask(answer) if answer.verdict == "ask" else answer.verdict != "block"
        if not agrees:
            declined = agrees is False and answer.verdict == "ask"
            raise RingfenceError(messages.refusal(answer, declined=declined))
        if answer.verdict == "ask":
            begin_again(use.dispatch, use.session, call)
        if use.is_cancelled():
            raise RingfenceError("The call was cancelled before the command started.")
    except BaseException:
        use.dispatch(use.session, Event(events.TOOL_REFUSED, call=call))
        raise


def begin_again(dispatch: Callable[[Session, Event], Answer], session: Session, call: ToolCall) -> None:
    """After a yes. What the user edited while the question was open is saved, and is not the call's doing."""
    for kind in (events.TOOL_REFUSED, events.BEFORE_TOOL):
        dispatch(session, Event(kind, call=call))
