"""Finds the files that an undo could not change, since another program is using them.

On Windows that is nearly any open file. Other systems let a file be replaced or removed whoever has it open,
so there it is only a database in the middle of a transaction.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable, Mapping

from tracker.base.database_files import is_size_of_database
from tracker.base.files import ABSENT, FILE, FOLDER, FileState, look
from tracker.base.removals import PATIENCE_SECONDS
from tracker.checkpoints.store.drafts import OpenFiles, is_in_use_as_database
from tracker.checkpoints.store.reading import database_at

IS_IN_USE = "another program has it open. Close it there first"
_POLL_SECONDS = 0.1


def in_use_among(wanted: Mapping[str, FileState]) -> list[str]:
    """Returns the paths that other programs keep from being put in their `wanted` state, even after a short
    wait.
    """
    return _still_in_use(wanted, lambda path: _is_in_the_way(path, wanted[path])) + _locked_databases(wanted)


def in_use_within(sources: Iterable[str]) -> dict[str, str]:
    """Returns the `sources` that Windows would not let be renamed, each with the path that is open at or
    below it.
    """
    open_paths = {}

    def is_stuck(source: str) -> bool:
        open_paths[source] = _first_open_in(source)
        return bool(open_paths[source])

    return {source: open_paths[source] for source in _still_in_use(sources, is_stuck)}


def is_held_folder(folder: str) -> bool:
    """Tells whether Windows would refuse to remove the folder, as when it is a program's current one."""
    return os.name == "nt" and _is_in_the_way(folder, ABSENT)


def _locked_databases(wanted: Mapping[str, FileState]) -> list[str]:
    """Returns the paths that are to be restored as databases, and that a program keeps locked past a short
    wait.
    """
    open_files, locked = OpenFiles(), []
    for path, state in wanted.items():
        # The size is 0 for a version that is only a blob of git, which may be a database too.
        if state.kind != FILE or (state.size and not is_size_of_database(state.size)):
            continue
        # A database that nobody has open is not touched, since SQLite would then apply its journal.
        is_open = is_in_use_as_database(path, state, open_files) and path in open_files
        if is_open and database_at(path).is_locked(PATIENCE_SECONDS):
            locked.append(path)
    return locked


def _still_in_use(paths: Iterable[str], is_in_use: Callable[[str], bool]) -> list[str]:
    """Returns the paths for which `is_in_use` still holds after a short wait. Outside Windows there are none.

    A virus scanner or an indexer lets go after a moment. All the paths share one wait.
    """
    if os.name != "nt":
        return []
    busy = list(filter(is_in_use, paths))
    deadline = time.monotonic() + PATIENCE_SECONDS
    while busy and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
        busy = list(filter(is_in_use, busy))
    return busy


def _is_in_the_way(path: str, wanted: FileState) -> bool:
    """Tells whether a Windows program has the path open in a way that keeps it from getting the `wanted`
    state.
    """
    from tracker.base import windows_files

    if not windows_files.is_open(path):
        return False
    now = look(path)
    if now.kind == wanted.kind == FOLDER:
        return False
    if wanted == ABSENT or FOLDER in (now.kind, wanted.kind):
        return not windows_files.can_be_removed(path)
    # What is left is to write into the file, which is sure to work only for a database. Any other file may
    # be mapped or partly locked, and Windows tells of the first only when the write fails.
    if not (now.kind == wanted.kind == FILE and now.mode & 0o200 and windows_files.can_be_written(path)):
        return True
    if os.lstat(path).st_nlink > 1 and now.stamp.inode != wanted.stamp.inode:
        return True
    return not is_in_use_as_database(path, wanted)


def _first_open_in(source: str) -> str:
    """Returns a path at or below `source` that a Windows program has open, or empty text if there is none.

    A folder cannot be renamed while anything below it is open, whatever that program shares.
    """
    from tracker.base import windows_files

    if not windows_files.can_be_removed(source):
        return source
    for folder, folders, files in os.walk(source):
        for name in (*files, *folders):
            if windows_files.is_open(path := os.path.join(folder, name)):
                return path
    return ""
