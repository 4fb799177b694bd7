"""Turns pi's tool calls into `ToolCall`s."""

from __future__ import annotations

from typing import Any

from tracker import features
from tracker.base.events import ServerTool, Session, ToolCall
from tracker.base.tools import Shell, Tool
from tracker.gate.verdicts import with_prefix
from tracker.hosts.dialects.server_tools import server_call, usual_names
from tracker.hosts.payloads import PayloadError, optional, required
from tracker.hosts.pi.hashlines import Anchors, anchors_in
from tracker.hosts.pi.paths import resolved
from tracker.hosts.transcript_fields import integer_at

SHELL_TOOLS = ("bash", "powershell")
SPAWN_TOOL = "it_spawn"
SAVE_TOOL = "save_park"
READING_TOOLS = ("read", "grep", "find", "ls")
# The calls that its scripts make have events of their own.
SCRIPT_TOOL = "codemode"
_FILE_TOOLS = ("write", "edit", "undo_last_change")
_ANCHOR_TOOLS = ("replace", "insert")


def arguments_of(event: dict[str, Any]) -> dict[str, Any]:
    arguments = event.get("input")
    if not isinstance(arguments, dict):
        raise PayloadError("the event's input is missing or is not an object")
    return arguments


def call_of(event: dict[str, Any], session: Session, anchors: Anchors, shell: Shell) -> ToolCall:
    """Returns the call that one of pi's tool events is about.

    `shell` is how pi runs its tool `bash`. An edit whose file cannot be told has no `writes`, and is opaque.
    """
    name, arguments = required(event, "toolName"), arguments_of(event)
    call = ToolCall(
        name, session.root, id=optional(event, "toolCallId"), parent=optional(event, "parentToolCallId")
    )
    if names := usual_names(name):
        return server_call(name, names, arguments, session.root, call.id)
    if name in SHELL_TOOLS:
        call.command, call.shell = required(arguments, "command"), name
        call.exit_status = integer_at(event, "exitStatus")
        if isinstance(seconds := event.get("seconds"), int | float):
            call.seconds = seconds
        if name == "bash":
            call.shell = shell.language
            call.command = with_prefix(session, shell.prefix, call.command, call.shell)
    elif is_edit(event):
        named = named_file(arguments, session.root)
        files = anchors.files_of(anchors_in(name, arguments))
        # A move has two files, and its path names only one of them.
        if files is not None or name != "move":
            call.writes = tuple(dict.fromkeys(filter(None, [named, *(files or ())])))
        call.opaque = not call.writes
    elif _is_from_other_extension(name, session):
        call.served, call.shell = ServerTool("", name, arguments), shell.language
    return call


def _is_from_other_extension(name: str, session: Session) -> bool:
    """Tells whether another extension than ours has added the tool, which is no shell and no edit."""
    is_known = name in (*READING_TOOLS, SCRIPT_TOOL, SAVE_TOOL)
    return not is_known and all(tool.name != name for tool in standing_tools(session))


def standing_tools(session: Session) -> list[Tool]:
    """Returns our tools that the model has all the time. `save_park` is left out: it is lent on request.

    A session that never parks thus never imports that tool.
    """
    names = (feature for feature in session.settings.features if feature != "parks")
    return [tool for name in names for tool in features.tools_of(name)]


def is_edit(event: dict[str, Any]) -> bool:
    """Tells whether the event is about a tool that edits a file, by a path or by line anchors."""
    name = required(event, "toolName")
    if usual_names(name):
        return False
    return name in _FILE_TOOLS or name in _ANCHOR_TOOLS or bool(anchors_in(name, arguments_of(event)))


def named_file(arguments: dict[str, Any], cwd: str) -> str | None:
    """Returns the absolute path that a tool's arguments name, as pi would resolve it, or None."""
    path = optional(arguments, "path") or optional(arguments, "file_path")
    return resolved(path, cwd) if path else None
