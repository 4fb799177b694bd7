"""Translates the events that `plugin.js` sends.

The host cannot ask: one version never does, and one may approve by itself.
"""

from __future__ import annotations

import os

from guard.host_files import SHELL_SETTINGS_NAMES
from tracker.base import events
from tracker.base.paths import ancestors
from tracker.base.shells import BASH_OR_ZSH, one_of, shell_named
from tracker.hosts.dialects.copies import CopiedDialect
from tracker.hosts.dialects.tools import Tools
from tracker.hosts.payloads import optional
from tracker.hosts.transcript_fields import integer_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tracker.base.events import Session, ToolCall
    from tracker.hosts.dialects.server_tools import Names
    from tracker.hosts.payloads import Payload

# The error of a call that the user, or a rule of theirs, has refused starts so.
_REFUSALS = ("The user rejected permission", "The user has specified a rule", "The user declined")


class Plugin(CopiedDialect):
    """This is the `Adapter` for OpenCode or Kilo, whichever `name` says."""

    tools = Tools(
        shells="bash shell",
        monitors="background_process",
        edits="write edit multiedit patch apply_patch",
        shell=BASH_OR_ZSH,
    )
    answers_prompts = False
    deaf_at = (events.SETTLED,)

    def __init__(self, name: str) -> None:
        self.name = name

    def server_names(self, name: str, root: str) -> Names | None:
        """Returns the MCP server and the tool in a name, or None for a tool of the host's own.

        Only the servers in its settings tell `SERVER_TOOL` from a tool of its own, such as `cron_delete`.
        """
        if "_" not in name:
            return None
        from tracker.hosts.configuration import keys_in
        from tracker.hosts.dialects.server_tools import names_among

        return names_among(name, "_", keys_in(self._settings_files(root), "mcp"))

    def call_of(self, payload: Payload, session: Session) -> ToolCall:
        """Returns the call that an event is about.

        The plugin marks an MCP call with `mcp_server`, which is empty where the host lists no servers.
        """
        if "mcp_server" not in payload:
            return super().call_of(payload, session)
        from tracker.hosts.dialects.call_ids import id_from_content
        from tracker.hosts.dialects.server_tools import names_among, server_call

        name, arguments = optional(payload, "tool_name"), payload.get("tool_input")
        told = names_among(name, "_", [optional(payload, "mcp_server")])
        names = told or self.server_names(name, session.root) or ("", name)
        # All the calls of one script share its id.
        call_id = f"{optional(payload, 'tool_use_id')}/{id_from_content(name, arguments)}"
        return server_call(name, names, arguments, session.root, call_id)

    def has_never_run(self, payload: Payload) -> bool:
        return optional(payload, "error").startswith(_REFUSALS)

    def shell_in(self, root: str) -> str:
        """Returns the shell that the host runs, or BASH_OR_ZSH if it may be either.

        It runs `$SHELL`, unless its setting `shell` names another. Many files may have that setting.
        """
        users_shell = shell_named(os.environ.get("SHELL", ""))
        if users_shell is None:
            return BASH_OR_ZSH
        settings = [os.environ.get(f"{self.name.upper()}_CONFIG_CONTENT", "")]
        settings += map(_text_of, self._settings_files(root))
        return one_of({users_shell, *(shell for text in settings for shell in _shells_set_in(text))})

    def _settings_files(self, root: str) -> list[str]:
        """Returns every path from which the host may read settings for this project. Most do not exist."""
        names = SHELL_SETTINGS_NAMES[self.name]
        folders = [self.folder(), os.environ.get(f"{self.name.upper()}_CONFIG_DIR") or self.folder()]
        for above in (_home(), root, *ancestors(root)):
            folders += [above, *(os.path.join(above, f".{name}") for name in names)]
        files = [f"{name}.{ending}" for name in names for ending in ("json", "jsonc")]
        paths = [os.path.join(folder, file) for folder in filter(os.path.isdir, folders) for file in files]
        named_file = os.environ.get(f"{self.name.upper()}_CONFIG", "")
        return [*paths, os.path.join(self.folder(), "config.json"), named_file]

    def exit_status_in(self, payload: Payload) -> int | None:
        return integer_at(payload, "exit_status")

    def own_folders(self, payload: Payload, session_id: str) -> list[str]:
        return [os.path.join(self.data_folder(), "plans")]

    def folder(self) -> str:
        return os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.join(_home(), ".config"), self.name)

    def data_folder(self) -> str:
        return os.path.join(
            os.environ.get("XDG_DATA_HOME") or os.path.join(_home(), ".local", "share"), self.name
        )


def _text_of(path: str) -> str:
    """Returns the text of a regular file, or "" if it is missing or cannot be read."""
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def _shells_set_in(settings: str) -> list[str]:
    """Returns the shell that each `"shell"` key in a JSON text names, or BASH_OR_ZSH for an unknown one.

    It searches the text, since a parser for JSON with comments takes longer to load than a check.
    """
    shells = []
    for rest in settings.split('"shell"')[1:]:
        between, _, value = rest.partition('"')
        program = value.partition('"')[0]
        # A permission for the tool of that name has the same key.
        if between.strip() == ":" and program not in ("allow", "ask", "deny"):
            shells.append(shell_named(program) or BASH_OR_ZSH)
    return shells


def _home() -> str:
    return os.path.expanduser("~")
