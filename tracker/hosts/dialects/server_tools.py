"""Tells the calls of MCP tools by their names, which each host puts together in its own way."""

from __future__ import annotations

from guard.lookup import on_demand
from tracker.base.events import ServerTool, ToolCall
from tracker.base.shells import unnamed_shell
from tracker.hosts.payloads import OWN_TOOLS, SERVER_NAME

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    # A server's name and that of its tool. Where the first is not known, the second may hold both.
    Names = tuple[str, str]


def usual_names(name: str) -> Names | None:
    """Returns the server and the tool in `mcp__SERVER__TOOL`, as most hosts spell it, or None."""
    return names_in(name, "__", prefix="mcp__")


def names_in(name: str, separator: str, prefix: str = "") -> Names | None:
    """Returns the server and the tool in a name of the form prefix, server, separator, tool, or None."""
    server, _, tool = name.removeprefix(prefix).partition(separator)
    return (server, tool) if name.startswith(prefix) and server and tool else None


def names_among(name: str, separator: str, servers: Iterable[str]) -> Names | None:
    """Returns the server and the tool in a name that starts with one of `servers`, or None.

    This is for a host whose separator may also stand in a server's name. The longest server wins. In the
    tool's name, the host has put `_` for each unusual character of the server's.
    """
    for server in sorted(servers, key=len, reverse=True):
        spelled = "".join(
            sign if sign.isascii() and (sign.isalnum() or sign == "-") else "_" for sign in server
        )
        if name.startswith(spelled + separator):
            return server, name[len(spelled + separator) :]
    return None


def server_call(name: str, names: Names, arguments: object, root: str, call_id: str = "") -> ToolCall:
    """Returns the call of an MCP tool. One of Ringfence's own tools gets no `served`, and is not judged.

    Its folder is the root: a server works where the host was started, wherever the agent's shell has gone.
    """
    call = ToolCall(name, root, id=call_id, shell=unnamed_shell(root))
    server, tool = names
    if not _is_own(server, tool):
        call.served = ServerTool(server, tool, arguments if isinstance(arguments, dict) else {})
        call.served.settings_of = on_demand("tracker.hosts", "server_settings.settings_of")
    return call


def _is_own(server: str, tool: str) -> bool:
    """Tells whether an MCP tool is Ringfence's own. With no `server`, the tool's name may start with ours."""
    if not server:
        tool = tool.removeprefix(f"{SERVER_NAME}_").removeprefix(f"{SERVER_NAME}-")
    return server in (SERVER_NAME, "") and tool in OWN_TOOLS
