"""Describes Codex's files: its hooks, its MCP servers, our commands, and its user's approvals."""

from __future__ import annotations

import os
import re
import tomllib
from collections.abc import Mapping
from typing import Any

from grammar.text import text_of
from guard.settings import SettingsError
from guard.settings.files import read_content
from tracker.hosts.codex import adapter
from tracker.hosts.json_text import dig
from tracker.hosts.payloads import SERVER_TOOLS_MATCHER
from tracker.hosts.setup.hook_file import Hooks, InstalledHook
from tracker.hosts.setup.hook_host import HookHost
from tracker.hosts.setup.host import Approval, CommandForm, Host, UserCommand, folders_upward
from tracker.hosts.setup.server_file import Servers


class CodexHost(HookHost):
    """This is the `Host` for Codex, as `install`, `uninstall` and `doctor` see it."""

    name = "codex"
    title = "Codex"
    project_folder = ".codex"
    file = "hooks.json"
    # Asked for more time for an interrupt, it prints a warning at every start.
    hooks = Hooks(
        adapter.EVENTS,
        ("Bash", "apply_patch"),
        server_tools=SERVER_TOOLS_MATCHER,
        most_seconds={"Interrupt": 3},
    )
    servers = Servers(
        lambda: os.path.join(adapter.folder(), "config.toml"),
        ".codex/config.toml",
        "mcp_servers",
        "It asks before it_spawn as for any MCP tool."
        " Where `codex exec` would have to ask, it cancels the call.",
        "It starts a project's MCP server only in a folder that you trust.",
        variables=("CODEX_HOME",),
    )

    def folder(self) -> str:
        return adapter.folder()

    def command_forms(self) -> Mapping[str, CommandForm]:
        # It also reads .agents/skills, but so do other hosts, which would show the skill to their models.
        return {"skills/{}/agents/openai.yaml": _policy, "skills/{}/SKILL.md": _skill}

    def spelling(self, command: str) -> str:
        return f"${command}"

    def note_on_removal(self, left: bytes) -> str:
        has_hooks = b'"command"' in left
        return "Codex approves hooks by position, so it may ask again about your own." if has_hooks else ""

    def approval(self, scope: str) -> Approval:
        """Returns whether Codex runs our hooks here, by the switches and approvals in its config.toml.

        The hash in an approval is not checked. If the hooks' file is the newer one, the answer is unknown.
        """
        path = os.path.join(self.folder(), "config.toml")
        hooks_file = self.path(scope)
        step = (
            "Start codex and approve the hooks, at start-up or with /hooks."
            " Until then it skips them silently."
        )
        if scope == "project":
            step += " It must trust this folder too."
        try:
            config = tomllib.loads(text_of(read_content(path) or b""))
            entries = self.installed_hooks(scope)
        except (SettingsError, ValueError, RecursionError):
            return Approval("unknown", f"{path} or {hooks_file} cannot be read", step)
        for switch in ("hooks", "codex_hooks"):
            if dig(config, "features", switch) is False:
                return Approval(
                    "no", f"{path} switches all hooks off", f"Remove features.{switch} from {path}."
                )
        states = [(entry.event, _state(config, hooks_file, entry)) for entry in entries]
        if off := [event for event, state in states if dig(state, "enabled") is False]:
            return Approval(
                "no", f"switched off for {', '.join(off)}", "Switch them on with /hooks in codex."
            )
        if waiting := [event for event, state in states if not dig(state, "trusted_hash")]:
            return Approval("no", f"not approved for {', '.join(waiting)}", step)
        levels = (dig(config, "projects", str(folder), "trust_level") for folder in folders_upward())
        if scope == "project" and next(filter(None, levels), None) != "trusted":
            return Approval("no", "this folder is not trusted", "Start codex here, and trust the folder.")
        if os.stat(hooks_file).st_mtime > os.stat(path).st_mtime:
            return Approval("unknown", "approved once, but the file has changed since", step)
        return Approval("yes", f"{path} has an approval for each hook")


def _state(config: dict[str, Any], hooks_file: str, entry: InstalledHook) -> Any:
    """Returns what Codex's settings record about the user's approval of one hook entry, or None.

    The record's key has the file's path, the event in snake case, and the entry's position.
    """
    event = re.sub(r"(?<!^)(?=[A-Z])", "_", entry.event).lower()
    resolved = os.path.join(os.path.realpath(os.path.dirname(hooks_file)), os.path.basename(hooks_file))
    _, _, group_index, _, entry_index = entry.route
    keys = (f"{file}:{event}:{group_index}:{entry_index}" for file in (hooks_file, resolved))
    return next(filter(None, (dig(config, "hooks", "state", key) for key in keys)), None)


def _skill(command: UserCommand, line: str, mark: str) -> str:
    """Returns the SKILL.md of one of our commands for Codex. `mark` is the comment that marks it as ours."""
    prompt = command.prompt(line, "whatever the user wrote beside this skill's name")
    return f"---\n{mark}name: {command.name}\ndescription: {command.description}\n---\n\n{prompt}\n"


def _policy(command: UserCommand, line: str, mark: str) -> str:
    """Returns the file that lets only the user invoke a skill. Without it, each request lists the skill."""
    return f"{mark}policy:\n  allow_implicit_invocation: false\n"


HOST: Host = CodexHost()
