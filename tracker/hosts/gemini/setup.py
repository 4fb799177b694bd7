"""Describes Gemini CLI's files: its hooks, its MCP servers, our commands, and its user's approvals."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

import tomlkit

from tracker.hosts.configuration import settings_in
from tracker.hosts.gemini import adapter
from tracker.hosts.json_text import dig
from tracker.hosts.setup.commands import POWERSHELL
from tracker.hosts.setup.hook_file import Hooks
from tracker.hosts.setup.hook_host import HookHost
from tracker.hosts.setup.host import Approval, CommandForm, Host, UserCommand, folders_upward
from tracker.hosts.setup.server_file import Servers


class GeminiCliHost(HookHost):
    """This is the `Host` for Gemini CLI, as `install`, `uninstall` and `doctor` see it."""

    name = "gemini"
    title = "Gemini CLI"
    project_folder = ".gemini"
    file = "settings.json"
    windows_shell = POWERSHELL
    root_variables = ("GEMINI_PROJECT_DIR",)
    hooks = Hooks(
        adapter.EVENTS,
        (adapter.SHELL_TOOL, *adapter.FILE_TOOLS),
        server_tools="mcp_.*",
        units_per_second=1000,
        comments=True,
    )
    servers = Servers(
        lambda: os.path.join(adapter.folder(), "settings.json"),
        ".gemini/settings.json",
        "mcpServers",
        "It asks before mcp_ringfence_it_spawn as for any MCP tool, and not in yolo mode.",
        "It starts an MCP server only in a folder that you trust.",
        comments=True,
    )

    def folder(self) -> str:
        return adapter.folder()

    def command_forms(self) -> Mapping[str, CommandForm]:
        return {"commands/{}.toml": _command}

    def approval(self, scope: str) -> Approval:
        """Returns whether Gemini CLI runs hooks here, by its switch for hooks and its trusted folders."""
        for path in (self.path("project"), self.path("user")):
            is_on = dig(settings_in(path), "hooksConfig", "enabled")
            if is_on is False:
                return Approval(
                    "no", f"{path} switches all hooks off", f"Remove hooksConfig.enabled from {path}."
                )
            if is_on is True:
                break
        if os.environ.get("GEMINI_CLI_TRUST_WORKSPACE") == "true":
            return Approval("yes", "GEMINI_CLI_TRUST_WORKSPACE is set")
        if dig(settings_in(self.path("user")), "security", "folderTrust", "enabled") is False:
            return Approval("yes", "folder trust is switched off")
        path = os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or os.path.join(
            self.folder(), "trustedFolders.json"
        )
        levels = {
            Path(folder).parent if level == "TRUST_PARENT" else Path(folder): level
            for folder, level in settings_in(path).items()
        }
        level = next((levels[folder] for folder in folders_upward() if folder in levels), None)
        if level in ("TRUST_FOLDER", "TRUST_PARENT"):
            return Approval("yes", f"{path} trusts this folder")
        if level == "DO_NOT_TRUST":
            return Approval("no", f"{path} distrusts this folder", "Trust it with /permissions in gemini.")
        step = "Trust each new folder when gemini asks. In an untrusted one no hook runs."
        return Approval("unknown", "this folder is not among its trusted folders", step)


def _command(command: UserCommand, line: str, mark: str) -> str:
    """Returns the TOML file of one of our commands. `mark` is the comment that marks it as ours."""
    prompt = tomlkit.string(command.prompt(line, "{{args}}"), multiline=True)
    return mark + tomlkit.dumps({"description": command.description, "prompt": prompt})


HOST: Host = GeminiCliHost()
