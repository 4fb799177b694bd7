"""`ringfence-hook HOST`: reads one event, and answers it in that host's dialect.

A host runs the tool if its hook crashes or is slow. So every path here ends in an answer, in time, with
status 0.
"""

from __future__ import annotations

import _thread
import gc
import os
import sys
import time

from tracker.base.storage import parse_json
from tracker.hosts import registry
from tracker.hosts.idle import is_idle

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

    from tracker.hosts.payloads import Payload
    from tracker.hosts.protocols import Adapter

# For the event to arrive. Saving files then takes longer, and the user's commit hooks longer still. Each
# limit is below the timeout that the installer gives the host.
DEADLINE_SECONDS = 5
_TOOL_SECONDS = 25
_TASK_SECONDS = 110
_MAX_BYTES = 64 * 1024 * 1024


def main() -> NoReturn:
    if sys.argv[1:] == ["--where"]:
        # For a committed loader, which cannot hold this machine's paths.
        import json

        print(json.dumps({"hosts": os.path.dirname(os.path.abspath(__file__)), "python": sys.executable}))
        sys.exit(0)
    if len(sys.argv) != 2 or sys.argv[1] not in registry.hook_names():
        wants_help = sys.argv[1:] in (["-h"], ["--help"])
        usage = f"Usage: ringfence-hook {'|'.join(registry.hook_names())}\nAnswers one event of that host."
        print(usage, file=sys.stdout if wants_help else sys.stderr)
        sys.exit(0 if wants_help else 2)
    # A short process makes little garbage, and by default would look for it again and again while it imports.
    gc.set_threshold(50_000)
    hook = _Hook(sys.argv[1])
    _thread.start_new_thread(hook.give_up_later, ())
    try:
        hook.answer()
    except BaseException as error:
        from tracker.hosts.payloads import PayloadError

        hook.fail(str(error) if isinstance(error, PayloadError) else f"{type(error).__name__}: {error}")


class _Hook:
    __slots__ = ("_called", "_adapter", "_received", "_payload", "_seconds", "_speaking")

    def __init__(self, called: str) -> None:
        self._called = called
        # That of the host which has sent the event, once that is known.
        self._adapter: Adapter | None = None
        self._received = bytearray()
        self._payload: Payload = {}
        self._seconds = DEADLINE_SECONDS
        self._speaking = _thread.allocate_lock()

    def answer(self) -> NoReturn:
        self._payload = self._read()
        if is_idle(self._payload):
            self._say({})
        # Only here, where a broken install still ends in an answer.
        from tracker.hosts import senders
        from tracker.hosts.exchange import reply_to

        self._adapter = adapter = senders.adapter_for(self._payload, self._called)
        self._payload = payload = adapter.normalised(self._payload)
        found = adapter.read(payload)
        if found is None:
            self._say({})
        session, event = found
        self._seconds = _TOOL_SECONDS if event.call else _TASK_SECONDS
        if not adapter.runs_other_hooks:
            self._say(reply_to(adapter, payload, session, event))
        self._say(senders.answered_once(self._called, *found, lambda: reply_to(adapter, payload, *found)))

    def give_up_later(self) -> None:
        waited = 0
        while waited < self._seconds:
            time.sleep(pause := self._seconds - waited)
            waited += pause
        self.fail(f"it had no answer after {waited} seconds")

    def fail(self, cause: str) -> NoReturn:
        shown = ascii(cause[:300])[1:-1]
        reason = (
            f"Ringfence could not check this call: {shown}. Tell the user, who can run `ringfence doctor`."
        )
        adapter = self._adapter or registry.adapter(self._called)
        self._say(adapter.failure(self._payload, bytes(self._received), reason))

    def _read(self) -> Payload:
        """Some hosts leave the pipe open, so this ends with the object and not with the input."""
        while len(self._received) <= _MAX_BYTES:
            chunk = os.read(0, 1 << 20)
            self._received += chunk
            if chunk and not chunk.rstrip().endswith(b"}") and b"{" in self._received[:64]:
                continue
            text = self._received.decode(errors="surrogateescape").removeprefix("\ufeff").lstrip()
            if text[:1] not in ("", "{"):
                raise _unreadable("the event is not a JSON object")
            try:
                payload: Payload = parse_json(text)
            except ValueError as error:
                if not chunk:
                    raise _unreadable(f"the event is not valid JSON: {error}") from None
            else:
                return payload
        raise _unreadable("the event is larger than 64 MiB")

    def _say(self, answer: Payload) -> NoReturn:
        # Never released: whichever of the two threads comes first has the only word.
        self._speaking.acquire()
        try:
            if answer:
                import json

                sys.stdout.write(json.dumps(answer) + "\n")
                sys.stdout.flush()
        finally:
            # Nothing is left to tidy, and tidying would add to every command's wait.
            os._exit(0)


def _unreadable(why: str) -> Exception:
    from tracker.hosts.payloads import PayloadError

    return PayloadError(why)
