"""Finds the tool calls in Grok Build's transcripts, for the audit."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from tracker.base.events import Session, ToolCall
from tracker.hosts.grok import adapter
from tracker.hosts.protocols import Reader
from tracker.hosts.transcript import Row, Transcript
from tracker.hosts.transcript_calls import calls_among
from tracker.hosts.transcript_fields import text_at, value_at


def folders() -> list[str]:
    return [os.path.join(adapter.folder(), "sessions")]


def recognises(row: Row) -> bool:
    return bool(text_at(row, "params", "update", "sessionUpdate"))


def calls(transcript: Transcript) -> Iterator[tuple[Session, ToolCall]]:
    """Yields the calls in a Grok Build transcript, with their session.

    The transcript lies in a folder that is named after the session, in one that is named after the root.
    """
    updates = (value_at(row, "params", "update") for row in transcript.rows(b'"tool_call"'))
    uses = (
        (text_at(update, "title"), value_at(update, "rawInput"), text_at(update, "toolCallId"))
        for update in updates
        if text_at(update, "sessionUpdate") == "tool_call"
    )
    folder = Path(transcript.path).parent
    root = unquote(folder.parent.name) if "%" in folder.parent.name else ""
    return calls_among(uses, adapter.ADAPTER, root, folder.name, transcript.path)


READER = Reader(folders, recognises, calls, "updates.jsonl")
