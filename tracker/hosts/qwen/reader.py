"""Finds the tool calls in Qwen Code's transcripts, for the audit."""

from __future__ import annotations

import os
from collections.abc import Iterator

from tracker.base.events import Session, ToolCall
from tracker.hosts.protocols import Reader
from tracker.hosts.qwen import adapter
from tracker.hosts.transcript import Row, Transcript
from tracker.hosts.transcript_calls import calls_among, root_at
from tracker.hosts.transcript_fields import rows_at, text_at, value_at


def folders() -> list[str]:
    return [os.path.join(os.environ.get("QWEN_RUNTIME_DIR") or adapter.folder(), "projects")]


def recognises(row: Row) -> bool:
    return "sessionId" in row and bool("systemPayload" in row or value_at(row, "message", "parts"))


def calls(transcript: Transcript) -> Iterator[tuple[Session, ToolCall]]:
    """Yields the calls in a Qwen Code transcript, with their session."""
    uses = (
        (text_at(call, "name"), call.get("args"), text_at(call, "id"))
        for row in transcript.rows(b'"functionCall"')
        for part in rows_at(row, "message", "parts")
        if isinstance(call := part.get("functionCall"), dict)
    )
    return calls_among(uses, adapter.ADAPTER, root_at(transcript.path, "cwd"), transcript=transcript.path)


READER = Reader(folders, recognises, calls)
