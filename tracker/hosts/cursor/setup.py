"""Describes Cursor's files: its hooks, its MCP servers and our commands."""

from __future__ import annotations

import os
from collections.abc import Mapping

from tracker.hosts.cursor import adapter
from tracker.hosts.setup import command_forms
from tracker.hosts.setup.hook_file import EVENTS_FOR_TERMINALS, Hooks
from tracker.hosts.setup.hook_host import HookHost
from tracker.hosts.setup.host import CommandForm, Host
from tracker.hosts.setup.server_file import Servers


class CursorHost(HookHost):
    """This is the `Host` for Cursor, as `install`, `uninstall` and `doctor` see it."""

    name = "cursor"
    title = "Cursor"
    project_folder = ".cursor"
    file = "hooks.json"
    caveat = "This follows its docs, and has never been run in it. Check that an outside write is stopped."
    hooks = Hooks(
        adapter.INSTALLED_EVENTS,
        adapter.ADAPTER.tools.names,
        server_tools=f"{adapter.SERVER_TOOL_PREFIX}.*",
        is_flat=True,
        comments=True,
        guard_events=EVENTS_FOR_TERMINALS,
        fail_closed={"failClosed": True},
        consent=adapter.CONSENT,
        notice_key=adapter.NOTICE_KEY,
    )
    servers = Servers(lambda: os.path.join(adapter.folder(), "mcp.json"), ".cursor/mcp.json", "mcpServers")

    def folder(self) -> str:
        return adapter.folder()

    def command_forms(self) -> Mapping[str, CommandForm]:
        return {"skills/{}/SKILL.md": command_forms.skill}


HOST: Host = CursorHost()
