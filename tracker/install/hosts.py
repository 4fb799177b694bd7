"""The hosts that can be set up: where their files are, and what each wants in them."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Mapping
from typing import NamedTuple

from tracker.hosts import claude, codex, gemini
from tracker.hosts.pi import settings as pi


class Hooks(NamedTuple):
    """How a host that runs a command for each event is told of it. The first of `tools` is a shell."""

    events: Mapping[str, str]
    tools: tuple[str, ...]
    units_per_second: int
    windows_shell: str
    comments: bool = False
    can_fail_closed: bool = False


class Servers(NamedTuple):
    """Where a host lists its MCP servers: under `key`, in the user's file or the project's.

    `needs_variables` if it passes on only the environment variables that the entry names. `prompt` says when
    it asks before a server's tool runs, and `step` what it wants before it starts a project's server.
    """

    user_file: Callable[[], str]
    project_file: str
    key: str
    prompt: str
    step: str
    needs_variables: bool = False


class Host(NamedTuple):
    """`file` lies in `folder()` for the user, and in `project_folder` for a project.

    pi has no `hooks` and needs no `servers`.
    """

    name: str
    title: str
    folder: Callable[[], str]
    project_folder: str
    file: str
    hooks: Hooks | None
    servers: Servers | None = None

    def path(self, scope: str) -> str:
        folder = self.project_folder if scope == "project" else self.folder()
        return os.path.abspath(os.path.join(folder, self.file))

    def scopes(self) -> tuple[str, ...]:
        """In the home folder, the project's file is the user's."""
        is_same = os.path.realpath(self.path("user")) == os.path.realpath(self.path("project"))
        return ("user",) if is_same else ("user", "project")

    def is_present(self) -> bool:
        return shutil.which(self.name) is not None or os.path.isdir(self.folder())


_CLAUDE = Hooks(claude.EVENTS, (*claude.SHELL_TOOLS, *claude.FILE_TOOLS), 1, "bash", can_fail_closed=True)
_CODEX = Hooks(codex.EVENTS, ("Bash", "apply_patch"), 1, "powershell")
# Gemini CLI counts in milliseconds.
_GEMINI = Hooks(gemini.EVENTS, (gemini.SHELL_TOOL, *gemini.FILE_TOOLS), 1000, "powershell", comments=True)

_CLAUDE_SERVERS = Servers(
    claude.state_file,
    ".mcp.json",
    "mcpServers",
    "It asks before mcp__ringfence__it_spawn as its permission mode and your rules for that name say.",
    "Approve the project's MCP server when it asks.",
)
_CODEX_SERVERS = Servers(
    lambda: os.path.join(codex.folder(), "config.toml"),
    ".codex/config.toml",
    "mcp_servers",
    "It asks before it_spawn as for any MCP tool. Where `codex exec` would have to ask, it cancels the call.",
    "It starts a project's MCP server only in a folder that you trust.",
    needs_variables=True,
)
_GEMINI_SERVERS = Servers(
    lambda: os.path.join(gemini.folder(), "settings.json"),
    ".gemini/settings.json",
    "mcpServers",
    "It asks before mcp_ringfence_it_spawn as for any MCP tool, and not in yolo mode.",
    "It starts an MCP server only in a folder that you trust.",
)

HOSTS = {
    host.name: host
    for host in (
        Host("pi", "pi", pi.folder, ".pi", "extensions/ringfence/index.js", None),
        Host("claude", "Claude Code", claude.folder, ".claude", "settings.json", _CLAUDE, _CLAUDE_SERVERS),
        Host("codex", "Codex", codex.folder, ".codex", "hooks.json", _CODEX, _CODEX_SERVERS),
        Host("gemini", "Gemini CLI", gemini.folder, ".gemini", "settings.json", _GEMINI, _GEMINI_SERVERS),
    )
}
