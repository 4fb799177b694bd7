"""Finds the tool calls in Kimi Code's transcripts, for the audit."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from tracker.base.events import Session, ToolCall
from tracker.hosts.configuration import settings_in
from tracker.hosts.kimi import adapter
from tracker.hosts.protocols import Reader
from tracker.hosts.transcript import Row, Transcript
from tracker.hosts.transcript_calls import calls_among
from tracker.hosts.transcript_fields import text_at, value_at


def folders() -> list[str]:
    return [os.path.join(adapter.folder(), "sessions")]


def recognises(row: Row) -> bool:
    return row.get("type") == "metadata" and "protocol_version" in row


def calls(transcript: Transcript) -> Iterator[tuple[Session, ToolCall]]:
    """Yields the calls in a Kimi Code transcript, with their session.

    The transcript lies in `agents/NAME` of the session's folder, whose `state.json` names the root.
    """
    uses = (
        (text_at(row, "event", "name"), value_at(row, "event", "args"), text_at(row, "event", "toolCallId"))
        for row in transcript.rows(b'"tool.call"')
        if text_at(row, "event", "type") == "tool.call"
    )
    folder = Path(transcript.path).parent.parent.parent
    root = text_at(settings_in(str(folder / "state.json")), "cwd")
    return calls_among(uses, adapter.ADAPTER, root, folder.name)


READER = Reader(folders, recognises, calls, "wire.jsonl")
