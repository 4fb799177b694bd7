"""pi's session files."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from guard.settings import SettingsError
from guard.settings.files import parse_object, read_content
from tracker.audit.readers.fields import paths_at, rows_at, text_at, without_scheme
from tracker.audit.transcript import Row, Transcript, TranscriptError, opening_rows
from tracker.events import Session, ToolCall

TITLE = "pi"
_SHELL_TOOLS = ("bash", "powershell")
_FILE_TOOLS = ("write", "edit", "replace", "insert")
_UNICODE_SPACES = re.compile("[\u00a0\u2000-\u200a\u202f\u205f\u3000]")


def folders() -> list[str]:
    """All of them, since moving the folder leaves the earlier sessions where they were."""
    settings_files = (_settings_file(), os.path.join(".pi", "settings.json"))
    moved = (os.environ.get("PI_CODING_AGENT_SESSION_DIR"), *map(_session_folder_in, settings_files))
    return [os.path.join(_agent_folder(), "sessions"), *map(os.path.expanduser, filter(None, moved))]


def recognises(row: Row) -> bool:
    return (row.get("type") == "session" and "cwd" in row) or ("parentId" in row and "message" in row)


def calls(transcript: Transcript) -> Iterator[tuple[Session, ToolCall]]:
    header = next((row for row in opening_rows(transcript.path) if row.get("type") == "session"), None)
    root = text_at(header, "cwd")
    if not root:
        raise TranscriptError("no row names the project's folder")
    session = Session("pi", text_at(header, "id"), root, host_files=[_settings_file()], tracking=True)
    for row in transcript.rows(b'"toolCall"', b'"nestedCalls"'):
        for entry in _entries(row):
            # Some providers number the calls of every reply from zero.
            call_id = text_at(entry, "id") and f"{text_at(row, 'id')}/{text_at(entry, 'id')}"
            name = text_at(entry, "name")
            if name in _SHELL_TOOLS:
                command = text_at(entry, "arguments", "command") or None
                yield session, ToolCall(name, root, id=call_id, command=command, shell=name)
            elif name in _FILE_TOOLS:
                paths = map(_as_opened, paths_at(entry, "arguments", "path"))
                yield session, ToolCall(name, root, id=call_id, writes=paths)


def _entries(row: Row) -> list[Row]:
    """The model's calls, and those that its scripts made. What the user typed has another role."""
    role = text_at(row, "message", "role")
    if role == "assistant":
        return [block for block in rows_at(row, "message", "content") if block.get("type") == "toolCall"]
    return rows_at(row, "message", "nestedCalls", "calls") if role == "toolResult" else []


def _as_opened(raw: str) -> str:
    return without_scheme(_UNICODE_SPACES.sub(" ", raw).removeprefix("@"))


def _agent_folder() -> str:
    return os.path.expanduser(os.environ.get("PI_CODING_AGENT_DIR") or os.path.join("~", ".pi", "agent"))


def _settings_file() -> str:
    return os.path.join(_agent_folder(), "settings.json")


def _session_folder_in(settings_file: str) -> str:
    try:
        return text_at(parse_object(read_content(settings_file) or b"{}"), "sessionDir")
    except SettingsError:
        return ""
