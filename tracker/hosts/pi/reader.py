"""Finds the tool calls in pi's session files, for the audit."""

from __future__ import annotations

import os
from collections.abc import Iterator

from guard.settings import SettingsError
from guard.settings.files import parse_object, read_content
from tracker.base.events import Session, ToolCall
from tracker.base.shells import BASH, POWERSHELL, one_of
from tracker.base.tools import Shell
from tracker.hosts.configuration import settings_in
from tracker.hosts.dialects.server_tools import server_call, usual_names
from tracker.hosts.pi.calls import READING_TOOLS, SCRIPT_TOOL, named_file
from tracker.hosts.pi.settings import folder, session_of
from tracker.hosts.protocols import Reader
from tracker.hosts.transcript import Row, Transcript, TranscriptError, opening_rows
from tracker.hosts.transcript_fields import rows_at, text_at

_FILE_TOOLS = ("write", "edit", "replace", "insert")


def folders() -> list[str]:
    """Returns pi's usual folder of sessions, and any that a variable or a setting names in its place.

    All of them count, since moving the folder leaves the earlier sessions where they were.
    """
    settings_files = (os.path.join(base, "settings.json") for base in (folder(), ".pi"))
    moved = (os.environ.get("PI_CODING_AGENT_SESSION_DIR"), *map(_session_folder_in, settings_files))
    return [os.path.join(folder(), "sessions"), *map(os.path.expanduser, filter(None, moved))]


def recognises(row: Row) -> bool:
    return (row.get("type") == "session" and "cwd" in row) or ("parentId" in row and "message" in row)


def calls(transcript: Transcript) -> Iterator[tuple[Session, ToolCall]]:
    """Yields each call in a pi session file, with the session, but for those of pi's reading tools."""
    header = next((row for row in opening_rows(transcript.path) if row.get("type") == "session"), None)
    root = text_at(header, "cwd")
    if not root:
        raise TranscriptError("no row names the project's folder")
    session, _ = session_of({"sessionId": text_at(header, "id"), "cwd": root})
    shells = {"bash": _shell_by_settings(root), "powershell": POWERSHELL}
    for row in transcript.rows(b'"toolCall"', b'"nestedCalls"'):
        for entry in _tool_calls_in(row):
            # Some providers number the calls of every reply from zero.
            id_in_reply = text_at(entry, "id")
            call_id = f"{text_at(row, 'id')}/{id_in_reply}" if id_in_reply else ""
            name = text_at(entry, "name")
            if name in shells:
                command = text_at(entry, "arguments", "command") or None
                yield session, ToolCall(name, root, id=call_id, command=command, shell=shells[name])
            elif name in _FILE_TOOLS:
                yield session, ToolCall(name, root, id=call_id, writes=_paths_written_by(entry, root))
            elif name not in (*READING_TOOLS, SCRIPT_TOOL):
                names = usual_names(name) or ("", name)
                yield session, server_call(name, names, entry.get("arguments"), root, call_id)


def _shell_by_settings(root: str) -> str:
    """Returns the shell that pi's tool `bash` may have run in this project, going by today's settings.

    A transcript does not record `shellPath`. One that is set today may be newer, so bash counts too.
    """
    files = [os.path.join(base, "settings.json") for base in (folder(), os.path.join(root, ".pi"))]
    return one_of({BASH, *(Shell(text_at(settings_in(file), "shellPath")).language for file in files)})


def _tool_calls_in(row: Row) -> list[Row]:
    """Returns the model's tool calls in a row, or those that its script made.

    What the user typed has another role, and is left out.
    """
    role = text_at(row, "message", "role")
    if role == "assistant":
        return [block for block in rows_at(row, "message", "content") if block.get("type") == "toolCall"]
    return rows_at(row, "message", "nestedCalls", "calls") if role == "toolResult" else []


def _paths_written_by(entry: Row, root: str) -> list[str]:
    """Returns the resolved path that a file tool's call names, as a list.

    An edit that names only anchors has none.
    """
    arguments = entry.get("arguments")
    try:
        path = named_file(arguments, root) if isinstance(arguments, dict) else None
    except ValueError:  # The path is a URL that pi would refuse too.
        return []
    return [path] if path else []


def _session_folder_in(settings_file: str) -> str:
    """Returns the `sessionDir` in one of pi's settings files, or ""."""
    try:
        return text_at(parse_object(read_content(settings_file) or b"{}"), "sessionDir")
    except SettingsError:
        return ""


READER = Reader(folders, recognises, calls)
