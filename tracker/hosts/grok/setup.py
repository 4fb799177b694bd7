"""Describes Grok Build's files: its hooks, its MCP servers and our commands."""

from __future__ import annotations

import os
from collections.abc import Mapping

from tracker.hosts.grok import adapter
from tracker.hosts.setup import command_forms
from tracker.hosts.setup.hook_file import Hooks
from tracker.hosts.setup.hook_host import HookHost
from tracker.hosts.setup.host import CommandForm, Host
from tracker.hosts.setup.server_file import Servers


class GrokHost(HookHost):
    """This is the `Host` for Grok Build, as `install`, `uninstall` and `doctor` see it."""

    name = "grok"
    title = "Grok Build"
    project_folder = ".grok"
    file = "hooks/ringfence.json"
    hooks = Hooks(adapter.ADAPTER.kinds, adapter.ADAPTER.tools.names, server_tools=".*__.*")
    servers = Servers(
        lambda: os.path.join(adapter.folder(), "config.toml"), ".grok/config.toml", "mcp_servers"
    )

    def folder(self) -> str:
        return adapter.folder()

    def command_forms(self) -> Mapping[str, CommandForm]:
        return {"../commands/{}.md": command_forms.markdown}


HOST: Host = GrokHost()
