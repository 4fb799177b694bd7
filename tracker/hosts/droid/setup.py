"""Describes Droid's files: its hooks, its MCP servers and our commands."""

from __future__ import annotations

import os
from collections.abc import Mapping

from tracker.hosts.configuration import settings_in
from tracker.hosts.droid import adapter
from tracker.hosts.setup import command_forms
from tracker.hosts.setup.hook_file import Hooks
from tracker.hosts.setup.hook_host import HookHost
from tracker.hosts.setup.host import CommandForm, Host
from tracker.hosts.setup.server_file import Servers


class DroidHost(HookHost):
    """This is the `Host` for Droid, as `install`, `uninstall` and `doctor` see it."""

    name = "droid"
    title = "Droid"
    project_folder = ".factory"
    file = "settings.json"
    root_variables = (adapter.ADAPTER.root_variable,)
    hooks = Hooks(adapter.ADAPTER.kinds, adapter.ADAPTER.tools.names, server_tools=".*___.*", comments=True)
    servers = Servers(lambda: os.path.join(adapter.folder(), "mcp.json"), ".factory/mcp.json", "mcpServers")

    def folder(self) -> str:
        return adapter.folder()

    def path(self, scope: str) -> str:
        """Returns the file for our hooks: `hooks.json` if there is one, and otherwise the settings.

        A `hooks.json` takes the place of the hooks in the settings, so we never make one.
        """
        settings = super().path(scope)
        hooks_file = os.path.join(os.path.dirname(settings), "hooks.json")
        return hooks_file if os.path.exists(hooks_file) else settings

    def hooks_in(self, scope: str) -> Hooks:
        """Returns the description of the entries. A `hooks.json` may have the events right at its top."""
        path = self.path(scope)
        is_bare = path.endswith("hooks.json") and "hooks" not in settings_in(path)
        return self.hooks._replace(holder=()) if is_bare else self.hooks

    def command_forms(self) -> Mapping[str, CommandForm]:
        return {"commands/{}.md": command_forms.markdown}


HOST: Host = DroidHost()
