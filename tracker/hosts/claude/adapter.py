"""Translates Claude Code's hook events, and knows the folders that are its own."""

from __future__ import annotations

import os

from guard.analysis.paths import is_windows_path
from tracker.base import events, sessions
from tracker.base.events import Event, Session, ToolCall
from tracker.base.shells import BASH, BASH_OR_ZSH, POWERSHELL, shell_named
from tracker.hosts.dialects.claude_code import FAILURE_EVENT, Dialect
from tracker.hosts.payloads import home_folder, in_response, optional, required, tool_input

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from tracker.base.events import CallEnd
    from tracker.hosts.payloads import Payload
    from tracker.hosts.protocols import Adapter, AwaitedCall

EVENTS = {
    "SessionStart": events.SESSION_START,
    "UserPromptSubmit": events.PROMPT,
    "PreToolUse": events.BEFORE_TOOL,
    "PostToolUse": events.AFTER_TOOL,
    "PostToolUseFailure": events.AFTER_TOOL,
    "Stop": events.SETTLED,
    "StopFailure": events.SETTLED,
    "DirectoryAdded": events.FOLDER_ADDED,
}
POWERSHELL_TOOL = "PowerShell"
SHELL_TOOLS = ("Bash", "Monitor", POWERSHELL_TOOL)
FILE_TOOLS = {
    "Write": "file_path",
    "Edit": "file_path",
    "MultiEdit": "file_path",
    "NotebookEdit": "notebook_path",
}
WORKTREE_TOOL = "ExitWorktree"
# Claude Code's message to its model about background work starts so.
NOTIFICATION = "<task-notification>"
_IDLE_SECONDS = 30 * 60


class ClaudeCode(Dialect):
    """This is the `Adapter` for Claude Code."""

    kinds = EVENTS
    # An error of the API has ended the turn.
    aborts = ("StopFailure",)
    reports_yes = True

    def session_of(self, payload: Payload) -> Session:
        """Returns the session of an event. Its free folders are worked out only if they are asked for."""
        # The payload's cwd is the last resort for the root, since it follows the agent's `cd`.
        session_id = optional(payload, "session_id")
        root = os.environ.get("CLAUDE_PROJECT_DIR") or sessions.root_of("claude", session_id)
        root = root or optional(payload, "cwd") or os.getcwd()
        transcript = optional(payload, "transcript_path")

        def hosts_folders() -> list[str]:
            scratchpad = optional(payload, "scratchpad_dir")
            return own_folders(root, session_id, transcript) + ([scratchpad] if scratchpad else [])

        def users_folders() -> list[str]:
            from tracker.hosts.claude.added_folders import added_folders
            from tracker.hosts.configuration import option_values

            at_start = folders_in_settings(root) + option_values("claude", "--add-dir", several=True)
            return at_start + added_folders(root, session_id, transcript)

        return Session("claude", session_id, root, own_folders=hosts_folders, added_folders=users_folders)

    def call_of(self, payload: Payload, session: Session) -> ToolCall:
        """Returns the call that an event is about: an MCP tool's, a file's edit, or a command.

        The removal of a work tree is given as the git commands that would do the same.
        """
        name = required(payload, "tool_name")
        call = ToolCall(name, optional(payload, "cwd") or session.root, id=optional(payload, "tool_use_id"))
        if name.startswith("mcp__"):
            from tracker.hosts.dialects.server_tools import server_call, usual_names

            names = usual_names(name) or ("", name)
            call = server_call(name, names, payload.get("tool_input"), session.root, call.id)
        if (agent := optional(payload, "agent_id")) and session.transcript:
            own_folder = session.transcript.removesuffix(".jsonl")
            call.transcript = os.path.join(own_folder, "subagents", f"agent-{agent}.jsonl")
        if name in FILE_TOOLS:
            call.writes = (required(tool_input(payload), FILE_TOOLS[name]),)
            call.found = in_response(payload, "originalFile") or in_response(payload, "original_file")
        # Monitor can also watch a socket, and then has no command.
        elif name in SHELL_TOOLS and (name != "Monitor" or "command" in tool_input(payload)):
            call.command = required(tool_input(payload), "command")
            call.shell = POWERSHELL if name == POWERSHELL_TOOL else _chosen_shell(session.root)
            call.background = name == "Monitor" or tool_input(payload).get("run_in_background") is True
        elif name == WORKTREE_TOOL:
            from tracker.hosts.claude.worktrees import command_in_event

            # The session has left the work tree by the time that it is removed.
            call.command, call.cwd = command_in_event(payload, session), session.root
        return call

    def read(self, payload: Payload) -> tuple[Session, Event] | None:
        """Returns the session and the neutral event, also for the two events that only Claude Code has.

        Those are a notification about background work, and a folder that the user has added.
        """
        if optional(payload, "prompt").startswith(NOTIFICATION):
            return self.session_of(payload), Event(events.HOST_NOTICE)
        if payload.get("hook_event_name") == "DirectoryAdded":
            event = Event(events.FOLDER_ADDED)
            event.folder = required(payload, "directory")
            return self.session_of(payload), event
        return super().read(payload)

    def exit_status_in(self, payload: Payload) -> int | None:
        from tracker.hosts.claude import results

        if payload.get("hook_event_name") == FAILURE_EVENT:
            return results.status_of_failure(optional(payload, "error"))
        return results.status_of_success(payload.get("tool_response"))

    def has_left_running(self, payload: Payload, call: ToolCall) -> bool:
        """Tells whether a command goes on in the background, as it also does after Ctrl-B or a time-out."""
        from tracker.hosts.claude import results

        is_task = bool(results.task_started_by(payload.get("tool_response")))
        return is_task or super().has_left_running(payload, call)

    def ends_of(self, calls: Sequence[AwaitedCall], payload: Payload) -> list[CallEnd]:
        from tracker.hosts.claude.ends import ends_of

        return ends_of(calls, payload)

    def can_ask(self, payload: Payload) -> bool:
        return self.is_attended() and optional(payload, "permission_mode") != "dontAsk"

    def is_attended(self) -> bool:
        return os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") != "0"

    def call_limit(self, root: str) -> float:
        """Returns the seconds that it waits on a silent MCP call: half an hour, or less by its variable."""
        given = os.environ.get("MCP_TOOL_TIMEOUT", "")
        return min(int(given) / 1000, _IDLE_SECONDS) if given.isdecimal() and int(given) else _IDLE_SECONDS

    def session_in_environment(self) -> str:
        return os.environ.get("CLAUDE_CODE_SESSION_ID", "")


