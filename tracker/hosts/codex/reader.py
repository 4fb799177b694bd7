"""Finds the tool calls in Codex's transcripts, for the audit.

A call has a request, an item, or both. The item tells the real shell and folder, and is the only trace of a
call made from the JavaScript tool. The request is the only trace in older versions, and of a denied call.
"""

from __future__ import annotations

import json
import ntpath
import os
import shlex
from collections import deque
from collections.abc import Iterator

from guard.programs.patches import patched_paths
from tracker.base.events import Session, ToolCall
from tracker.base.shells import BASH, POWERSHELL, shell_named, unnamed_shell
from tracker.hosts.codex import adapter
from tracker.hosts.dialects.server_tools import server_call, usual_names
from tracker.hosts.dialects.tools import joined
from tracker.hosts.protocols import Reader
from tracker.hosts.transcript import Row, Transcript, TranscriptError
from tracker.hosts.transcript_fields import rows_at, text_at, value_at, without_scheme

_FOLDER_ROWS = ("session_meta", "turn_context")
_REQUESTS = ("function_call", "custom_tool_call", "local_shell_call")
_ITEMS = ("CommandExecution", "FileChange", "McpToolCall")
_MARKS = [f'"{name}"'.encode() for name in (*_FOLDER_ROWS, *_REQUESTS, *_ITEMS)]
_ENVIRONMENT_TAG = "<environment_context>"
_SHELL_TOOLS = ("exec_command", "shell", "shell_command", "container.exec")
_PATCH_TOOL = "apply_patch"
_MAX_WAITING = 64


def folders() -> list[str]:
    return [os.path.join(adapter.folder(), name) for name in ("sessions", "archived_sessions")]


def recognises(row: Row) -> bool:
    return "payload" in row and row.get("type") in (*_FOLDER_ROWS, "response_item", "event_msg")


def calls(transcript: Transcript) -> Iterator[tuple[Session, ToolCall]]:
    """Yields each call in a Codex transcript once, with its session.

    A request waits for the item that reports its end, which then takes its place. A request that gets none is
    yielded itself.
    """
    session = None
    cwd = ""
    login_shell = None
    waiting: deque[ToolCall] = deque()
    for row in transcript.rows(*_MARKS, _ENVIRONMENT_TAG.encode()):
        payload = row.get("payload")
        if row.get("type") in _FOLDER_ROWS:
            cwd = without_scheme(text_at(payload, "cwd")) or cwd
            if cwd and session is None:
                session = Session(
                    "codex", text_at(payload, "id"), cwd, added_folders=adapter.folders_in_settings
                )
        elif named := _login_shell_in(payload):
            login_shell = named
        elif session is None:
            continue
        elif text_at(payload, "type") in _REQUESTS and (
            request := _call_in_request(payload, cwd, login_shell)
        ):
            waiting.append(request)
            if len(waiting) > _MAX_WAITING:
                yield session, waiting.popleft()
        elif text_at(payload, "type") == "item_completed" and (
            call := _call_in_item(value_at(payload, "item"), cwd)
        ):
            _drop_request(waiting, call)
            yield session, call
    if session is None:
        raise TranscriptError("no row names the project's folder")
    yield from ((session, request) for request in waiting)


def _login_shell_in(payload: object) -> str | None:
    """Returns the shell in Codex's message to its model about the environment, or None for other rows."""
    for part in rows_at(payload, "content") if text_at(payload, "role") == "user" else ():
        text = text_at(part, "text")
        if text.startswith(_ENVIRONMENT_TAG):
            return shell_named(text.partition("<shell>")[2].partition("</shell>")[0])
    return None


def _call_in_request(payload: object, cwd: str, login_shell: str | None) -> ToolCall | None:
    """Returns the call that the model has requested, or None if it is no MCP call, patch or command."""
    name, call_id = text_at(payload, "name"), text_at(payload, "call_id")
    try:
        arguments = value_at(payload, "action") or json.loads(text_at(payload, "arguments"))
    except (ValueError, RecursionError):
        arguments = None
    # Newer versions have the server in a field of its own.
    namespace = text_at(payload, "namespace").removesuffix("__")
    if names := usual_names(f"{namespace}__{name}" if namespace else name):
        return server_call(name, names, arguments, cwd, call_id)
    if name == _PATCH_TOOL:
        return _patch_call(text_at(payload, "input") or text_at(arguments, "input"), cwd, call_id)
    if name not in _SHELL_TOOLS and text_at(payload, "type") != "local_shell_call":
        return None
    cwd = joined(cwd, text_at(arguments, "workdir") or text_at(arguments, "working_directory"))
    command = text_at(arguments, "cmd") or value_at(arguments, "command")
    if isinstance(command, str) and (shell := text_at(arguments, "shell")):
        command = [shell, "-c", command]
    return _command_call(command, cwd, call_id, login_shell)


