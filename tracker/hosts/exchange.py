"""Takes one hook event from its adapter to `dispatch`, and the answer back."""

from __future__ import annotations

from tracker.base import sessions
from tracker.base.events import HOST_NOTICE, PROMPT, SESSION_START, SETTLED, TOOL_REFUSED, Answer, Event
from tracker.dispatch import handle
from tracker.hosts.payloads import SERVED_FEATURES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tracker.base.events import Session
    from tracker.hosts.payloads import Payload
    from tracker.hosts.protocols import Adapter


def reply_to(adapter: Adapter, payload: Payload, session: Session, event: Event) -> Payload:
    """Handles one hook event, and returns the JSON object that answers it in the host's own format.

    A call that is blocked, or that needs a question which the host cannot put, is recorded as refused.
    """

    def catch_up() -> None:
        from tracker.hosts import endings

        # Background work outlives `/clear`, so a notice may be about another session's call. And a task's
        # commit depends on whether the calls of other sessions really ran beside its own.
        concerns_all = event.kind in (HOST_NOTICE, SETTLED)
        endings.catch_up(None if concerns_all else session.id, payload)

    notices = []
    if event.call is None:
        catch_up()
        notices = _meet_server(adapter, payload, session)
    answer = _answer_to_command(session, event) if adapter.answers_prompts else None
    answer = answer or handle(session, event, before_saving=catch_up)
    if event.kind == SESSION_START and adapter.is_attended():
        _tell_of_upgrade(adapter, session, answer)
    cannot_ask = answer.verdict == "ask" and not adapter.can_ask(payload)
    if cannot_ask or answer.verdict == "block":
        handle(session, Event(TOOL_REFUSED, call=event.call))
    return adapter.reply(payload, answer, notices)


def _tell_of_upgrade(adapter: Adapter, session: Session, answer: Answer) -> None:
    """Adds a line to the answer if the installed hooks are outdated.

    Where the host would not show it to the user, the model is asked to pass it on.
    """
    from tracker.hosts.upgrades import notice_for

    notice = notice_for(session)
    if notice and adapter.greets_user:
        answer.notices.append(notice)
    elif notice:
        answer.context = "\n\n".join(filter(None, (answer.context, f"Tell the user:\n{notice}")))


def _answer_to_command(session: Session, event: Event) -> Answer | None:
    """Answers a prompt that is `/ringfence-diff` or `/ringfence-undo`. Returns None for any other event.

    Such a prompt starts no task, and no feature hears of it.
    """
    # The first character is the host's sign for a command, which is `/` or `$`.
    if event.kind != PROMPT or not event.prompt.lstrip().startswith("ringfence-", 1):
        return None
    from tracker.hosts import endings
    from tracker.hosts.chat.prompts import response_to

    endings.catch_up()
    answer = Answer()
    answer.response = response_to(session, event.prompt)
    return answer if answer.response else None


def _meet_server(adapter: Adapter, payload: Payload, session: Session) -> list[str]:
    """Tells the MCP server which session it is in, and returns what it has left for the user.

    No host tells its server that reliably, but the server and the hook both know the host's process.
    """
    if set(SERVED_FEATURES).isdisjoint(session.settings.features):
        return []
    from tracker.base import processes

    sessions.note_current(
        session, processes.own_host(), adapter.session_keys(payload) | {"cwd": session.root}
    )
    return sessions.take_notices(session)
