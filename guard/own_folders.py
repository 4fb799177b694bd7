"""Tells whether a pattern or a recursion reaches into Ringfence's state folder or its config folder."""

from __future__ import annotations

import os

from guard.analysis import changes
from guard.analysis.paths import child
from guard.analysis.values import BELOW, EVERY, has_glob

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from guard.analysis.changes import PredictedChange
    from guard.analysis.site import Site

_FOLDERS = (("XDG_STATE_HOME", "~/.local/state"), ("XDG_CONFIG_HOME", "~/.config"))
# A hook writes records between the check and the command, so one counts as there even in an empty store.
_STAND_IN = "record.json"
# Any other program that may write anywhere in the project or around it, as a formatter or an archive may, is
# trusted to spare these folders, as it is trusted to spare `.git`.
_COPIERS = frozenset(("cp", "gcp", "rsync", "scp", "ditto", "copy-item", "xcopy", "robocopy"))


def own_folder_reached(site: Site, change: PredictedChange, path: str) -> str | None:
    """Returns Ringfence's state or config folder if a change to this resolved path may harm a file in it.

    The path may be a glob, and the change recursive. Returns None if neither folder is reached.
    """
    if change.action not in (changes.DELETE, changes.WRITE):
        return None
    is_vague = change.action == changes.WRITE and change.program.lower() not in _COPIERS
    if is_vague and (path == site.root or not site.paths.is_within(path, site.root)):
        return None
    for variable, default in _FOLDERS:
        base = site.environment.get(variable, "")
        folder = site.located(child(base if os.path.isabs(base) else default, "ringfence"))
        if site.paths.is_within(path, folder) or _PathPattern(path, change.recursive).reaches(site, folder):
            return folder
    return None


class _PathPattern:
    """This is a path with wildcards, which is matched name by name in any letter case.

    A position is the number of its parts that the names so far have used up.
    """

    __slots__ = ("parts", "recursive")

    def __init__(self, path: str, recursive: bool) -> None:
        self.parts = [part for name in path.lower().rstrip("/").split("/") for part in _parts_of(name)]
        self.recursive = recursive

    def reaches(self, site: Site, folder: str) -> bool:
        """Tells whether the pattern matches a file in `folder` or, if it is recursive, a folder above or
        below it.
        """
        positions = {0}
        for name in folder.split("/"):
            positions = self._after(positions, name)
            if self.recursive and len(self.parts) in positions:
                return True
        if len(self.parts) in self._after(positions, _STAND_IN):
            return True
        pending = [(folder, positions)] if site.disk and positions else []
        for current, positions in pending:
            for name, is_folder in _entries(current):
                after = self._after(positions, name)
                if len(self.parts) in after and (self.recursive or not is_folder):
                    return True
                if after and is_folder:
                    pending.append((child(current, name), after))
        return False

    def _after(self, positions: set[int], name: str) -> set[int]:
        """Returns the positions in the pattern that can be reached from these by matching one more name."""
        after = set()
        for position in positions:
            is_deep = False
            while self.parts[position : position + 1] == [BELOW]:
                # BELOW may take this name and stay, or stand for no name at all.
                after.add(position)
                position += 1
                is_deep = True
            if position == len(self.parts):
                if is_deep:
                    after.add(position)
            elif _fits(self.parts[position], name.lower(), is_deep):
                after.add(position + 1)
        return after


def _parts_of(name: str) -> Iterator[str]:
    """Yields the parts of a pattern for one name of a path, with any BELOW in it as a part of its own.

    A part that is BELOW stands for any number of names, as `**` may.
    """
    if name == EVERY * 2:
        yield BELOW
    elif name == BELOW or BELOW not in name:
        yield name
    elif name.startswith(BELOW):
        yield from (BELOW, EVERY + name.rpartition(BELOW)[2])
    else:
        yield from (name.partition(BELOW)[0] + EVERY, BELOW)


def _fits(part: str, name: str, is_deep: bool) -> bool:
    """Tells whether one part of a path pattern matches a name.

    `is_deep` says that the part follows a `**`.
    """
    if not has_glob(part):
        return part == name
    from guard.analysis.patterns import matches, matches_name

    # For `find`, a star matches a leading dot too.
    return matches(part, name) if is_deep else matches_name(part, name)


def _entries(folder: str) -> list[tuple[str, bool]]:
    """Returns each name in a folder, and whether that is a real folder.

    One that cannot be listed has none.
    """
    try:
        with os.scandir(folder) as entries:
            return [(entry.name, entry.is_dir(follow_symlinks=False)) for entry in entries]
    except OSError:
        return []
