"""Describes Qwen Code's files: its hooks, its MCP servers and our commands."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import partial

from tracker.hosts.payloads import SERVER_TOOLS_MATCHER
from tracker.hosts.qwen import adapter
from tracker.hosts.setup import command_forms
from tracker.hosts.setup.hook_file import Hooks
from tracker.hosts.setup.hook_host import HookHost
from tracker.hosts.setup.host import CommandForm, Host
from tracker.hosts.setup.server_file import Servers


class QwenHost(HookHost):
    """This is the `Host` for Qwen Code, as `install`, `uninstall` and `doctor` see it."""

    name = "qwen"
    title = "Qwen Code"
    project_folder = ".qwen"
    file = "settings.json"
    root_variables = (adapter.ADAPTER.root_variable,)
    hooks = Hooks(
        adapter.ADAPTER.kinds, adapter.ADAPTER.tools.names, server_tools=SERVER_TOOLS_MATCHER, comments=True
    )
    servers = Servers(
        lambda: os.path.join(adapter.folder(), "settings.json"),
        ".qwen/settings.json",
        "mcpServers",
        comments=True,
    )

    def folder(self) -> str:
        return adapter.folder()

    def command_forms(self) -> Mapping[str, CommandForm]:
        return {"commands/{}.md": partial(command_forms.markdown, arguments="{{args}}")}


HOST: Host = QwenHost()