def _call_in_item(item: object, cwd: str) -> ToolCall | None:
    """Returns the call that a completed item reports: a command, an MCP call or changes to files.

    It is None for any other item, and for a command that the user has typed.
    """
    kind, call_id = text_at(item, "type"), text_at(item, "id")
    is_typed_by_user = text_at(item, "source").replace("_", "").lower() == "usershell"
    if kind == "CommandExecution" and not is_typed_by_user:
        return _command_call(
            value_at(item, "command"), joined(cwd, without_scheme(text_at(item, "cwd"))), call_id
        )
    if kind == "McpToolCall":
        server, tool = text_at(item, "server"), text_at(item, "tool")
        return server_call(tool, (server, tool), value_at(item, "arguments"), cwd, call_id)
    if kind != "FileChange":
        return None
    writes, deletes = [], []
    changes = value_at(item, "changes")
    for path, change in changes.items() if isinstance(changes, dict) else ():
        moved_to = text_at(change, "move_path")
        if moved_to or text_at(change, "type") == "delete":
            deletes.append(without_scheme(path))
        if text_at(change, "type") != "delete":
            writes.append(without_scheme(moved_to or path))
    return ToolCall(_PATCH_TOOL, cwd, id=call_id, writes=writes, deletes=deletes)


def _command_call(command: object, cwd: str, call_id: str, login_shell: str | None = None) -> ToolCall:
    """Returns the call for a `command`, which is text for the user's shell or a list of words.

    A list that starts with `apply_patch` gives the call of a patch. Anything else gives a call with no
    command.
    """
    call = ToolCall("Bash", cwd, id=call_id)
    if isinstance(command, str):
        call.command, call.shell = command, login_shell or unnamed_shell(cwd)
    elif isinstance(command, list) and command and all(isinstance(word, str) for word in command):
        if command[0] == _PATCH_TOOL:
            return _patch_call(command[-1], cwd, call_id)
        call.command, call.shell = _script_in(command)
    if call.command and adapter.is_patch(call.command):
        call.shell = BASH
    return call


def _script_in(argv: list[str]) -> tuple[str, str]:
    """Returns the shell text that a list of words runs, and the shell that it is written for.

    That is the script of a shell's `-c`, or else the words themselves, quoted for bash.
    """
    program = ntpath.basename(argv[0]).lower().removesuffix(".exe")
    shell = BASH if program in ("sh", "dash") else shell_named(program)
    if shell and argv[1:-1] in (["-c"], ["-lc"]):
        return argv[-1], shell
    if program in ("pwsh", "powershell") and len(argv) > 2 and argv[-2].lower() in ("-command", "-c"):
        return argv[-1], POWERSHELL
    return shlex.join(argv), BASH


def _patch_call(patch: str, cwd: str, call_id: str) -> ToolCall:
    writes, deletes = patched_paths(patch)
    return ToolCall(_PATCH_TOOL, cwd, id=call_id, writes=writes, deletes=deletes)


def _drop_request(waiting: deque[ToolCall], item: ToolCall) -> None:
    """Removes the request that the completed `item` answers from those that are `waiting`.

    An item may have an id of its own, as a patch sent through the shell has. Then its content tells.
    """
    request = next((call for call in waiting if call.id and call.id == item.id), None)
    request = request or next((call for call in reversed(waiting) if _is_same(call, item)), None)
    if request:
        waiting.remove(request)


def _is_same(request: ToolCall, item: ToolCall) -> bool:
    """Tells whether a request and a completed item have the same command, or change the same file names."""
    if item.command is not None:
        return request.command == item.command
    # A request's paths may be relative, and an item's are not.
    writes, deletes = patched_paths(request.command) if request.command else (request.writes, request.deletes)
    names = set(map(ntpath.basename, writes + deletes))
    return bool(names) and names == set(map(ntpath.basename, item.writes + item.deletes))


READER = Reader(folders, recognises, calls)
