"""Edits our entry in a host's list of MCP servers. It says how to start the server, and approves nothing."""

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
# These tell a job where its tools are. Any that holds or unlocks a secret is for the user to add.
_JOB_VARIABLES = (
    *("XDG_DATA_HOME", "XDG_RUNTIME_DIR", "VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "NVM_DIR"),
    *("JAVA_HOME", "GOPATH", "CARGO_HOME", "RUSTUP_HOME", "LD_LIBRARY_PATH", "SSL_CERT_FILE"),
)


class Servers(NamedTuple):
    """Servers says where a host lists its MCP servers: under `key`, in the user's file or the project's."""

    user_file: Callable[[], str]
    project_file: str
    key: str
    # What the user is told about when the host asks before a server's tool runs.
    prompt: str = "It asks before it_spawn as for any MCP tool."
    # What it wants before it starts a project's server.
    step: str = "Approve the project's MCP server if it asks."
    comments: bool = False
    # The host's own environment variables that we need, if it passes on only those that the entry names.
    variables: tuple[str, ...] | None = None
    # Further keys that an entry needs.
    more: Mapping[str, Any] = {}
    # Whether an entry has `args`. If not, `command` is a list with the arguments in it.
    has_args: bool = True
    trailing_commas: bool = False


class NameTaken(SettingsError):
    """Another MCP server has our name. The file is sound, so our other parts can still go into it."""


def needs_server(features: Sequence[str]) -> bool:
    return any(feature in SERVED_FEATURES for feature in features)


class ServerEntry:
    """A ServerEntry is the `InstallPart` of an install that registers `ringfence mcp` with a host."""

    portable = False

    def __init__(self, host: str, servers: Servers, scope: str) -> None:
        self.path = os.path.abspath(servers.project_file if scope == "project" else servers.user_file())
        self._host = host
        self._servers = servers
        self._variables = () if servers.variables is None else (*_FOLDER_VARIABLES, *servers.variables)

    def is_wanted(self, features: Sequence[str]) -> bool:
        return needs_server(features)

    def is_in(self, content: bytes) -> bool:
        """Tells whether the file's content registers our MCP server."""
        # A fault in a file that never names the server is no concern of ours.
        is_named = re.search(rf"""["'.,{{\s]{SERVER_NAME}["']?\s*[:=.\]]""".encode(), content)
        return bool(is_named) and self.is_ours(self.entry_in(content))

    def entry_in(self, content: bytes) -> Any:
        """Returns the entry that has our server's name in the file's content, whoever wrote it, or None."""
        return dig(self._document(content).value, self._servers.key, SERVER_NAME)

    def is_ours(self, entry: Any) -> bool:
        """Tells whether the entry runs `ringfence mcp`, from any install. A user's wrapper is theirs."""
        program, *arguments = self.command_in(entry)
        return re.split(r"[\\/]", program)[-1] in ("ringfence", "ringfence.exe") and arguments[:1] == ["mcp"]

    def command_in(self, entry: Any) -> list[str]:
        """Returns the program of a server's entry, followed by its arguments."""
        command, arguments = dig(entry, "command"), dig(entry, "args")
        if not self._servers.has_args and isinstance(command, list) and command:
            command, *arguments = command
        return [str(command), *map(str, arguments if isinstance(arguments, list) else ())]

    def lost_variables(self, entry: Any) -> list[str]:
        """Returns the variables that are set here, and that the server needs and would not get."""
        lists = (entry.get(key) for key in ("env_vars", "env"))
        passed = [name for names in lists if isinstance(names, list | dict) for name in names]
        return [name for name in self._variables if name in os.environ and name not in passed]

    def added(self, content: bytes | None, features: Sequence[str], receipt: Receipt) -> bytes:
        """Returns the file's content with our MCP server's entry added, or brought up to date.

        It raises NameTaken if another server has our name.
        """
        document = self._document(content or b"")
        route = (self._servers.key, SERVER_NAME)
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
        """Returns the keys to set in our server's entry, given the `entry` that is there or {}.

        The arguments and variables that the user has added to it stay.
        """
        arguments = self.command_in(entry)[1:] or ["mcp"]
        if not any(str(argument).partition("=")[0] == "--host" for argument in arguments):
            arguments = [*arguments, "--host", self._host]
        program = program_for("ringfence", self.portable)
        keys = {key: value for key, value in self._servers.more.items() if key not in entry}
        if self._servers.has_args:
            keys |= {"command": program, "args": arguments}
        else:
            keys["command"] = [program, *arguments]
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
