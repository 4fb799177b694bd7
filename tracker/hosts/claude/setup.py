"""Describes Claude Code's files: its hooks, its MCP servers, our commands, and its user's approvals."""

from __future__ import annotations

import os
from collections.abc import Mapping

from tracker.hosts.claude import adapter
from tracker.hosts.configuration import settings_in
from tracker.hosts.json_text import dig
from tracker.hosts.payloads import SERVER_TOOLS_MATCHER
from tracker.hosts.setup import command_forms
from tracker.hosts.setup.commands import GIT_BASH
from tracker.hosts.setup.hook_file import Hooks
from tracker.hosts.setup.hook_host import HookHost
from tracker.hosts.setup.host import Approval, CommandForm, Host, folders_upward
from tracker.hosts.setup.server_file import Servers


class ClaudeCodeHost(HookHost):
    """This is the `Host` for Claude Code, as `install`, `uninstall` and `doctor` see it."""

    name = "claude"
    title = "Claude Code"
    project_folder = ".claude"
    file = "settings.json"
    windows_shell = GIT_BASH
    root_variables = ("CLAUDE_PROJECT_DIR",)
    hooks = Hooks(
        adapter.EVENTS,
        (*adapter.SHELL_TOOLS, *adapter.FILE_TOOLS, adapter.WORKTREE_TOOL),
        server_tools=SERVER_TOOLS_MATCHER,
        fail_closed={"onFailure": "block"},
        optional=(adapter.WORKTREE_TOOL, "StopFailure", "DirectoryAdded"),
    )
    servers = Servers(
        adapter.state_file,
        ".mcp.json",
        "mcpServers",
        "It asks before mcp__ringfence__it_spawn as its permission mode and your rules for that name say.",
        "Approve the project's MCP server when it asks.",
    )

    def folder(self) -> str:
        return adapter.folder()

    def command_forms(self) -> Mapping[str, CommandForm]:
        return {"commands/{}.md": command_forms.markdown}

    def approval(self, scope: str) -> Approval:
        """Returns whether Claude Code runs hooks here, by `disableAllHooks` and its trust dialog."""
        for path in (os.path.abspath(".claude/settings.local.json"), self.path("project"), self.path("user")):
            is_off = dig(settings_in(path), "disableAllHooks")
            if is_off is True:
                return Approval(
                    "no", f"{path} switches all hooks off", f"Remove disableAllHooks from {path}."
                )
            if is_off is False:
                break
        projects = dig(settings_in(adapter.state_file()), "projects")
        if any(
            dig(projects, folder.as_posix(), "hasTrustDialogAccepted") is True for folder in folders_upward()
        ):
            return Approval("yes", "its trust dialog was accepted for this folder")
        step = "Accept the trust dialog in each new folder. No hook runs before that."
        return Approval("unknown", "no accepted trust dialog is on record for this folder", step)


HOST: Host = ClaudeCodeHost()
