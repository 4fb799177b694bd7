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
    """Yields the calls in a Cursor transcript. The project's root is found from the transcript's path."""
    project = next(
        (folder.parent for folder in Path(transcript.path).parents if folder.name == _TRANSCRIPTS), None
    )
    root = _folder_named(project.name, Path(project.anchor)) if project else ""
    return calls_among(uses_in_messages(transcript), adapter.ADAPTER, root)


def _folder_named(slug: str, start: Path) -> str:
    """Searches the disk below `start` for the folder whose path gives `slug`, and returns it or "".

    Cursor records a project's root only as such a slug, which is the path with dashes for all signs.
    """
    if start.drive and start == Path(start.anchor):
        # On Windows the slug starts with the drive's letter and a dash.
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
