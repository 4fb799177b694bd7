"""Our entry in a host's list of MCP servers. It says how to start the server, and never approves anything."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from guard.settings import SettingsError
from tracker.hosts.json_text import JsonText, dig
from tracker.hosts.payloads import SERVED_FEATURES, SERVER_NAME
from tracker.hosts.setup.commands import program_for
from tracker.hosts.setup.holders import empty_holders, remove_with_holders
from tracker.hosts.setup.receipts import Receipt
from tracker.hosts.setup.toml_text import TomlText

# Without these the server would use other settings and another state than the hooks.
_FOLDER_VARIABLES = ("XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME")
# Where a job's tools are. Any that holds or unlocks a secret is for the user to add.
_JOB_VARIABLES = (
    *("XDG_DATA_HOME", "XDG_RUNTIME_DIR", "VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "NVM_DIR"),
    *("JAVA_HOME", "GOPATH", "CARGO_HOME", "RUSTUP_HOME", "LD_LIBRARY_PATH", "SSL_CERT_FILE"),
)


class Servers(NamedTuple):
    """Where a host lists its MCP servers: under `key`, in the user's file or the project's."""

    user_file: Callable[[], str]
    project_file: str
    key: str
    # When it asks before a server's tool runs.
    prompt: str = "It asks before it_spawn as for any MCP tool."
    # What it wants before it starts a project's server.
    step: str = "Approve the project's MCP server if it asks."
    comments: bool = False
    # If it passes on only the environment variables that the entry names: those of its own that we need.
    variables: tuple[str, ...] | None = None
    # Further keys that an entry needs.
    more: Mapping[str, Any] = {}
    # If not, `command` is a list with the arguments in it.
    has_args: bool = True
    trailing_commas: bool = False


class NameTaken(SettingsError):
    """The file is sound, so whatever else belongs in it can still go there."""


def needs_server(features: Sequence[str]) -> bool:
    return any(feature in SERVED_FEATURES for feature in features)


class ServerEntry:
    """A part of an install: see `parts.Part`."""

    portable = False

    def __init__(self, host: str, servers: Servers, scope: str) -> None:
        self.path = os.path.abspath(servers.project_file if scope == "project" else servers.user_file())
        self._host = host
        self._servers = servers
        self._variables = () if servers.variables is None else (*_FOLDER_VARIABLES, *servers.variables)

    def is_wanted(self, features: Sequence[str]) -> bool:
        return needs_server(features)

    def is_in(self, content: bytes) -> bool:
        # A fault in a file that never names the server is no concern of ours.
        is_named = re.search(rf"""["'.,{{\s]{SERVER_NAME}["']?\s*[:=.\]]""".encode(), content)
        return bool(is_named) and self.is_ours(self.entry_in(content))

    def entry_in(self, content: bytes) -> Any:
        """Whatever has the server's name, or None."""
        return dig(self._document(content).value, self._servers.key, SERVER_NAME)

    def is_ours(self, entry: Any) -> bool:
        """It runs `ringfence mcp`, from any install. A user's wrapper around that is theirs."""
        program, *arguments = self.command_in(entry)
        return re.split(r"[\\/]", program)[-1] in ("ringfence", "ringfence.exe") and arguments[:1] == ["mcp"]

    def command_in(self, entry: Any) -> list[str]:
        """The program and the arguments of an entry."""
        command, arguments = dig(entry, "command"), dig(entry, "args")
        if not self._servers.has_args and isinstance(command, list) and command:
            command, *arguments = command
        return [str(command), *map(str, arguments if isinstance(arguments, list) else ())]

    def lost_variables(self, entry: Any) -> list[str]:
        """Those that are set here, and that the server needs and would not get."""
        lists = (entry.get(key) for key in ("env_vars", "env"))
        passed = [name for names in lists if isinstance(names, list | dict) for name in names]
        return [name for name in self._variables if name in os.environ and name not in passed]

    def added(self, content: bytes | None, features: Sequence[str], receipt: Receipt) -> bytes:
        document, route = self._document(content or b""), (self._servers.key, SERVER_NAME)
        entry = dig(document.value, *route)
        if entry is not None and not self.is_ours(entry):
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
        arguments = self.command_in(entry)[1:] or ["mcp"]
        if not any(str(argument).partition("=")[0] == "--host" for argument in arguments):
            arguments = [*arguments, "--host", self._host]
        program = program_for("ringfence", self.portable)
        keys = {key: value for key, value in self._servers.more.items() if key not in entry}
        keys |= (
            {"command": program, "args": arguments}
            if self._servers.has_args
            else {"command": [program, *arguments]}
        )
        if self._variables:
            named = entry["env_vars"] if isinstance(entry.get("env_vars"), list) else None
            missing = [name for name in self._variables if name not in (named or ())]
            keys["env_vars"] = [*self._variables, *_JOB_VARIABLES] if named is None else named + missing
        return keys

    def _document(self, content: bytes) -> JsonText | TomlText:
        if self.path.endswith(".toml"):
            return TomlText(content, self._servers.key, SERVER_NAME)
        return JsonText(
            content, comments=self._servers.comments, trailing_commas=self._servers.trailing_commas
        )
