"""Chooses the adapter for an event, and has each event judged once, however many of our hooks get it."""

from __future__ import annotations

import os
import time
from zlib import adler32, crc32

from tracker.base.events import BEFORE_TOOL
from tracker.base.storage import make_state_folder, read_record, write_record
from tracker.hosts import registry
from tracker.hosts.payloads import OWN_TOOLS, PayloadError, optional

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from tracker.base.events import Event, Session
    from tracker.hosts.payloads import Payload
    from tracker.hosts.protocols import Adapter

# How long one hook waits for another's answer, and how long that answer counts.
_WAIT_SECONDS = 12
_TWIN_SECONDS = 120


def adapter_for(payload: Payload, called: str) -> Adapter:
    """Returns the adapter of the host that has sent the event to the hook of the host `called`.

    A shell command that this adapter would not recognise goes to the adapter for unknown agents.
    """
    sender = registry.sender_of(payload)
    adapter = registry.adapter(sender or registry.likely_sender_of(payload, called))
    # Hosts that run others' hooks may send every tool to them, and their MCP tools have no mark.
    if not (sender and adapter.runs_other_hooks) and _is_unknown_command(adapter, payload):
        from tracker.hosts.dialects.unknown import ADAPTER

        return ADAPTER
    return adapter


def _is_unknown_command(adapter: Adapter, payload: Payload) -> bool:
    """Tells whether the event announces a shell command that the adapter would let pass unjudged.

    An argument named `command` of an MCP tool does not count, since it is not for a shell.
    """
    arguments = payload.get("tool_input")
    name = optional(payload, "hook_event_name").lower()
    if "command" not in (arguments if isinstance(arguments, dict) else payload):
        return False
    tool = optional(payload, "tool_name")
    is_served = tool.startswith("mcp_") or "___" in tool or tool.endswith(OWN_TOOLS)
    if is_served or not name.startswith(("pre", "before")):
        return False
    try:
        parsed = adapter.read(adapter.normalised(payload))
    except PayloadError:
        return False
    if parsed is None:
        return True
    _, event = parsed
    call = event.call
    return call is not None and not (call.runs_program or call.writes or call.deletes)


def answered_once(called: str, session: Session, event: Event, judge: Callable[[], Payload]) -> Payload:
    """Returns the reply to an event that several installed hooks of ours may get, and has it judged only
    once.

    The first hook calls `judge`. The others repeat its verdict, and say no more. `called` names this hook:
    the same event from a hook that has had it already is a new one.
    """
    from contextlib import ExitStack, suppress

    from tracker.base.lock_files import Busy, holding

    try:
        folder = make_state_folder("events")
    except OSError:
        return judge()
    path = os.path.join(folder, _name_of(session, event))
    # Without the lock or the record, the worst outcome is that the event is judged twice.
    with ExitStack() as stack:
        with suppress(OSError, Busy):
            stack.enter_context(holding(f"{path}.lock", _WAIT_SECONDS, "an event"))
        answer, record = _answer_and_record(f"{path}.json", called, event, judge)
        with suppress(OSError):
            write_record(f"{path}.json", record, durable=False)
    if event.call is None:
        with suppress(OSError):
            _forget_old(folder)
    return answer


def _answer_and_record(
    path: str, called: str, event: Event, judge: Callable[[], Payload]
) -> tuple[Payload, Payload]:
    """Returns this hook's answer, and the record that tells later hooks of it."""
    first = read_record(path, hooks=list, time=float, answer=dict)
    if first and called not in first["hooks"] and time.time() - first["time"] < _TWIN_SECONDS:
        return first["answer"], first | {"hooks": [*first["hooks"], called]}
    answer = judge()
    repeated = answer if event.kind == BEFORE_TOOL else {}
    return answer, {"hooks": [called], "time": time.time(), "answer": repeated}


def _name_of(session: Session, event: Event) -> str:
    """Returns a checksum of the event, which is the same in each hook that gets it and names its record."""
    call = event.call
    about: object = event.prompt
    if call:
        about = call.id, call.cwd, call.command, call.writes, call.deletes, call.served_text()
    text = ascii((session.host, session.id, event.kind, about)).encode()
    return f"{crc32(text):08x}{adler32(text):08x}"


def _forget_old(folder: str) -> None:
    """Deletes the records and locks of events that are too old for another hook to get them."""
    for entry in list(os.scandir(folder)):
        if entry.is_file() and entry.stat().st_mtime < time.time() - _TWIN_SECONDS:
            os.unlink(entry.path)
