"""Our entry in a host's list of MCP servers. It says how to start the server, and never approves anything."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import Any

from guard.settings import SettingsError
from tracker.hosts.payloads import SERVED_FEATURES, SERVER_NAME
from tracker.install.commands import own_program
from tracker.install.holders import empty_holders, remove_with_holders
from tracker.install.hosts import Host, Servers
from tracker.install.jsontext import JsonText, dig
from tracker.install.receipts import Receipt
from tracker.install.tomltext import TomlText

# Without these the server would use other settings and another state than the hooks.
OWN_VARIABLES = ("XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "CODEX_HOME")
# Where a job's tools are. Any that holds or unlocks a secret is for the user to add.
_JOB_VARIABLES = (
    *("XDG_DATA_HOME", "XDG_RUNTIME_DIR", "VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "NVM_DIR"),
    *("JAVA_HOME", "GOPATH", "CARGO_HOME", "RUSTUP_HOME", "LD_LIBRARY_PATH", "SSL_CERT_FILE"),
)


class NameTaken(SettingsError):
    """The file is sound, so whatever else belongs in it can still go there."""


def needs_server(features: Sequence[str]) -> bool:
    return any(feature in SERVED_FEATURES for feature in features)


class ServerEntry:
    """A part of an install: see `parts.Part`."""

    def __init__(self, host: Host, servers: Servers, scope: str) -> None:
        self.path = os.path.abspath(servers.project_file if scope == "project" else servers.user_file())
        self._host = host
        self._servers = servers

    def is_wanted(self, features: Sequence[str]) -> bool:
        return needs_server(features)

    def is_in(self, content: bytes) -> bool:
        # A fault in a file that never names the server is no concern of ours.
        is_named = re.search(rf"""["'.,{{\s]{SERVER_NAME}["']?\s*[:=.\]]""".encode(), content)
        return bool(is_named) and is_ours(self.entry_in(content))

    def entry_in(self, content: bytes) -> Any:
        """Whatever has the server's name, or None."""
        return dig(self._document(content).value, self._servers.key, SERVER_NAME)

    def added(self, content: bytes | None, features: Sequence[str], receipt: Receipt) -> bytes:
        document, route = self._document(content or b""), (self._servers.key, SERVER_NAME)
        entry = dig(document.value, *route)
        if entry is not None and not is_ours(entry):
            raise NameTaken(f'another MCP server is named "{SERVER_NAME}", so ours is not registered')
        keys = self._keys(entry or {})
        if isinstance(document, TomlText):
            document.update(keys)
            return document.content()
        document.expect(route[:1], dict)
        document.expect(route, dict)
        receipt.empty.update(empty_holders(document, [(), route[:1]]))
        if entry is None:
            document.set(route, keys)
        for key, value in keys.items():
            document.set((*route, key), value)
        return document.content()

    def removed(self, content: bytes, receipt: Receipt) -> bytes:
        document = self._document(content)
        if isinstance(document, TomlText):
            document.remove()
        else:
            remove_with_holders(document, (self._servers.key, SERVER_NAME), receipt.empty)
        return document.content()

    def _keys(self, entry: dict[str, Any]) -> dict[str, Any]:
        """What the user has added to the entry stays."""
        arguments = entry.get("args", ["mcp"])
        if not any(str(argument).partition("=")[0] == "--host" for argument in arguments):
            arguments = [*arguments, "--host", self._host.name]
        keys = {"command": own_program("ringfence"), "args": arguments}
        if self._servers.needs_variables:
            named = entry["env_vars"] if isinstance(entry.get("env_vars"), list) else None
            missing = [name for name in OWN_VARIABLES if name not in (named or ())]
            keys["env_vars"] = [*OWN_VARIABLES, *_JOB_VARIABLES] if named is None else named + missing
        return keys

    def _document(self, content: bytes) -> JsonText | TomlText:
        if self.path.endswith(".toml"):
            return TomlText(content, self._servers.key, SERVER_NAME)
        return JsonText(content, comments=bool(self._host.hooks and self._host.hooks.comments))


def is_ours(entry: Any) -> bool:
    """It runs `ringfence mcp`, from any install. A user's wrapper around that is theirs."""
    program = re.split(r"[\\/]", str(dig(entry, "command")))[-1]
    return program in ("ringfence", "ringfence.exe") and dig(entry, "args", 0) == "mcp"
