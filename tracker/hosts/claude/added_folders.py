"""Finds the folders that the user has given to a running session with `/add-dir`.

The transcript lists the folders that hold now, but among them those from settings that came with a clone. So
a listed folder is free only if the user has added it. The command's result in the transcript tells that. So
does an event, which is the only trace that outlives `/clear`.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from tracker.base import sessions
from tracker.base.storage import key_of
from tracker.hosts.transcript_fields import text_at, value_at
from tracker.hosts.transcript_tail import latest_rows, time_of

if TYPE_CHECKING:
    from tracker.hosts.transcript import Row

# Each row that tells of an added folder has this text.
RESULT_MARK = "<local-command-stdout>Added "
_RESULT = re.compile(rf"{RESULT_MARK}(.+?) as a working directory")
_TEXT_STYLE = re.compile(r"\x1b\[\d+m")
_LISTED = "additionalWorkingDirectories"


def added_folders(root: str, session_id: str, transcript: str) -> list[str]:
    """Returns the folders that the user has added with `/add-dir`, and that this session still has.

    A folder counts if the transcript's latest list of folders has it, or if it was added after that list.
    """
    # When each folder was last added to this session, in nanoseconds. For another session's it is 0.
    added_at: dict[str, int] = {}
    for record in sessions.folders_added_in(root):
        time = record["time"] if record["session"] == key_of("claude", session_id) else 0
        added_at[record["folder"]] = max(time, added_at.get(record["folder"], 0))
    listed, listed_at = None, 0
    for row in latest_rows(transcript, [f'"{_LISTED}"', RESULT_MARK]):
        listing = value_at(row, "attachment", "snapshot", _LISTED)
        if folder := folder_added_by(row):
            added_at[folder] = max(time_of(row), added_at.get(folder, 0))
        elif listed is None and isinstance(listing, list):
            listed, listed_at = listing, time_of(row)
    return [folder for folder, time in added_at.items() if time > listed_at or folder in (listed or ())]


def folder_added_by(row: Row) -> str:
    """Returns the folder that a row reports as added by `/add-dir`, or "" for any other row."""
    is_own_result = row.get("type") == "user" and row.get("rowSource") == "local"
    found = _RESULT.match(text_at(row, "message", "content")) if is_own_result else None
    return _TEXT_STYLE.sub("", found[1]) if found else ""
