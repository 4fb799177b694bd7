"""Tells the paths of files from those of PowerShell's other drives."""

from __future__ import annotations

import re

from guard.analysis import changes
from guard.analysis.values import EVERY, OBJECT, STAR, UNKNOWN, as_glob

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from guard.analysis.call import ProgramCall
    from guard.powershell.interpreter import PowerShellInterpreter

# The working folder, after a `cd` to a drive that holds no files.
REGISTRY = "//registry/keys"
IN_MEMORY = "//memory/items"

_DRIVE = re.compile(r"(?:[\w.]+\\)?([A-Za-z]\w+)::?[\\/]?")
_PLACE_OF_DRIVE = dict.fromkeys(("env", "variable", "function", "alias"), IN_MEMORY)
_PLACE_OF_DRIVE |= dict.fromkeys(("hklm", "hkcu", "hkcr", "hku", "registry", "cert", "wsman"), REGISTRY)


def provider_path(shell: PowerShellInterpreter, text: str) -> str:
    """Returns a cmdlet's path as the analysis spells it, with forward slashes and `~` expanded.

    For an item of a drive that holds no files, such as `HKLM:` or `Env:`, it is REGISTRY or IN_MEMORY.
    """
    site = shell.analysis.site
    if text.startswith(OBJECT):
        return UNKNOWN
    if drive := _DRIVE.match(text):
        name, rest = drive[1].lower(), text[drive.end() :]
        if name not in ("temp", "filesystem"):
            return _PLACE_OF_DRIVE.get(name, UNKNOWN)
        text = f"{site.temp}/{rest}" if name == "temp" else text.partition("::")[2]
    if text[:2] in ("~", "~/", "~\\"):
        text = shell.home + text[1:]
    # Either slash separates on every system. On Windows, `/c/x` is no other drive, as it is to Git Bash.
    return site.paths.slashed(text.replace("/", "\\")) if site.paths.windows else text.replace("\\", "/")


def file_paths(
    shell: PowerShellInterpreter,
    call: ProgramCall,
    texts: Iterable[str],
    *,
    wildcards: bool = False,
    hidden: bool = False,
) -> list[str]:
    """Returns those paths among `texts` that are files, as globs if `wildcards` count.

    The caller means to change them, so a registry key among them is recorded as a change to the system.
    """
    paths = []
    for text in texts:
        path = provider_path(shell, text)
        place = call.absolute(path) if call.cwd.startswith("//") else path
        if place.startswith(REGISTRY):
            call.report(changes.SYSTEM, "changes the registry, or another store of the system", path)
            call.reach(changes.SYSTEM)
        elif text and not place.startswith(IN_MEMORY):
            paths.append(as_pattern(path, hidden) if wildcards else path)
    return paths


def as_pattern(path: str, hidden: bool) -> str:
    """Returns a path as a glob. With `hidden`, as under `-Force`, a star takes in `.git` and its like."""
    # The question mark in Windows' prefix for long paths is no wildcard.
    pattern = path[:4] + as_glob(path[4:]) if path.startswith("//?/") else as_glob(path)
    return pattern.replace(STAR, EVERY) if hidden else pattern
