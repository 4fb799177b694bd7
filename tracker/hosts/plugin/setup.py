"""Describes the files of a host that loads our plugin: the plugin, its MCP servers and our commands."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from guard.settings import SettingsError
from guard.settings.files import read_content
from tracker.hosts.plugin.adapter import Plugin
from tracker.hosts.setup import command_forms, samples
from tracker.hosts.setup.commands import NOT_INSTALLED, is_own, notice_of_absence, program_for
from tracker.hosts.setup.hook_file import Hooks, wanted_entries
from tracker.hosts.setup.host import CommandForm, GuardInspection, Host
from tracker.hosts.setup.parts import InstallPart
from tracker.hosts.setup.receipts import Receipt
from tracker.hosts.setup.server_file import Servers

_HOOK = "ringfence-hook"
_MARK = b"// Written by `ringfence install`"
# Only a plugin that passes MCP calls on has this key of an event.
_SERVER_KEY = b"mcp_server"
_SETTINGS = re.compile(rb"notInstalled \} = (\{.*\});")


class PluginHost(Host):
    """A PluginHost is OpenCode or Kilo, which run the guard through a JavaScript file that we write."""

    file = "plugins/ringfence.js"
    answers_commands = False

    def __init__(self, adapter: Plugin, title: str) -> None:
        self.name, self.title, self.project_folder = adapter.name, title, f".{adapter.name}"
        self.hooks = Hooks(adapter.kinds, adapter.tools.names)
        self._adapter = adapter
        settings = f"{self.name}.json"
        self.servers = Servers(
            lambda: os.path.join(adapter.folder(), settings),
            f"{self.project_folder}/{settings}",
            "mcp",
            comments=True,
            more={"type": "local"},
            has_args=False,
            trailing_commas=True,
        )

    def folder(self) -> str:
        return self._adapter.folder()

    def guard_part(self, scope: str) -> InstallPart:
        return _PluginFile(self, scope)

    def command_forms(self) -> Mapping[str, CommandForm]:
        return {"../commands/{}.md": command_forms.markdown}

    def inspect(self, scope: str, content: bytes) -> GuardInspection | None:
        """Returns what the plugin's file says of the guard, or None if Ringfence has not written it."""
        if _MARK not in content:
            return None
        program = _settings_in(content).get("program")
        if not isinstance(program, str):
            return GuardInspection([f"{self.path(scope)} has been edited, and no longer names the hook."])

        def outcomes() -> tuple[str, str]:
            return samples.of_hook(self.hooks, [program, self.name], {})

        return GuardInspection(
            flaws=[],
            program=program,
            needed=[program],
            is_this_install=is_own(program, _HOOK),
            samples=outcomes,
            is_portable=program == _HOOK,
            misses_server_tools=_SERVER_KEY not in content,
        )

    def missing_events(self) -> tuple[list[str], str]:
        """Returns the events that the first installed plugin does not send, and that plugin's scope."""
        for scope in self.scopes():
            with suppress(SettingsError):
                if sent := _settings_in(read_content(self.path(scope)) or b"").get("events"):
                    return [event for event in self.hooks.events if event not in sent], scope
        return [], "user"


class _PluginFile:
    """This is the `InstallPart` of an install that is the plugin's whole file."""

    portable = False

    def __init__(self, host: PluginHost, scope: str) -> None:
        self.path = host.path(scope)
        self._host = host

    def is_wanted(self, features: Sequence[str]) -> bool:
        return True

    def is_in(self, content: bytes) -> bool:
        return _MARK in content

    def added(self, content: bytes | None, features: Sequence[str], receipt: Receipt) -> bytes:
        """Returns the plugin's source with this install's settings filled in.

        It raises a SettingsError if the file is there and is not ours.
        """
        if content is not None and not self.is_in(content):
            raise SettingsError("was not written by Ringfence")
        hooks = self._host.hooks
        program = program_for(_HOOK, self.portable)
        settings = {
            "host": self._host.name,
            "program": program,
            "tools": hooks.tools,
            "events": [event for event, _, _ in wanted_entries(hooks, guard_only=not features)],
            "notInstalled": NOT_INSTALLED if self.portable else notice_of_absence(program, self.path),
        }
        source = Path(__file__).with_name("plugin.js").read_text(encoding="utf-8")
        return source.replace("SETTINGS", json.dumps(settings), 1).encode()

    def removed(self, content: bytes, receipt: Receipt) -> None:
        return None


def _settings_in(content: bytes) -> dict[str, Any]:
    """Returns the settings that an install has filled into the plugin's source, or {}."""
    found = _SETTINGS.search(content)
    try:
        return dict(json.loads(found[1])) if found else {}
    except ValueError:
        return {}
