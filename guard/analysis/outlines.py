"""Reduces a variable to what can be stored of it without the risk of keeping a secret.

Nothing tells a password from a folder's name, but a name that is on the disk is no secret. So a value keeps
the path that exists, and of the rest only where it leads: `../other/new` becomes `../other/` and some name.
"""

from __future__ import annotations

import os
import re

from guard.analysis import tables
from guard.analysis.site import Site
from guard.analysis.state import ShellState
from guard.analysis.values import FRESH, INHERITED, MARKS, NAME, OBJECT, is_known, union
from guard.analysis.variables import Variable
from guard.host_files import HOST_FILES

_MAX_LENGTH = 1000
_MARKS = "".join(sorted(MARKS))
_NAME = re.compile(r"[^/\\]+")
_PLAIN_TEXT = re.compile(f"[^{_MARKS}]+")
_ONLY_SIGNS = re.compile(r"[.*,:;\s]{1,3}")
# Options, commands, addresses and lists would mean something else in outline.
_NOT_A_PATH = re.compile(r"^-|\S\s|\s\S|\w:|:[\w/]")
# The guard protects paths with these names even before they exist.
_PROTECTED_NAMES = frozenset((".git", ".ringfence.json", ".local", "state")).union(
    *(file.split("/") for files in HOST_FILES.values() for file in files[""])
)


def outlined(variable: Variable, state: ShellState, site: Site) -> Variable | None:
    """Returns the variable with any text that may be a secret taken out of its values, so that it can be
    stored.

    Returns None if it is of no use in that form.
    """
    items = []
    for item in variable.items:
        values = [_outline_of(value, state, site) for value in item]
        if None in values:
            return None
        items.append(union(value for value in values if value is not None))
    return Variable(tuple(items), variable.ordered, variable.flags)


def _outline_of(value: str, state: ShellState, site: Site) -> str | None:
    """Returns the value with its start kept as far as that is an existing path, and later names made unknown.

    Returns None for a value that is too long, is an object, or does not look like a path.
    """
    if len(value) > _MAX_LENGTH or OBJECT in value:
        return None
    start = _existing_start(value, state, site)
    rest = value[len(start) :]
    if not _NOT_A_PATH.search(rest):
        return start + _NAME.sub(_without_text, rest)
    # If this one were forgotten, `./$D` would be taken to stay below the current folder.
    return f"{start}/{INHERITED}" if start.startswith("..") else None


def _without_text(match: re.Match[str]) -> str:
    """Returns the matched name of a path with its text replaced by the mark for an unknown name.

    Names that are no secret stay: those from mktemp, the protected ones, and signs such as `..`.
    """
    name = match[0]
    is_from_mktemp = any(mark in name for mark in FRESH)
    if is_from_mktemp or name in _PROTECTED_NAMES or _ONLY_SIGNS.fullmatch(name):
        return name
    return _PLAIN_TEXT.sub(NAME, name)


def _existing_start(value: str, state: ShellState, site: Site) -> str:
    """Returns the longest start of the value that is a path in use, in whole names."""
    ends = [match.start() for match in re.finditer(r"[/\\]", value)] + [len(value)]
    for end in reversed(ends):
        start = site.paths.slashed(value[:end])
        if not start or not is_known(start):
            continue
        paths = (site.paths.absolute(start, folder) for folder in (*state.cwds, site.root))
        if any(_is_in_use(site.paths.normalise(path), state, site) for path in paths):
            return value[:end]
    return ""


def _is_in_use(path: str, state: ShellState, site: Site) -> bool:
    """Tells whether a path exists, has been touched by the command, or leads to the root, home or temp
    folder.
    """
    if any(site.paths.is_within(folder, path) for folder in (site.root, site.home, site.temp)):
        return True
    if tables.get(state.files, path):
        return True
    return site.disk is not None and is_known(path) and os.path.lexists(path)
