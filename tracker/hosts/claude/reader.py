"""Finds the tool calls in Claude Code's transcripts, for the audit."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from guard.analysis.paths import is_windows_path
from tracker.base.events import Session, ToolCall
from tracker.base.shells import BASH, BASH_OR_ZSH, POWERSHELL, shell_named
from tracker.hosts.claude import adapter, added_folders, worktrees
from tracker.hosts.dialects.server_tools import server_call, usual_names
from tracker.hosts.protocols import Reader
from tracker.hosts.transcript import Row, Transcript, TranscriptError, opening_rows
from tracker.hosts.transcript_fields import paths_at, rows_at, text_at, value_at

_MARKS = [
    text.encode()
    for text in ('"tool_use"', '"environment"', f'"{worktrees.STATE_ROW}"', added_folders.RESULT_MARK)
]


def folders() -> list[str]:
    return [os.path.join(adapter.folder(), "projects")]


def recognises(row: Row) -> bool:
    """Tells whether a transcript's row is one that only Claude Code writes."""
    # Another host has copied the outside of these rows.
    if "systemPayload" in row or value_at(row, "message", "parts"):
        return False
    if "sessionId" in row or "leafUuid" in row:
        return "type" in row
    return row.get("type") == "assistant" and "message" in row


def calls(transcript: Transcript) -> Iterator[tuple[Session, ToolCall]]:
    """Yields each call in a Claude Code transcript that the guard would judge, with its session.

    It follows the shell, the added folders and the work tree as they change from row to row.
    """
    main = _main_transcript(transcript.path)
    root = _first_folder(main) or _first_folder(transcript.path)
    # The folders that the user has added by the row that is being read.
    added: frozenset[str] = frozenset()

    # A resumed session goes on under a new id, which has a scratch folder of its own.
    @lru_cache(maxsize=8)
    def session_for(session_id: str, added: frozenset[str]) -> Session:
        return Session(
            "claude",
            session_id,
            root,
            own_folders=lambda: adapter.own_folders(root, session_id, main),
            added_folders=lambda: [*adapter.folders_in_settings(root), *added],
        )

    # Older versions do not record their shell, and a subagent has that of its parent.
    shell = _first_shell(main) or (BASH if is_windows_path(root) else BASH_OR_ZSH)
    worktree_state = None
    for row in transcript.rows(*_MARKS):
        shell = _shell_in(row) or shell
        if folder := added_folders.folder_added_by(row):
            added |= {folder}
        if row.get("type") == worktrees.STATE_ROW:
            worktree_state = row
        # Rows of other types, such as call-started, repeat these.
        blocks = rows_at(row, "message", "content") if row.get("type") == "assistant" else []
        for block in blocks:
            cwd = text_at(row, "cwd") or root
            if call := _call_in(block, root, cwd, shell) or _worktree_removal_in(block, root, worktree_state):
                if not root:
                    raise TranscriptError("no row names the project's folder")
                yield session_for(text_at(row, "sessionId"), added), call


def _call_in(block: Row, root: str, cwd: str, shell: str) -> ToolCall | None:
    """Returns the call in a message's block if it uses an MCP, file or shell tool, and otherwise None."""
    name, call_id = text_at(block, "name"), text_at(block, "id")
    if block.get("type") != "tool_use":
        return None
    if names := usual_names(name):
        return server_call(name, names, block.get("input"), root, call_id)
    if name in adapter.FILE_TOOLS:
        return ToolCall(name, cwd, id=call_id, writes=paths_at(block, "input", adapter.FILE_TOOLS[name]))
    # Monitor can also watch a socket, and then has no command.
    if name in adapter.SHELL_TOOLS and (name != "Monitor" or value_at(block, "input", "command")):
        command = text_at(block, "input", "command") or None
        shell = POWERSHELL if name == adapter.POWERSHELL_TOOL else shell
        return ToolCall(name, cwd, id=call_id, command=command, shell=shell)
    return None


def _worktree_removal_in(block: Row, root: str, worktree_state: Row | None) -> ToolCall | None:
    """Returns a call with the matching git command if the block removes a work tree, or else None."""
    if text_at(block, "name") != adapter.WORKTREE_TOOL:
        return None
    command = worktrees.command_in_transcript(block.get("input"), worktree_state)
    return (
        ToolCall(adapter.WORKTREE_TOOL, root, id=text_at(block, "id"), command=command) if command else None
    )


def _main_transcript(path: str) -> str:
    """Returns the transcript of a subagent's session, or `path` itself if it is no subagent's.

    A subagent starts wherever its parent has gone with `cd`, so only the parent's file has the root.
    """
    folder = next((folder for folder in Path(path).parents[:3] if folder.name == "subagents"), None)
    return f"{folder.parent}.jsonl" if folder else path


def _first_folder(path: str) -> str:
    """Returns the first working folder that a transcript names, or ""."""
    rows = opening_rows(path, b'"cwd"') if os.path.isfile(path) else ()
    return next(filter(None, (text_at(row, "cwd") for row in rows)), "")


def _shell_in(row: Row) -> str | None:
    """Returns the shell in a row about the environment, such as `zsh (login shell: fish)`, or None."""
    return shell_named(text_at(row, "attachment", "snapshot", "shell").partition(" ")[0])


def _first_shell(path: str) -> str | None:
    """Returns the first shell that a transcript's opening rows name, or None."""
    rows = opening_rows(path, b'"cwd"') if os.path.isfile(path) else ()
    return next(filter(None, map(_shell_in, rows)), None)


READER = Reader(folders, recognises, calls)
