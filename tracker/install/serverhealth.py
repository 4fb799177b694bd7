"""Is the MCP server registered with a host, and does it start and offer its tools?"""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass

from guard.settings import SettingsError
from tracker.install import samples
from tracker.install.commands import own_program
from tracker.install.edits import read_host_file
from tracker.install.hosts import Host, Servers
from tracker.install.readiness import Gap
from tracker.install.serverfile import OWN_VARIABLES, ServerEntry, is_ours


@dataclass
class Registration:
    """`tools` is None if the server was not started, or gave no list."""

    scope: str
    file: str
    program: str
    tools: list[str] | None = None


def examine_server(
    host: Host, servers: Servers, scope: str, feature: str
) -> tuple[Registration | None, list[Gap]]:
    """`feature` is one that is on and needs the server."""
    part = ServerEntry(host, servers, scope)
    reinstall = reinstall_line(host, scope, feature)
    try:
        entry = part.entry_in(read_host_file(part.path) or b"")
    except SettingsError as error:
        return None, [Gap(f"{part.path}: {error}", f"Correct the file, and run: {reinstall}")]
    if entry is None:
        return None, []
    if not is_ours(entry):
        return None, [
            Gap(f"{part.path} gives our MCP server's name to another.", f"Rename it, then: {reinstall}")
        ]
    found = Registration(scope, part.path, entry["command"])
    gaps = [Gap(message, reinstall) for message in _flaws(entry, servers)]
    if entry.get("enabled") is False:
        gaps.append(Gap(f"{part.path} switches the MCP server off.", "Remove `enabled` from its entry."))
    # A project's file may have come with a clone, and could name any program.
    if not gaps and (scope == "user" or found.program == own_program("ringfence")):
        try:
            found.tools = samples.tools_offered([found.program, *map(str, entry["args"])])
        except samples.SampleError as error:
            gaps.append(Gap(f"The MCP server failed: {error}", f"Reinstall the package, then: {reinstall}"))
    return found, gaps


def reinstall_line(host: Host, scope: str, feature: str) -> str:
    return f"ringfence install {host.name}{' --project' * (scope == 'project')} --with {feature}"


def _flaws(entry: dict[str, object], servers: Servers) -> Iterator[str]:
    if shutil.which(str(entry["command"])) is None:
        yield f"{entry['command']} does not exist."
    passed = [
        name
        for key in ("env_vars", "env")
        if isinstance(names := entry.get(key), list | dict)
        for name in names
    ]
    lost = [name for name in OWN_VARIABLES if name in os.environ and name not in passed]
    if servers.needs_variables and lost:
        yield f"The MCP server does not get {', '.join(lost)}, so it and the hooks would not meet."
