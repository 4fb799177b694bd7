"""Finds the tool calls in Gemini CLI's transcripts, for the audit."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from glob import escape, glob
from pathlib import Path

from grammar.text import text_of
from guard.analysis.paths import is_windows_path
from tracker.base.events import Session, ToolCall
from tracker.hosts.dialects.server_tools import server_call
from tracker.hosts.dialects.tools import joined
from tracker.hosts.gemini import adapter
from tracker.hosts.protocols import Reader
from tracker.hosts.transcript import Row, Transcript, TranscriptError
from tracker.hosts.transcript_fields import paths_at, rows_at, text_at

_ROOT_FILE = ".project_root"
_MAX_WAITING = 64


def folders() -> list[str]:
    """Returns each project's folder of chats or, if there is none, the pattern that was looked for."""
    # Only the chats count, since the model may leave JSON Lines of its own next to them.
    projects = os.path.join(adapter.folder(), "tmp")
    return sorted(glob(os.path.join(escape(projects), "*", "chats"))) or [
        os.path.join(projects, "*", "chats")
    ]


def recognises(row: Row) -> bool:
    return "projectHash" in row or row.get("type") == "gemini"


def calls(transcript: Transcript) -> Iterator[tuple[Session, ToolCall]]:
    """Yields each call in a Gemini CLI transcript once, in its latest form, with its session."""
    session = Session(
        "gemini",
        "",
        _root_of(transcript.path),
        own_folders=lambda: adapter.own_folders(transcript.path),
        added_folders=adapter.folders_in_settings,
    )
    # A row is written again whenever a status changes, and the user may have edited the call by then.
    latest: dict[str, ToolCall] = {}
    for row in transcript.rows(b'"toolCalls"'):
        for entry in rows_at(row, "toolCalls") if row.get("type") == "gemini" else ():
            if call := _call_in(entry, session.root):
                latest[call.id or repr((row.get("id"), entry.get("args")))] = call
                if len(latest) > _MAX_WAITING:
                    yield session, latest.pop(next(iter(latest)))
    yield from ((session, call) for call in latest.values())


def _call_in(entry: Row, root: str) -> ToolCall | None:
    """Returns the call in a transcript's entry if it uses an MCP, file or shell tool, and otherwise None."""
    name, call_id = text_at(entry, "name"), text_at(entry, "id")
    label = re.fullmatch(r"(\S+) \((.+) MCP Server\)", text_at(entry, "displayName"))
    tool, server = label.groups() if label else ("", "")
    if names := adapter.server_names(name, (server, tool)):
        return server_call(name, names, entry.get("args"), root, call_id)
    if name in adapter.FILE_TOOLS:
        return ToolCall(name, root, id=call_id, writes=paths_at(entry, "args", "file_path"))
    if name != adapter.SHELL_TOOL:
        return None
    cwd, command = joined(root, text_at(entry, "args", "dir_path")), text_at(entry, "args", "command")
    shell = "powershell" if is_windows_path(root) else "bash"
    return ToolCall(name, cwd, id=call_id, command=command or None, shell=shell)


def _root_of(path: str) -> str:
    """Returns the project's root from the marker file above a transcript, or raises a TranscriptError.

    A session's transcript lies in `chats`, and a subagent's one level further down.
    """
    for folder in Path(path).parents[:3]:
        marker = folder / _ROOT_FILE
        if marker.is_file() and (root := text_of(marker.read_bytes(), "replace").strip()):
            return root
    raise TranscriptError(f"no {_ROOT_FILE} file beside or above it names the project's folder")


READER = Reader(folders, recognises, calls)
