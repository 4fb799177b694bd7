"""Runs one call of an MCP tool, in a thread of its own that reaches the client through the server's loop."""

from __future__ import annotations

import asyncio
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Coroutine
from concurrent.futures import Future, wait
from hashlib import sha256
from typing import Any, TypeVar

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.shared.exceptions import MCPDeprecationWarning
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from grammar.errors import RingfenceError
from tracker.base import sessions
from tracker.base.events import AFTER_TOOL, Answer, Event
from tracker.base.storage import key_of
from tracker.base.tools import Use
from tracker.dispatch import handle
from tracker.features import tools_for
from tracker.jobs.news import add_news
from tracker.mcp import forms
from tracker.mcp.callers import McpCaller
from tracker.secrets.remembered import remembered_secrets

_POLL_SECONDS = 0.2
_Result = TypeVar("_Result")

warnings.filterwarnings("ignore", "The logging capability", MCPDeprecationWarning)


class _InputNeeded(BaseException):
    """This ends a call with a question. Since protocol 2026-07-28, the client calls again with the reply."""

    def __init__(self, key: str, form: types.ElicitRequestFormParams) -> None:
        self.result = types.InputRequiredResult(input_requests={key: types.ElicitRequest(params=form)})


class McpToolCall:
    """An McpToolCall is one request of a client to run one of our tools.

    The server sets `cancelled` once nobody waits for the result.
    """

    def __init__(
        self, context: ServerRequestContext[Any], request: types.CallToolRequestParams, caller: McpCaller
    ) -> None:
        self.cancelled = threading.Event()
        self._context = context
        self._request = request
        self._arguments = request.arguments or {}
        self._caller = caller
        self._deadline = time.monotonic() + caller.seconds
        self._loop = asyncio.get_running_loop()

    def run(self) -> types.CallToolResult | types.InputRequiredResult:
        """Runs the tool, and returns its output or its error, followed by any news of background jobs.

        If the user has to be asked first, it may return that question instead.
        """
        try:
            text, is_error = self._output(), False
        except _InputNeeded as needed:
            return needed.result
        except RingfenceError as error:
            text, is_error = str(error), True
        except Exception as error:
            traceback.print_exc()
            text, is_error = f"Ringfence failed: {type(error).__name__}: {error}", True
        text = "\n\n".join(filter(None, (text, self._news())))
        # A file's name may hold bytes that are no text, and JSON cannot carry those.
        content = types.TextContent(text=text.encode(errors="replace").decode())
        return types.CallToolResult(content=[content], is_error=is_error)

    def _output(self) -> str:
        """Runs the requested tool and returns its text. An unknown tool raises a RingfenceError."""
        session, name = self._caller.session, self._request.name
        tools = {tool.name: tool for tool in tools_for(session)}
        if name not in tools:
            valid = f"The tools are {', '.join(tools)}." if tools else "No feature that has tools is on."
            raise RingfenceError(f"There is no tool {name[:60]!a}. {valid}")
        seconds = self._deadline - time.monotonic()
        use = Use(
            session, self._arguments, self._ask, self._tell, self.cancelled.is_set, seconds, dispatch=handle
        )
        return tools[name].run(use)

    def _news(self) -> str:
        """Takes the session's unread news of background jobs, and returns it as text.

        Nobody reads a cancelled call's result, so that leaves the news for the next.
        """
        key = key_of(self._caller.session.host, self._caller.session.id)
        answer = Answer()
        if not self.cancelled.is_set():
            add_news(key, Event(AFTER_TOOL), answer)
        return answer.context

    def _ask(self, answer: Answer) -> bool | None:
        """Puts the guard's question to the user as a form. Returns yes or no, or None if nobody decided.

        Under the newer protocol it raises _InputNeeded, unless the request already has the reply.
        """
        client = self._context.session
        if not forms.can_show_forms(client.client_capabilities):
            return None
        command = self._arguments.get("command")
        if isinstance(command, str):
            command = remembered_secrets(self._caller.session.root).masked(command)
        form = forms.form_for(answer, command)
        reply: object
        if client.protocol_version in MODERN_PROTOCOL_VERSIONS:
            # A reply counts only for the very question that it was given to.
            key = sha256(ascii((form.message, sorted(self._arguments.items()))).encode()).hexdigest()[:16]
            reply = (self._request.input_responses or {}).get(key)
            if reply is None:
                raise _InputNeeded(key, form)
        else:
            sent = client.elicit_form(form.message, form.requested_schema, self._context.request_id)
            reply = self._awaited(sent)
        return forms.consent_in(reply, declines_unseen=self._caller.declines_unseen)

    def _tell(self, notice: str) -> None:
        """Passes a notice to the user: through the host's next hook if it has hooks, and else as a log line.

        The hosts that have hooks show no server's log, but do show what a hook says.
        """
        if self._caller.has_hooks:
            sessions.leave_notice(self._caller.session, notice)
        else:
            print(notice, file=sys.stderr)
            client, request_id = self._context.session, self._context.request_id
            self._awaited(client.send_log_message("warning", notice, "ringfence", request_id))

    def _awaited(self, exchange: Coroutine[Any, Any, _Result]) -> _Result | None:
        """Runs an exchange with the client on the server's loop, and waits for its result.

        Returns None if the client fails, or if the call is cancelled or runs out of time first.
        """
        if self.cancelled.is_set():
            exchange.close()
            return None
        future: Future[_Result] = asyncio.run_coroutine_threadsafe(exchange, self._loop)
        while not (future.done() or self.cancelled.is_set() or time.monotonic() >= self._deadline):
            wait([future], _POLL_SECONDS)
        return None if future.cancel() or future.exception() else future.result()
