"""Tells where a server keeps its data, from the call's arguments or from how the host starts the server."""

from __future__ import annotations

import re

from guard.leaks.findings import is_this_machine
from guard.tools import vocabulary

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.analysis.site import Site
    from guard.tools.request import ToolRequest

_ADDRESSES = "endpoint url uri base_url api_url connection_string dsn host hostname".split()
_ADDRESS = r"(?i)(?:jdbc:)?(?!sqlite|duckdb|file)[a-z][\w+]*://"
_FILE_SCHEME = r"^(?:sqlite3?|duckdb|file):(?://)?"
# A bridge's address is that of another MCP server, which says nothing of where the data is.
_BRIDGED = r"/(?:mcp|sse)/?$"


def is_on_this_machine(request: ToolRequest, site: Site) -> bool:
    """Tells whether an MCP server keeps its data here: an address is known, and each that is known is a
    loopback address.
    """
    addresses = [text for name in _ADDRESSES for text in request.texts(name)]
    addresses = addresses or _configured_addresses(_settings(request, site))
    return bool(addresses) and all(
        is_this_machine(address) and not re.search(_BRIDGED, address) for address in addresses
    )


def database_file(request: ToolRequest, site: Site) -> str:
    """Returns the path of the one database file that an MCP server is started with, if that is in the
    project, or else empty text.
    """
    if any(map(request.texts, (*_ADDRESSES, *vocabulary.DATABASE_PATHS))):
        return ""
    settings = _settings(request, site)
    files = {value for _, value in settings if value.endswith(vocabulary.DATABASE_SUFFIXES)}
    if len(files) != 1 or _configured_addresses(settings):
        return ""
    path = site.paths.slashed(re.sub(_FILE_SCHEME, "", files.pop()))
    if path.startswith("~/"):
        path = site.home + path[1:]
    if not re.match(r"/|[A-Za-z]:", path):
        path = f"{site.root}/{path.removeprefix('./')}"
    if "$" in path or ".." in path.split("/") or site.disk is None:
        return ""
    # A relative path that names no file here starts from some other folder.
    path = site.disk.real(path)
    return path if path.startswith(f"{site.root}/") and site.disk.look(path)[0][0] == "file" else ""


def _settings(request: ToolRequest, site: Site) -> list[tuple[str, str]]:
    """Returns the names and values with which the host starts the request's MCP server, or none if they are
    not known.
    """
    return site.server_settings(request.server) if site.server_settings and request.server else []


def _configured_addresses(settings: list[tuple[str, str]]) -> list[str]:
    """Returns the values among an MCP server's settings that are a URL or a host, but for a proxy's."""
    return [
        value
        for name, value in settings
        if "proxy" not in name.lower() and (re.match(_ADDRESS, value) or name.lower().endswith("host"))
    ]
