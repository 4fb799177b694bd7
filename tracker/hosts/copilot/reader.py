"""Finds the tool calls in Copilot CLI's transcripts, for the audit."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from tracker.base.events import Session, ToolCall
from tracker.hosts.copilot import adapter
from tracker.hosts.protocols import Reader
from tracker.hosts.transcript import Row, Transcript
from tracker.hosts.transcript_calls import calls_among, root_at
from tracker.hosts.transcript_fields import rows_at, text_at


def folders() -> list[str]:
    return [os.path.join(adapter.folder(), "session-state")]


def recognises(row: Row) -> bool:
    return row.get("type") == "session.start"


def calls(transcript: Transcript) -> Iterator[tuple[Session, ToolCall]]:
    """Yields the calls in a Copilot CLI transcript, with their session, whose id is the name of the
    transcript's folder.
    """
    uses = (
        (text_at(request, "name"), request.get("arguments"), text_at(request, "toolCallId"))
        for row in transcript.rows(b'"toolRequests"')
        for request in rows_at(row, "data", "toolRequests")
    )
    root = root_at(transcript.path, "data", "context", "cwd")
    return calls_among(uses, adapter.ADAPTER, root, Path(transcript.path).parent.name)


READER = Reader(folders, recognises, calls, "events.jsonl")
