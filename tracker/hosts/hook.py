"""This is `ringfence-hook HOST`, which reads one event, and answers it in that host's dialect.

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

# The first limit is for the event to arrive. Saving files takes longer, and the user's commit hooks longer
# still. Each limit is below the timeout that the installer gives the host.
DEADLINE_SECONDS = 5
_TOOL_SECONDS = 25
_TASK_SECONDS = 110
_MAX_BYTES = 64 * 1024 * 1024


def main() -> NoReturn:
    """Runs `ringfence-hook`: answers the one event on standard input, and ends the process.

    A crash or a missed deadline also ends in an answer, which stops the agent's call.
    """
    if sys.argv[1:] == ["--where"]:
        # A loader that is committed to a project asks this, since it cannot hold this machine's paths.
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
    """A _Hook is one run of the hook. One thread works out the answer, and another watches the deadline."""

    __slots__ = ("_called", "_adapter", "_received", "_payload", "_seconds", "_speaking")

    def __init__(self, called: str) -> None:
        self._called = called
        # This becomes the adapter of the host that has sent the event, once that is known.
        self._adapter: Adapter | None = None
        self._received = bytearray()
        self._payload: Payload = {}
        self._seconds = DEADLINE_SECONDS
        self._speaking = _thread.allocate_lock()

    def answer(self) -> NoReturn:
        """Reads the event, has it handled, prints the reply and ends the process."""
        self._payload = self._read()
        if is_idle(self._payload):
            self._say({})
        # These are imported late, so that an idle event skips them and a broken install still gets an answer.
        from tracker.hosts import senders
        from tracker.hosts.exchange import reply_to

        self._adapter = adapter = senders.adapter_for(self._payload, self._called)
        self._payload = payload = adapter.normalised(self._payload)
        parsed = adapter.read(payload)
        if parsed is None:
            self._say({})
        session, event = parsed
        self._seconds = _TOOL_SECONDS if event.call else _TASK_SECONDS
        if not adapter.runs_other_hooks:
            self._say(reply_to(adapter, payload, session, event))
        self._say(senders.answered_once(self._called, *parsed, lambda: reply_to(adapter, payload, *parsed)))

    def give_up_later(self) -> None:
        """Sleeps until the deadline, and then fails the hook.

        The other thread may put the deadline off meanwhile.
        """
        waited = 0
        while waited < self._seconds:
            pause = self._seconds - waited
            time.sleep(pause)
            waited += pause
        self.fail(f"it had no answer after {waited} seconds")

    def fail(self, cause: str) -> NoReturn:
        """Tells the host that the call could not be checked, and why, and ends the process."""
        shown = ascii(cause[:300])[1:-1]  # The slice drops the quotes that `ascii` adds.
        reason = (
            f"Ringfence could not check this call: {shown}. Tell the user, who can run `ringfence doctor`."
        )
        adapter = self._adapter or registry.adapter(self._called)
        self._say(adapter.failure(self._payload, bytes(self._received), reason))

    def _read(self) -> Payload:
        """Reads one JSON object from standard input, or raises a PayloadError.

        Some hosts leave the pipe open, so this returns as soon as the object is complete.
        """
        while len(self._received) <= _MAX_BYTES:
            chunk = os.read(0, 1 << 20)
            self._received += chunk
            has_opened = b"{" in self._received[:64]
            if chunk and has_opened and not chunk.rstrip().endswith(b"}"):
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
        """Prints the answer as JSON, unless it is empty, and ends the process with status 0."""
        # The lock is never released, so only the first of the two threads gets to answer.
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
    """Returns a PayloadError. Its module is imported here, so that an idle event does not load it."""
    from tracker.hosts.payloads import PayloadError

    return PayloadError(why)
