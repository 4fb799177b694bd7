"""Has the guard judge a command that one of Ringfence's own tools is about to run, such as a job."""

from __future__ import annotations

from collections.abc import Callable

from grammar.errors import RingfenceError
from tracker.base import events
from tracker.base.events import Answer, Event, Session, ToolCall
from tracker.base.tools import Use
from tracker.gate import messages


def approve(use: Use, call: ToolCall) -> None:
    """Has the guard judge a command that a tool of ours wants to run, and asks the user if need be.

    It returns if the call may run. Otherwise it raises a RingfenceError with the reason, for the model.
    """
    answer = use.dispatch(use.session, Event(events.BEFORE_TOOL, call=call))
    try:
        if notice := messages.notice(answer):
            use.tell(notice)
        if answer.verdict == "block":
            raise RingfenceError(messages.refusal(answer))
        if answer.verdict == "ask":
            # The reply is None if nobody can be asked.
            reply = use.ask(answer)
            if not reply:
                raise RingfenceError(messages.refusal(answer, declined=reply is False))
            begin_again(use.dispatch, use.session, call)
        if use.is_cancelled():
            raise RingfenceError("The call was cancelled before the command started.")
    except BaseException:
        use.dispatch(use.session, Event(events.TOOL_REFUSED, call=call))
        raise


def begin_again(dispatch: Callable[[Session, Event], Answer], session: Session, call: ToolCall) -> None:
    """Withdraws a call and announces it anew, after the user has said yes to it.

    So what the user edited while the question was open is saved, and is not taken for the call's doing.
    """
    for kind in (events.TOOL_REFUSED, events.BEFORE_TOOL):
        dispatch(session, Event(kind, call=call))
