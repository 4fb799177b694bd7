"""Learns of the ends of calls that no hook has reported, and passes them on to checkpoints."""

from __future__ import annotations

from grammar.errors import RingfenceError
from tracker import checkpoints
from tracker.hosts import registry

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tracker.hosts.payloads import Payload
    from tracker.hosts.protocols import AwaitedCall


def catch_up(session_id: str | None = None, payload: Payload | None = None) -> None:
    """Asks the hosts which of the open calls have ended, and tells checkpoints of those ends.

    It covers the calls of one session, or with no `session_id` those of all sessions.

    `payload` is the event that a hook is answering, which may know more than the transcript does yet.
    """
    by_session: dict[tuple[str, str], list[AwaitedCall]] = {}
    try:
        for call in checkpoints.open_calls(session_id):
            if call.id and call.host in registry.hook_names():
                by_session.setdefault((call.host, call.session), []).append(call)
        for (host, session), calls in by_session.items():
            if ends := registry.adapter(host).ends_of(calls, payload or {}):
                checkpoints.note_ends(host, session, ends)
    except (OSError, RingfenceError):
        pass  # The calls stay open, and are looked up again next time.
