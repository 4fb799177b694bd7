"""Describes Kimi Code's files: its hooks, its MCP servers and our commands."""

from __future__ import annotations

import os
from collections.abc import Mapping

from tracker.hosts.kimi import adapter, hook_tables
from tracker.hosts.payloads import SERVER_TOOLS_MATCHER
from tracker.hosts.setup import command_forms
from tracker.hosts.setup.commands import GIT_BASH
from tracker.hosts.setup.hook_file import Hooks, InstalledHook
from tracker.hosts.setup.hook_host import HookHost
from tracker.hosts.setup.host import CommandForm, Host
from tracker.hosts.setup.parts import InstallPart
from tracker.hosts.setup.server_file import Servers


class KimiHost(HookHost):
    """This is the `Host` for Kimi Code, as `install`, `uninstall` and `doctor` see it."""

    name = "kimi"
    title = "Kimi Code"
    project_folder = ".kimi-code"
    file = "config.toml"
    has_project_hooks = False
    answers_commands = False
    windows_shell = GIT_BASH
    hooks = Hooks(adapter.ADAPTER.kinds, adapter.ADAPTER.tools.names, server_tools=SERVER_TOOLS_MATCHER)
    servers = Servers(lambda: os.path.join(adapter.folder(), "mcp.json"), ".kimi-code/mcp.json", "mcpServers")

    def folder(self) -> str:
        return adapter.folder()

    def entries_in(self, scope: str, content: bytes) -> list[InstalledHook]:
        return hook_tables.entries_in(content)

    def guard_part(self, scope: str) -> InstallPart:
        return hook_tables.HookTables(self.path(scope), self.hooks, self.windows_shell)

    def command_forms(self) -> Mapping[str, CommandForm]:
        return {"skills/{}/SKILL.md": command_forms.skill}

    def spelling(self, command: str) -> str:
        return f"/skill:{command}"


HOST: Host = KimiHost()
