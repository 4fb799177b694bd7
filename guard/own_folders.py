"""Whether a pattern or a recursion reaches into Ringfence's state folder or its config folder."""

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
    """The folder in which a change to this resolved path may delete or overwrite something."""
    if change.action not in (changes.DELETE, changes.WRITE):
        return None
    is_vague = change.action == changes.WRITE and change.program.lower() not in _COPIERS
    if is_vague and (path == site.root or not site.paths.is_within(path, site.root)):
        return None
    for variable, default in _FOLDERS:
        base = site.environment.get(variable, "")
        folder = site.located(child(base if os.path.isabs(base) else default, "ringfence"))
        if site.paths.is_within(path, folder) or _Pattern(path, change.recursive).reaches(site, folder):
            return folder
    return None


class _Pattern:
    """Is matched name by name. A position is the number of its parts that the names so far have used up."""

    __slots__ = ("parts", "recursive")

    def __init__(self, path: str, recursive: bool) -> None:
        self.parts = [part for name in path.lower().rstrip("/").split("/") for part in _parts_of(name)]
        self.recursive = recursive

    def reaches(self, site: Site, folder: str) -> bool:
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
        after = set()
        for position in positions:
            is_deep = False
            while self.parts[position : position + 1] == [BELOW]:
                after.add(position)
                position, is_deep = position + 1, True
            if position == len(self.parts):
                after.update([position] * is_deep)
            elif _fits(self.parts[position], name.lower(), is_deep):
                after.add(position + 1)
        return after


def _parts_of(name: str) -> Iterator[str]:
    """A part that is BELOW stands for any number of names, as `**` may."""
    if name == EVERY * 2:
        yield BELOW
    elif name == BELOW or BELOW not in name:
        yield name
    elif name.startswith(BELOW):
        yield from (BELOW, EVERY + name.rpartition(BELOW)[2])
    else:
        yield from (name.partition(BELOW)[0] + EVERY, BELOW)


def _fits(part: str, name: str, is_deep: bool) -> bool:
    if not has_glob(part):
        return part == name
    from guard.analysis.patterns import matches, matches_name

    # For `find`, a star matches a leading dot too.
    return matches(part, name) if is_deep else matches_name(part, name)


def _entries(folder: str) -> list[tuple[str, bool]]:
    try:
        with os.scandir(folder) as entries:
            return [(entry.name, entry.is_dir(follow_symlinks=False)) for entry in entries]
    except OSError:
        return []
