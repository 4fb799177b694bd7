"""Finds the tool calls in Droid's transcripts, for the audit."""

from __future__ import annotations

import os
from collections.abc import Iterator

from tracker.base.events import Session, ToolCall
from tracker.hosts.droid import adapter
from tracker.hosts.protocols import Reader
from tracker.hosts.transcript import Row, Transcript
from tracker.hosts.transcript_calls import calls_among, root_at, uses_in_messages


def folders() -> list[str]:
    return [os.path.join(adapter.folder(), "sessions")]


def recognises(row: Row) -> bool:
    return row.get("type") == "session_start"


def calls(transcript: Transcript) -> Iterator[tuple[Session, ToolCall]]:
    """Yields the calls in a Droid transcript, with their session."""
    return calls_among(uses_in_messages(transcript), adapter.ADAPTER, root_at(transcript.path, "cwd"))


READER = Reader(folders, recognises, calls)
