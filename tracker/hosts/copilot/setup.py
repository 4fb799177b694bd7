"""Describes Copilot's files: its hooks, which VS Code reads too, the CLI's MCP servers, and our commands."""

from __future__ import annotations

import os
from collections.abc import Mapping

from tracker.hosts.copilot import adapter
from tracker.hosts.setup import command_forms
from tracker.hosts.setup.commands import POWERSHELL
from tracker.hosts.setup.hook_file import EVENTS_FOR_TERMINALS, Hooks
from tracker.hosts.setup.hook_host import HookHost
from tracker.hosts.setup.host import CommandForm, Host
from tracker.hosts.setup.server_file import Servers


class CopilotHost(HookHost):
    """This is the `Host` for Copilot, as `install`, `uninstall` and `doctor` see it."""

    name = "copilot"
    title = "Copilot"
    project_folder = ".github"
    file = "hooks/ringfence.json"
    windows_shell = POWERSHELL
    answers_commands = False
    caveat = "These hooks are for VS Code too, where they follow its docs and have never been run."
    # The entries have no matcher, since the CLI and VS Code have different names for their tools.
    hooks = Hooks(
        adapter.ADAPTER.kinds,
        adapter.ADAPTER.tools.names,
        guard_events=EVENTS_FOR_TERMINALS,
        optional=("PostToolUseFailure",),
        is_flat=True,
        has_matchers=False,
        command_key="powershell" if os.name == "nt" else "bash",
        timeout_key="timeoutSec",
    )
    servers = Servers(
        lambda: os.path.join(adapter.folder(), "mcp-config.json"),
        ".github/mcp.json",
        "mcpServers",
        more={"type": "local", "tools": ["*"]},
    )

    def folder(self) -> str:
        return adapter.folder()

    def command_forms(self) -> Mapping[str, CommandForm]:
        return {"../skills/{}/SKILL.md": command_forms.skill}


HOST: Host = CopilotHost()
