"""Talks to pi's extension, with one JSON object a line in each direction.

Requests overlap, and one may call back in its middle, so each has a thread and both directions have ids.
"""

from __future__ import annotations

import itertools
import json
import os
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, BinaryIO

from grammar.errors import RingfenceError
from tracker.hosts.payloads import PayloadError

Message = dict[str, Any]


class RequestCancelled(RingfenceError):
    """pi no longer waits for the answer."""


class PiError(RingfenceError):
    """pi could not do what it was asked."""


class PiRequest:
    """A request is one message from pi's extension that awaits our answer. It can call back into pi."""

    def __init__(self, channel: Channel, message: Message) -> None:
        self.id: int = message["id"]
        self.method: str = message["method"]
        self.params: Message = message.get("params") or {}
        self.is_cancelled = False
        self.replies: SimpleQueue[Message] = SimpleQueue()
        self._channel = channel

    def call_back(self, method: str, **params: object) -> object:
        """Calls a method of the extension, and returns its result, or None if it has failed."""
        return self._exchange(method, params).get("result")

    def demand(self, method: str, **params: object) -> Any:
        """Calls a method of the extension, and returns its result. Raises a PiError if it has failed."""
        reply = self._exchange(method, params)
        if "error" in reply:
            raise PiError(f"pi refused: {reply['error']}")
        return reply.get("result")

    def _exchange(self, method: str, params: Message) -> Message:
        """Calls a method of the extension, and waits for its reply. Raises if pi cancels this request."""
        if not self.is_cancelled:
            self._channel.call_back(self, method, params)
            reply = self.replies.get()
            if not self.is_cancelled:
                return reply
        raise RequestCancelled("the request was cancelled")

    def cancel(self) -> None:
        """Marks the request as cancelled, and wakes its thread if that waits for a reply."""
        self.is_cancelled = True
        self.replies.put({})


class Channel:
    """A channel reads the extension's requests, and has each answered in a thread of its own."""

    def __init__(self, incoming: BinaryIO, outgoing: BinaryIO) -> None:
        self._incoming = incoming
        self._outgoing = outgoing
        self._writing = threading.Lock()
        self._ids = itertools.count(1)
        # The requests that are being answered, by pi's id for them.
        self._open: dict[int, PiRequest] = {}
        # The requests that wait for a reply, by our id for their call back.
        self._waiting: dict[int, PiRequest] = {}

    @classmethod
    def on_standard_streams(cls) -> Channel:
        """Returns a channel on this process's standard input and output.

        It takes both pipes for itself, so that no `print` and no subprocess can get into them.
        """
        channel = cls(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"))
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        return channel

    def serve(self, answer: Callable[[PiRequest], object]) -> None:
        """Reads messages until the input ends, which is the only sign of a pi that was killed.

        A request goes to `answer` in a new thread. A cancellation or a reply goes to the request that it is
        for.
        """
        for line in self._incoming:
            if not line.endswith(b"\n"):
                return
            message = json.loads(line)
            if "method" in message:
                request = self._open[message["id"]] = PiRequest(self, message)
                threading.Thread(target=self._reply, args=(request, answer), daemon=True).start()
            elif "cancel" in message:
                if cancelled := self._open.get(message["cancel"]):
                    cancelled.cancel()
            elif waiting := self._waiting.pop(message["id"], None):
                waiting.replies.put(message)

    def call_back(self, request: PiRequest, method: str, params: Message) -> None:
        """Sends a call to the extension on behalf of a request, whose `replies` will get the answer."""
        own_id = next(self._ids)
        self._waiting[own_id] = request
        self._send({"id": own_id, "during": request.id, "method": method, "params": params})

    def _reply(self, request: PiRequest, answer: Callable[[PiRequest], object]) -> None:
        """Sends pi the result of `answer` for one request, or the error that it has raised."""
        try:
            self._send({"id": request.id, "result": answer(request)})
        except (PayloadError, RequestCancelled) as error:
            self._send({"id": request.id, "error": str(error)})
        except Exception as error:
            self._send({"id": request.id, "error": f"{type(error).__name__}: {error}"})
        finally:
            del self._open[request.id]

    def _send(self, message: Message) -> None:
        line = json.dumps(message).encode() + b"\n"
        with self._writing:
            self._outgoing.write(line)
            self._outgoing.flush()
