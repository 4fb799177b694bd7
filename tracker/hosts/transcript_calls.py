"""Turns the tool uses in a transcript into calls, for a host whose tools are described by `Tools`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from tracker.base.events import Session, ToolCall
from tracker.hosts.dialects.copies import CopiedDialect
from tracker.hosts.transcript import Transcript, TranscriptError, opening_rows
from tracker.hosts.transcript_fields import rows_at, text_at

# A tool's name, its arguments and the call's id.
Use = tuple[str, object, str]


def calls_among(
    uses: Iterable[Use], host: CopiedDialect, root: str, session_id: str = "", transcript: str = ""
) -> Iterator[tuple[Session, ToolCall]]:
    """Yields a call, with its session, for each of a transcript's tool uses that the guard would judge.

    It raises a TranscriptError if there is such a call and the project's `root` is not known.
    """
    payload = {"transcript_path": transcript}
    session = Session(host.name, session_id, root, own_folders=lambda: host.own_folders(payload, session_id))
    for name, arguments, call_id in uses:
        if call := host.call_with(name, arguments, root, root, call_id):
            if not root:
                raise TranscriptError("nothing names the project's folder")
            yield session, call


def root_at(path: str, *keys: str) -> str:
    """Returns the project's root: the first text under the nested `keys` in the opening rows, or ""."""
    return next(filter(None, (text_at(row, *keys) for row in opening_rows(path))), "")


def uses_in_messages(transcript: Transcript) -> Iterator[Use]:
    """Yields the name, arguments and id of each tool use, for rows in the form of Anthropic's API."""
    for row in transcript.rows(b'"tool_use"'):
        for block in rows_at(row, "message", "content"):
            if block.get("type") == "tool_use":
                yield text_at(block, "name"), block.get("input"), text_at(block, "id")
