"""Lists the hosts. Each part of a host is imported when it is first asked for."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from tracker.hosts.payloads import Payload
    from tracker.hosts.protocols import Adapter, Reader
    from tracker.hosts.setup.host import Host


class Home:
    """A home names a host's package. A host that never runs `ringfence-hook` has no `ADAPTER`.

    `has_sent` tells its events from the others', since hosts run each other's hooks. It is here so that no
    hook has to import every adapter.
    """

    __slots__ = ("package", "runs_hook", "has_sent")

    def __init__(
        self, package: str, has_sent: Callable[[Payload], object] | None = None, *, runs_hook: bool = True
    ) -> None:
        self.package = package
        self.has_sent = has_sent
        self.runs_hook = runs_hook


def _transcript_path_has(event: Payload, part: str) -> bool:
    return part in str(event.get("transcript_path")).replace("\\", "/")


def _is_from_copilot(event: Payload) -> bool:
    """Tells whether Copilot has sent the hook event, from its command line or from VS Code.

    Its variable alone proves nothing: an agent that is started from its shell has that too.
    """
    if "hook_event_name" not in event:
        return "sessionId" in event and "workspaceRoot" not in event
    editor_tools = ("_terminal", "_into_file", "_in_file", "create_file", "run_task")
    if _transcript_path_has(event, ".copilot-chat/") or str(event.get("tool_name")).endswith(editor_tools):
        return True
    has_its_shape = "timestamp" in event or event.get("tool_name") in ("Bash", "Write", "Edit")
    return "COPILOT_CLI" in os.environ and has_its_shape and "permission_mode" not in event


def _is_from_qwen(event: Payload) -> bool:
    return _transcript_path_has(event, "/.qwen/") or (
        "QWEN_PROJECT_DIR" in os.environ and "timestamp" in event
    )


def _is_from_droid(event: Payload) -> bool:
    return _transcript_path_has(event, "/.factory/") or (
        "FACTORY_PROJECT_DIR" in os.environ and not _transcript_path_has(event, "/projects/")
    )


# `install` and `doctor` take the hosts in this order, and so does the search for an event's sender.
HOMES = {
    "pi": Home("tracker.hosts.pi", runs_hook=False),
    "claude": Home("tracker.hosts.claude", lambda event: _transcript_path_has(event, "/.claude/projects/")),
    "codex": Home(
        "tracker.hosts.codex", lambda event: "turn_id" in event or _transcript_path_has(event, "/rollout-")
    ),
    "gemini": Home("tracker.hosts.gemini", lambda event: _transcript_path_has(event, "/.gemini/tmp/")),
    "cursor": Home(
        "tracker.hosts.cursor", lambda event: "conversation_id" in event or "cursor_version" in event
    ),
    "grok": Home("tracker.hosts.grok", lambda event: "workspaceRoot" in event),
    "kimi": Home("tracker.hosts.kimi", lambda event: "kimi" in str(event.get("client_type"))),
    "opencode": Home("tracker.hosts.opencode", lambda event: event.get("plugin_of") == "opencode"),
    "kilo": Home("tracker.hosts.kilo", lambda event: event.get("plugin_of") == "kilo"),
    "qwen": Home("tracker.hosts.qwen", _is_from_qwen),
    "droid": Home("tracker.hosts.droid", _is_from_droid),
    "copilot": Home("tracker.hosts.copilot", _is_from_copilot),
}
# Agents that have no hooks of ours, and may still be started with `ringfence run`.
_STATES_WITHOUT_HOOKS = {
    "aider": ("~/.aider", "./.aider.chat.history.md", "./.aider.input.history", "./.aider.tags.cache*"),
    "amp": ("$XDG_DATA_HOME/amp",),
    "cline": ("~/.cline",),
    "crush": ("$XDG_DATA_HOME/crush", "./.crush"),
    "goose": ("$XDG_CONFIG_HOME/goose", "$XDG_DATA_HOME/goose", "$XDG_STATE_HOME/goose"),
}
# What the hosts set for the commands that they run. Kilo sets OpenCode's too.
AGENT_VARIABLES = (
    "AI_AGENT PI_CODING_AGENT CLAUDECODE CODEX_THREAD_ID CODEX_CI CODEX_SANDBOX GEMINI_CLI CURSOR_AGENT"
    " GROK_AGENT OPENCODE QWEN_CODE COPILOT_CLI COPILOT_AGENT"
).split()
# The agents that set none are known by the name of their process.
AGENT_PROGRAMS = ("kimi-code", "kimi", "droid", *_STATES_WITHOUT_HOOKS)


def sender_of(event: Payload) -> str | None:
    """Returns the name of the host that has sent a hook event, or None if nothing in it tells."""
    return next((name for name, home in HOMES.items() if home.has_sent and home.has_sent(event)), None)


def likely_sender_of(event: Payload, called: str) -> str:
    """Guesses the host that has sent an event with no sign of its sender.

    `called` is the host whose hook has received the event, and is the usual guess.
    """
    # Of those that run Claude Code's hook and may leave no sign, only Copilot says the time.
    is_timed = {"hook_event_name", "timestamp"} <= event.keys() and "permission_mode" not in event
    return "copilot" if called == "claude" and is_timed else called


def hook_names() -> list[str]:
    """Returns the names of the hosts that run `ringfence-hook`."""
    return [name for name, home in HOMES.items() if home.runs_hook]


def adapter(name: str) -> Adapter:
    found: Adapter = _module(name, "adapter").ADAPTER
    return found


def host(name: str) -> Host:
    found: Host = _module(name, "setup").HOST
    return found


def hosts() -> dict[str, Host]:
    return {name: host(name) for name in HOMES}


def readers() -> dict[str, Reader]:
    return {name: _module(name, "reader").READER for name in sorted(HOMES)}


def states() -> dict[str, tuple[str, ...]]:
    """Returns where each agent keeps its transcripts and its login, as `recorder.zones` reads it."""
    packages = {name: __import__(home.package, fromlist=["STATE"]) for name, home in HOMES.items()}
    return {name: package.STATE for name, package in packages.items()} | _STATES_WITHOUT_HOOKS


def _module(name: str, part: str) -> Any:
    """Imports and returns one module of a host's package: `adapter`, `setup` or `reader`."""
    return __import__(f"{HOMES[name].package}.{part}", fromlist=["__name__"])
