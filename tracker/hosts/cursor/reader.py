"""Finds the tool calls in Cursor's transcripts, for the audit."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from tracker.base.events import Session, ToolCall
from tracker.hosts.cursor import adapter
from tracker.hosts.protocols import Reader
from tracker.hosts.transcript import Row, Transcript
from tracker.hosts.transcript_calls import calls_among, uses_in_messages

_TRANSCRIPTS = "agent-transcripts"


def folders() -> list[str]:
    return [os.path.join(adapter.folder(), "projects")]


def recognises(row: Row) -> bool:
    return row.keys() == {"role", "message"}


def calls(transcript: Transcript) -> Iterator[tuple[Session, ToolCall]]:
    project = next((each.parent for each in Path(transcript.path).parents if each.name == _TRANSCRIPTS), None)
    root = _folder_named(project.name, Path(project.anchor)) if project else ""
    return calls_among(uses_in_messages(transcript), adapter.ADAPTER, root)


def _folder_named(slug: str, start: Path) -> str:
    """Only the name of the project's folder tells its root, with dashes for all signs. So the disk has to."""
    if start.drive and start == Path(start.anchor):
        start, slug = Path(f"{slug[0]}:/"), slug[2:]
    try:
        inner = sorted(path for path in start.iterdir() if path.is_dir())
    except OSError:
        return ""
    for folder in inner:
        name = re.sub(r"[^A-Za-z0-9]+", "-", folder.name).strip("-")
        if name == slug:
            return str(folder)
        if slug.startswith(f"{name}-") and (found := _folder_named(slug[len(name) + 1 :], folder)):
            return found
    return ""


READER = Reader(folders, recognises, calls)
