"""Finds which packages npm and its kin publish, and which registry their settings choose for each."""

from __future__ import annotations

import re

from guard.analysis.call import ProgramCall
from guard.analysis.streams import Stream
from guard.analysis.values import without_marks
from guard.programs.options import Arguments
from guard.programs.releases.files import text_field, text_in
from guard.programs.releases.publishing import Upload
from guard.tasks.package_managers import MANAGERS, selected_packages
from guard.tasks.packages import Package, workspace_of
from guard.tasks.runs import nearest_file

_NPMRC_LINE = r"""(?m)^[ \t]*((?:@[\w.-]+:)?registry)[ \t]*=[ \t]*["']?([^\s"']+)"""
_YARNRC_LINE = r"""(?m)^(npmPublishRegistry|npmRegistryServer):[ \t]*["']?([^\s"']+)"""


def uploads(call: ProgramCall, arguments: Arguments, given: Upload) -> list[Upload]:
    """Returns an upload for each package that the call publishes. `given` is what the command line says."""
    program = call.name.split()[0]
    packages = _packages(call, program, arguments)
    settings = (
        _yarn_settings(call)
        if call.name.endswith(" npm publish")
        else _npm_settings(call, program, arguments)
    )
    if not packages:
        return [Upload(given.package, given.registry or settings.get("registry", ""))]
    planned = []
    for package in packages:
        # A release tool publishes a whole workspace from its private root.
        if package.fields.get("private") is True and program in MANAGERS:
            continue
        registry = _registry_of(package, arguments, settings, given.registry)
        planned.append(Upload(without_marks(package.name), registry))
    return planned


def set_registry(call: ProgramCall, arguments: Arguments) -> None:
    """Notes what `npm config set --location project` writes, for a publication later in the command."""
    setting = "=".join(arguments.operands)
    if call.name.endswith(" set") and re.fullmatch(_NPMRC_LINE, setting):
        call.write(".npmrc", Stream((f"\n{setting}\n",)), append=True)


def _packages(call: ProgramCall, program: str, arguments: Arguments) -> list[Package]:
    """Returns the packages that a call publishes: those that its arguments select, or else the
    nearest one.
    """
    if program in MANAGERS:
        selected = selected_packages(call, program, call.args)
        if selected is not None:
            return selected
        if arguments.operands:
            return [Package(call, call.absolute(arguments.operands[0]))]
    nearest = Package.nearest(call)
    return [nearest] if nearest else []


def _registry_of(package: Package, arguments: Arguments, settings: dict[str, str], named: str) -> str:
    """Returns the registry that an npm package is published to, or "" for the usual one.

    A registry for the package's scope wins over any other, even over `--registry`. `named` is the one that
    the command or its variables name, and `settings` has those of the settings files.
    """
    if package.name.startswith("@"):
        key = package.name.partition("/")[0] + ":registry"
        scoped = arguments.value(f"--{key}") or text_field(package.fields, "publishConfig", key)
        if scoped or key in settings:
            return scoped or settings[key]
    explicit = arguments.value("--registry") or text_field(package.fields, "publishConfig", "registry")
    return explicit or named or settings.get("registry", "")


def _npm_settings(call: ProgramCall, program: str, arguments: Arguments) -> dict[str, str]:
    """Returns the registries in the user's `.npmrc` and in the project's, which wins."""
    named = [*call.environment("NPM_CONFIG_USERCONFIG"), *call.environment("npm_config_userconfig")]
    paths = (named + arguments.values("--userconfig"))[-1:] or [f"{call.home()}/.npmrc"]
    nearest = Package.nearest(call)
    folder = nearest.folder if nearest else call.cwd
    root, members = workspace_of(call)
    is_member = any(member.folder == folder for member in members)
    if root and is_member:
        paths.append(f"{root.folder}/.npmrc")
    # npm ignores the file of a workspace's member.
    if not (is_member and program == "npm"):
        paths.append(f"{folder}/.npmrc")
    settings: dict[str, str] = {}
    for path in paths:
        settings.update(re.findall(_NPMRC_LINE, text_in(call, path)))
    return settings


def _yarn_settings(call: ProgramCall) -> dict[str, str]:
    """Returns the registry in `.yarnrc.yml`, under the key `registry`.

    From version 2 on, Yarn reads no `.npmrc`.
    """
    settings = dict(re.findall(_YARNRC_LINE, text_in(call, nearest_file(call, [".yarnrc.yml"]))))
    return {"registry": settings.get("npmPublishRegistry") or settings.get("npmRegistryServer", "")}
