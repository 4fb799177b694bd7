"""Declares Ringfence's tools to pi, and runs them for its model."""

from __future__ import annotations

import os

from grammar.errors import RingfenceError
from tracker.base.events import Session
from tracker.base.tools import Shell, Tool, Use
from tracker.dispatch import handle
from tracker.features import tools_for
from tracker.hosts.payloads import optional, required
from tracker.hosts.pi import settings
from tracker.hosts.pi.calls import SHELL_TOOLS, SPAWN_TOOL, arguments_of, standing_tools
from tracker.hosts.pi.channel import Message
from tracker.hosts.pi.controls import Controls
from tracker.hosts.pi.dialog import user_agrees

# More than the longest patience, and less than the extension's deadline for `run_tool`.
_CALL_SECONDS = 24.5 * 3600
# pi's system prompt lists only tools with a snippet, and recommends bash.
_PROMPTING = {
    SPAWN_TOOL: {
        "promptSnippet": "Run a shell command",
        "promptGuidelines": [f"bash and powershell are blocked. Use {SPAWN_TOOL} for every shell command."],
    }
}


def declared_tools(session: Session) -> list[Message]:
    return [declaration_of(tool) for tool in standing_tools(session)]


def declaration_of(tool: Tool) -> Message:
    """Returns one of our tools in the form in which pi registers it."""
    declared = {"name": tool.name, "description": tool.description, "parameters": dict(tool.parameters)}
    return declared | _PROMPTING.get(tool.name, {})


def redirection(session: Session, fields: Message, context: Message) -> str:
    """Returns the message that sends a call of pi's shell to `it_spawn` instead, or "" if it may run.

    The agent keeps its shell if it does not have that tool, or the feature `jobs` is off.
    """
    name = fields.get("toolName")
    active = context.get("activeTools") or ()
    if name not in SHELL_TOOLS or SPAWN_TOOL not in active or "jobs" not in session.settings.features:
        return ""
    shell = ', `shell` set to "powershell"' if name == "powershell" else ""
    return f"{name} is blocked. Call {SPAWN_TOOL} with the same `command`{shell} and a `patience` in seconds."


def run_tool(session: Session, fields: Message, context: Message, pi: Controls) -> Message:
    """Runs one of our tools for pi's model, and returns its result. A RingfenceError becomes a failed one."""
    name = required(fields, "toolName")
    tool = next((tool for tool in tools_for(session) if tool.name == name), None)
    use = Use(
        session,
        arguments_of(fields),
        ask=lambda answer: user_agrees(pi, session, answer) if pi.has_ui else None,
        tell=lambda text: pi.notify(text, "warning"),
        is_cancelled=pi.is_cancelled,
        seconds=_CALL_SECONDS,
        shell=shell_in(context),
        dispatch=handle,
    )
    try:
        if tool is None:
            raise RingfenceError(f"The tool {name} has been switched off.")
        return result_of(tool.run(use), failed=False)
    except RingfenceError as error:
        return result_of(str(error), failed=True)


def result_of(text: str, *, failed: bool) -> Message:
    """Returns text as a tool's result, in pi's form."""
    return {"content": [{"type": "text", "text": text}], "details": {}, "isError": failed}


def shell_in(context: Message) -> Shell:
    """Returns how pi runs commands: its shell, its prefix, and its own `bin` folder if PATH lacks that."""
    programs = os.path.abspath(os.path.join(settings.folder(), "bin"))
    folders = () if programs in os.get_exec_path() else (programs,)
    return Shell(optional(context, "shellPath"), optional(context, "shellCommandPrefix"), folders)
