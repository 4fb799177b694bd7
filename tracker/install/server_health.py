"""Checks that the MCP server is registered with a host, starts, and offers its tools."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from dataclasses import dataclass

from guard.settings import SettingsError
from tracker.hosts.setup import samples
from tracker.hosts.setup.commands import is_own
from tracker.hosts.setup.host import Host
from tracker.install.edits import read_host_file
from tracker.install.readiness import Gap, install_line


@dataclass
class Registration:
    """A registration is our MCP server's entry in one of a host's files.

    `tools` is None if the server was not started, or gave no list.
    """

    scope: str
    file: str
    program: str
    tools: list[str] | None = None


def examine_server(host: Host, scope: str, feature: str) -> tuple[Registration | None, list[Gap]]:
    """Checks our MCP server's entry in one scope and, if it is sound and safe, starts it to list its tools.

    Returns the registration, or None if ours is not there, and the problems. `feature` is one that is on and
    needs the server.
    """
    part = host.server_entry(scope)
    if part is None:
        return None, []
    reinstall = install_line(host, scope, feature)
    try:
        entry = part.entry_in(read_host_file(part.path) or b"")
    except SettingsError as error:
        return None, [Gap(f"{part.path}: {error}", f"Correct the file, and run: {reinstall}")]
    if entry is None:
        return None, []
    if not part.is_ours(entry):
        return None, [
            Gap(f"{part.path} gives our MCP server's name to another.", f"Rename it, then: {reinstall}")
        ]
    command = part.command_in(entry)
    registration = Registration(scope, part.path, command[0])
    gaps = [Gap(message, reinstall) for message in _flaws(registration.program, part.lost_variables(entry))]
    if entry.get("enabled") is False:
        gaps.append(Gap(f"{part.path} switches the MCP server off.", "Remove `enabled` from its entry."))
    # A project's file may have come with a clone, and could name any program.
    if not gaps and (scope == "user" or is_own(registration.program, "ringfence")):
        # The SDK takes a second to load, which no other command should wait for.
        from tracker.install.server_sample import tools_offered

        try:
            registration.tools = tools_offered(command)
        except samples.SampleError as error:
            gaps.append(Gap(f"The MCP server failed: {error}", f"Reinstall the package, then: {reinstall}"))
    return registration, gaps


def _flaws(program: str, lost: list[str]) -> Iterator[str]:
    """Yields a sentence if the server's program is missing, and one if any variables are `lost`."""
    if shutil.which(program) is None:
        yield f"{program} does not exist."
    if lost:
        yield f"The MCP server does not get {', '.join(lost)}, so it and the hooks would not meet."
