"""Shows this machine's files at the paths at which a container has them mounted."""

from __future__ import annotations

import os

from guard.analysis import tables
from guard.analysis.call import ProgramCall
from guard.analysis.disk import Disk
from guard.analysis.paths import POSIX
from guard.analysis.site import Inspector
from guard.analysis.state import AS_BEFORE, FILE, FOLDER, GONE, Entry
from guard.analysis.streams import INHERITED_TEXT
from guard.databases.source_files import SourceFiles
from guard.spellings import Spellings


class _AsSpelled(Spellings):
    """These spellings take each name as it is typed, since a container's paths cannot be looked up here."""

    def name_in(self, folder: str, name: str) -> str:
        return name


class MountedDisk(Disk):
    """This disk answers for a container's paths from this machine's files.

    Nothing is known of a path that is not mounted from here.

    `outside` is the call that enters the container, so files are as the command has left them by then.
    `mounts` has the path on this machine for each mount, or None for a volume.
    """

    __slots__ = ("mounts", "_outside", "_disk", "_files")

    def __init__(self, outside: ProgramCall, disk: Disk, mounts: dict[str, str | None], folder: str) -> None:
        self.mounts = mounts
        self.root = self.mount_of(folder) or folder
        self.spellings = _AsSpelled()
        self._outside = outside
        self._disk = disk
        self._files = SourceFiles(outside, disk)

    def mount_of(self, path: str) -> str:
        """Returns the innermost mount that has the path, or empty text."""
        return max((target for target in self.mounts if POSIX.is_within(path, target)), key=len, default="")

    def source_of(self, path: str) -> str | None:
        """Returns the path on this machine for one in the container, or None if it is not mounted
        from here.
        """
        target = self.mount_of(path)
        source = self.mounts.get(target)
        return None if source is None else self._disk.real(source + path.removeprefix(target))

    def inspector_from(self, inspector: Inspector) -> Inspector:
        """Returns an inspector like this machine's, which takes and gives the container's paths."""

        def new_files(folder: str) -> list[str] | None:
            """Returns the container's paths of the files below a folder that are new to git, or that the
            command has made.
            """
            found = []
            for target, source in self._parts_of(folder):
                added = inspector.new_files(source) if inspector.new_files else None
                if added is not None:
                    added = added + [path for path in self._files.written if self._disk.text_of(path) is None]
                    found += self._seen_inside(added, source, target)
            return found

        return Inspector(lambda _: None, lambda _, text: inspector.text(self._disk.root, text), new_files)

    def real(self, path: str) -> str:
        """Returns the path as it is, since links in a container are not followed."""
        return path

    def look(self, path: str) -> tuple[Entry, bool]:
        """Returns what is at a container's path, going by its source on this machine, and False for "is the
        project's root".
        """
        source = self.source_of(path)
        if source is None:
            return FOLDER if self._parts_of(path) else AS_BEFORE, False
        entries = [entry for entry in self._outside.entries(source) if entry is not GONE]
        if not entries:
            return FOLDER if self._parts_of(path)[1:] else GONE, False
        return (FILE, INHERITED_TEXT) if entries[0][0] == FILE else FOLDER, False

    def is_plain(self, path: str) -> bool:
        return path == POSIX.normalise(path)

    def is_closed(self, folder: str) -> bool:
        """Returns False, since the permissions of a container's folders are not known."""
        return False

    def text_of(self, path: str) -> str | None:
        """Returns the text of a container's file as the command has left its source, or None if it is missing
        or not mounted.
        """
        source = self.source_of(path)
        if source is None:
            return None
        if tables.get(self._outside.state.files, self._outside.analysis.site.paths.fold(source)):
            return self._files.text(source) or None
        return self._disk.text_of(source)

    def start_of(self, path: str, size: int) -> str | None:
        source = self.source_of(path)
        return None if source is None else self._disk.start_of(source, size)

    def listing(self, folder: str) -> list[os.DirEntry[str]]:
        source = self.source_of(folder)
        return [] if source is None else self._disk.listing(source)

    def names_in(self, folder: str, folders_too: bool) -> list[str]:
        source = self.source_of(folder)
        return [] if source is None else self._disk.names_in(source, folders_too)

    def survey(self, folder: str) -> tuple[list[str], list[str]]:
        """Returns two empty lists, since a container's folders are not surveyed."""
        return [], []

    def files_below(self, folder: str) -> list[str]:
        """Returns the container's paths of the files below a folder, as far as they are mounted from this
        machine.
        """
        found = []
        for target, source in self._parts_of(folder):
            found += self._seen_inside(self._files.below(source), source, target)
        return [path for path in found if path != folder]

    def matches(self, pattern: str) -> list[str]:
        """Returns the container's paths that match a glob, within the mount that the pattern lies in."""
        target = self.mount_of(pattern)
        source = self.mounts.get(target)
        if source is None:
            return []
        return self._seen_inside(self._disk.matches(source + pattern.removeprefix(target)), source, target)

    def work_tree(self, folder: str) -> str | None:
        """Returns None, since no folder in a container is taken for a git work tree."""
        return None

    def _parts_of(self, folder: str) -> list[tuple[str, str]]:
        """Returns the folder and the mounts below it, each with its path here, as far as they have one."""
        below = [target for target in self.mounts if target != folder and POSIX.is_within(target, folder)]
        return [(target, source) for target in (folder, *below) if (source := self.source_of(target))]

    def _seen_inside(self, paths: list[str], source: str, target: str) -> list[str]:
        """Returns the container's paths for those within `source`, unless another mount hides them."""
        inside = [target + path.removeprefix(source) for path in paths if POSIX.is_within(path, source)]
        return [path for path in inside if self.mount_of(path) == self.mount_of(target)]
