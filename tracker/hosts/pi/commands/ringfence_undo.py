"""`/ringfence-undo` takes back a task, a step or some files. The conversation stays as it is."""

from __future__ import annotations

from grammar.errors import RingfenceError
from tracker.hosts.chat import UNDO
from tracker.hosts.chat.undos import carry_out_undo, offer_undo
from tracker.hosts.pi.commands import CommandUse


def run(invocation: CommandUse) -> None:
    """Runs `/ringfence-undo`: shows the plan, asks the user, and undoes what they have agreed to.

    It refuses while the agent works, and where pi cannot ask.
    """
    pi, session = invocation.pi, invocation.session
    if not pi.has_ui:
        raise RingfenceError(f"/{UNDO} cannot ask in print and JSON mode. Use `ringfence undo`.")
    position = pi.position()
    if position.busy:
        raise RingfenceError(f"The agent is working. Wait for it or stop it, then run /{UNDO} again.")
    offer = offer_undo(session, invocation.text)
    if not offer.fingerprint:
        pi.notify(offer.message)
    elif not pi.confirm("Undo?", offer.message):
        pi.notify("Undo cancelled.")
    else:
        is_whole = bool(offer.doubt) and pi.confirm("Undo that too?", offer.doubt)
        databases = bool(offer.database_doubt) and pi.confirm("Undo that too?", offer.database_doubt)
        with invocation.exclusive:
            if not pi.is_at(position.leaf):
                raise RingfenceError(
                    "Nothing was undone, since the conversation went on during the question."
                )
            outcome = carry_out_undo(
                session, invocation.text, offer, f"/{UNDO}", whole=is_whole, databases=databases
            )
        pi.notify(outcome)
