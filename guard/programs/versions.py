"""Finds which version of an npm package's program a command starts."""

from __future__ import annotations

import re

from guard.analysis.call import ProgramCall
from guard.programs.releases.files import text_field
from guard.tasks.packages import Package
from guard.tasks.runs import folders_upward


def major_version(call: ProgramCall, package: str) -> str:
    """Returns the major version that a launcher names, or else the project's. It is empty if not known."""
    version = call.analysis.memo.get(("version", package, call.origin.command.span))
    if version is None and call.analysis.machine is None:
        version = _version_in_project(call, package)
    match = re.match(r"[~^=v]*(\d+)", version or "")
    return match[1] if match else ""


def _version_in_project(call: ProgramCall, package: str) -> str:
    """Returns the version of an npm package that is installed, or else the one that a manifest asks for.

    The working folder and those above it are searched. The result is empty if neither is found.
    """
    wanted = ""
    for folder in folders_upward(call.cwd):
        installed = text_field(Package(call, f"{folder}/node_modules/{package}").fields, "version")
        if installed:
            return installed
        manifest = Package(call, folder).fields
        for section in ("devDependencies", "dependencies"):
            wanted = wanted or text_field(manifest, section, package)
    return wanted
