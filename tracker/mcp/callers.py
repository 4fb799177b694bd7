"""Finds the session that an MCP request belongs to, and how long its host waits for an answer."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any, NamedTuple
from zlib import crc32

from tracker.base import processes, sessions
from tracker.base.events import Session
from tracker.hosts import registry
from tracker.hosts.payloads import DEFAULT_CALL_SECONDS

OTHER_HOST = "mcp"
_MARGIN_SECONDS = 10


class McpCaller(NamedTuple):
    """A caller is the session behind an MCP request.

    A call has to return within `seconds`. With `has_hooks`, the host has been seen to run our hooks.
    """

    session: Session
    seconds: float
    has_hooks: bool
    # It may decline a form without having shown it.
    declines_unseen: bool = False


class Callers:
    """Callers works out who has sent each request.

    `host` and `limit` are from the command line. Either is worked out if it is None.
    """

    def __init__(self, host: str | None, limit: float | None) -> None:
        self._host = host
        self._limit = limit
        self._process = processes.own_host()
        self._folder = os.getcwd()

    def of(self, meta: Mapping[str, Any]) -> McpCaller:
        """Returns the caller of a request with that `_meta`, from it and from what the hooks have recorded.

        This is done anew for each request, since the host may have gone on to another session.
        """
        seen = sessions.current_in(self._process) or {}
        if seen.get("host") not in ((self._host,) if self._host else registry.hook_names()):
            seen = {}
        host = self._host or seen.get("host")
        if host is None:
            session = Session(OTHER_HOST, self._made_up_id(), self._folder)
            return McpCaller(session, _less_margin(self._limit or DEFAULT_CALL_SECONDS), False)
        adapter = registry.adapter(host)
        event = seen.get("event", {})
        thread = adapter.session_in_request(dict(meta))
        # A subagent's thread is no session, and counts as its parent.
        root = sessions.root_of(host, thread) if thread else None
        if root:
            event = {"session_id": thread, "cwd": root}
        elif not event:
            event = {"session_id": thread or adapter.session_in_environment() or self._made_up_id()}
        session = adapter.session_of({"cwd": self._folder} | event)
        session.root = event.get("cwd") or session.root
        has_hooks = sessions.root_of(host, session.id) is not None
        seconds = _less_margin(self._limit or adapter.call_limit(session.root))
        return McpCaller(session, seconds, has_hooks, adapter.declines_unseen)

    def _made_up_id(self) -> str:
        """Returns a session id made from the client's process and the folder, for a client that tells none.

        It is the same when the client starts the server again, so that the server finds its jobs.
        """
        client = self._process or [os.getppid()]
        return f"{int(client[0])}-{crc32(ascii((client, self._folder)).encode()):08x}"


def _less_margin(limit: float) -> float:
    """Returns a time a little under the host's limit in seconds, so that an answer arrives in time."""
    return limit - min(_MARGIN_SECONDS, limit / 5)
