"""Finds which version of an npm package's program a command starts."""

from __future__ import annotations

import re

from guard.programs.releases.files import text_field
from guard.tasks.packages import Package
from guard.tasks.runs import folders_upward

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.analysis.call import ProgramCall


def major_version(call: ProgramCall, package: str) -> str:
    """Returns the major version that a launcher names, or else the project's. It is empty if not known."""
    version = call.analysis.memo.get(("version", package, call.origin.command.span))
    if version is None and call.analysis.machine is None:
        version = _version_in_project(call, package)
    found = re.match(r"[~^=v]*(\d+)", version or "")
    return found[1] if found else ""


def _version_in_project(call: ProgramCall, package: str) -> str:
    """What is installed wins over what the manifest asks for."""
    wanted = ""
    for folder in folders_upward(call.cwd):
        installed = text_field(Package(call, f"{folder}/node_modules/{package}").fields, "version")
        if installed:
            return installed
        manifest = Package(call, folder).fields
        for section in ("devDependencies", "dependencies"):
            wanted = wanted or text_field(manifest, section, package)
    return wanted