ADAPTER: Adapter = ClaudeCode()


def folder() -> str:
    return home_folder("CLAUDE_CONFIG_DIR", ".claude")


def state_file() -> str:
    """Returns the path of `.claude.json`, which holds Claude Code's state and the user's MCP servers."""
    return os.path.join(os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~"), ".claude.json")


def own_folders(root: str, session_id: str, transcript: str) -> list[str]:
    """Returns Claude Code's folders for plans, for this project's memory and for this session's scratch."""
    from tracker.git.repositories import top_of

    top = top_of(root)
    # Memory follows the repository, and scratch the folder that it was started in.
    projects = {_slug(root), _slug(top)} if top and os.path.dirname(top) != top else {_slug(root)}
    folders = [os.path.join(folder(), "plans")]
    folders += [os.path.join(folder(), "projects", slug, "memory") for slug in sorted(projects)]
    if session_id.replace("-", "").isalnum():
        user = f"claude-{os.getuid()}" if hasattr(os, "getuid") else "claude"
        temps = ("/tmp", "/private/tmp", *filter(None, map(os.environ.get, ("CLAUDE_CODE_TMPDIR", "TEMP"))))
        folders += [
            f"{temp}/{name}/{_slug(root)}/{session_id}" for temp in temps for name in (user, "claude")
        ]
    if os.path.basename(os.path.dirname(os.path.dirname(transcript))) == "projects":
        folders.append(os.path.join(os.path.dirname(transcript), "memory"))
    return folders


def folders_in_settings(root: str) -> list[str]:
    """Returns the folders that the user's settings add to every Claude Code session in this project."""
    from tracker.hosts.configuration import listed_in, may_be_committed

    folders = listed_in(os.path.join(folder(), "settings.json"), "permissions", "additionalDirectories")
    # A file that comes with a clone must not allow any folder. So the project's shared settings are not read,
    # and the local ones count only if they are not committed.
    local = os.path.join(root, ".claude", "settings.local.json")
    added = listed_in(local, "permissions", "additionalDirectories")
    return folders + added if added and not may_be_committed(local) else folders


def _chosen_shell(root: str) -> str:
    """Returns the shell in which Claude Code runs commands: bash, zsh, or BASH_OR_ZSH if it may be either.

    Claude Code takes the first of two variables that names a bash or a zsh which it can start. Failing that,
    it searches the machine for either.
    """
    if is_windows_path(root):
        return BASH
    for variable in ("CLAUDE_CODE_SHELL", "SHELL"):
        program = os.environ.get(variable, "")
        if shell := shell_named(program):
            return shell if _can_start(program) else BASH_OR_ZSH
    return BASH_OR_ZSH


def _can_start(program: str) -> bool:
    """Tells whether the program is executable, at its path or, for a bare name, on the PATH."""
    folders = [""] if os.path.dirname(program) else os.get_exec_path()
    return any(os.access(os.path.join(folder, program), os.X_OK) for folder in folders)


def _slug(path: str) -> str:
    """Returns the name that Claude Code gives a project's folder: its path with a dash for each sign."""
    return "".join(char if char.isascii() and char.isalnum() else "-" for char in path)
