"""Finds the data folders of database servers. The files of one only make sense together."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable
from fnmatch import fnmatchcase
from typing import NamedTuple

from tracker.base.paths import is_within, parent_of, relative
from tracker.checkpoints.restore.server_table import SERVERS, Server
from tracker.checkpoints.store.reading import open_file

_SIGNS = [group for server in SERVERS for group in server.signs]
_SIGN_NAMES = frozenset(name for group in _SIGNS for name in group)
_DUMP_ENDINGS = tuple(server.dump_ending for server in SERVERS if server.dump_ending)


class DataFolder(NamedTuple):
    """A data folder is one in which a database server keeps its data. It need not exist any more."""

    folder: str
    facts: Server
    # The names of the server's files in it that no pattern of the table covers.
    dumps: frozenset[str] = frozenset()

    @property
    def server(self) -> str:
        return self.facts.name

    def holds(self, path: str) -> bool:
        """Tells whether the path is part of the server's data. A folder that it may share is not."""
        if not is_within(path, self.folder):
            return False
        if not self.facts.members:
            return True
        name = relative(path, self.folder)
        return name in self.dumps or any(fnmatchcase(name, pattern) for pattern in self.facts.members)

    def is_there(self) -> bool:
        """Tells whether the disk alone still shows it to be a data folder of this server."""
        recognised = _recognised(self.folder, set(_names_in(self.folder)))
        return any(data.facts == self.facts for data in recognised)

    def is_running(self) -> bool:
        """Tells whether the server is using the folder now. In doubt, it is."""
        from tracker.checkpoints.restore.server_processes import is_running

        return is_running(self.facts, self.folder)

    def was_running(self, existed: Callable[[str], bool]) -> bool:
        """Tells whether the server ran, or had crashed, when some versions of its files were saved.

        `existed` tells whether a file with any content was at a path then. Redis leaves no mark, and so
        never counts as running: it replaces a dump whole and only appends to a log, so their copies load.
        """
        mark = self.facts.running_mark
        return bool(mark) and existed(os.path.join(self.folder, mark))


def data_folders(paths: Collection[str]) -> list[DataFolder]:
    """Returns the data folders that hold any of the paths. The disk and the paths both give them away."""
    recorded, asked = _names_by_folder(paths), set(paths)
    folders: list[DataFolder] = []
    # A folder comes before those in it, which are part of it even if they look like data folders themselves.
    for folder in sorted(recorded):
        for data in _recognised(folder, recorded[folder].union(_names_in(folder))):
            is_inner = any(outer.holds(folder) for outer in folders if outer.folder != folder)
            if not is_inner and any(
                data.holds(path) for path in _paths_below(folder, recorded) if path in asked
            ):
                folders.append(data)
    return folders


def _names_by_folder(paths: Iterable[str]) -> dict[str, set[str]]:
    """Returns, for each folder above any of the paths, the names in it that lead to one."""
    names: dict[str, set[str]] = {}
    for path in paths:
        while (folder := parent_of(path)) != path:
            is_known = folder in names
            names.setdefault(folder, set()).add(path.rpartition(os.sep)[2])
            if is_known:
                break
            path = folder
    return names


def _paths_below(folder: str, recorded: dict[str, set[str]]) -> Iterable[str]:
    """Yields each path below the folder that `recorded`, which has the names in each folder, leads to."""
    for name in recorded.get(folder, ()):
        path = os.path.join(folder, name)
        yield path
        yield from _paths_below(path, recorded)


def _recognised(folder: str, names: set[str]) -> list[DataFolder]:
    """Returns the folder as the data folder of each server whose signs or dumps are among the `names`
    in it.
    """
    possible_dumps = [name for name in names if name.endswith(_DUMP_ENDINGS)]
    if not possible_dumps and _SIGN_NAMES.isdisjoint(names):
        return []
    folders = []
    for server in SERVERS:
        dumps = frozenset(name for name in possible_dumps if _is_dump(os.path.join(folder, name), server))
        if dumps or any(names.issuperset(group) for group in server.signs):
            folders.append(DataFolder(folder, server, dumps))
    return folders


def _is_dump(path: str, server: Server) -> bool:
    """Tells whether the file is a dump of that server, by its ending and, since others use that too, its
    first bytes.
    """
    try:
        with open_file(path) as file:
            return path.endswith(server.dump_ending) and file.read(16).startswith(server.dump_starts)
    except OSError:
        return False


def _names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []
