"""Witnesses are the stamps of a few of a project's files, by which its folder is known again after a move.

An inode number alone proves nothing, since the next new folder may get it. Nor do times that came with a
file, from an archive or a template.
"""

from __future__ import annotations

import os
import stat
from itertools import islice

from guard.spellings import real_path

# By name in the folder: size, modification time, change time (-1 if unknown) and inode.
Witnesses = dict[str, list[int]]
_SIZE, _MODIFIED, _CHANGED, _INODE = range(4)
_UNKNOWN_TIME = -1

_ITSELF = "."
_OF_GIT = (".git/HEAD", ".git/config", ".git/description", ".git/info/exclude")
_MAX_ENTRIES = 16
_SECOND_NS = 10**9


def witnesses_of(folder: str) -> Witnesses:
    """Returns the stamps of the folder, of a few entries in it and of some of git's files, by name.

    They identify the folder if it is moved or renamed later.
    """
    try:
        with os.scandir(folder) as entries:
            names = [entry.name for entry in islice(entries, _MAX_ENTRIES)]
    except OSError:
        return {}
    return {name: stamp for name in (_ITSELF, *names, *_OF_GIT) if (stamp := _stamp(folder, name))}


def has_moved(witnesses: Witnesses, old: str, new: str) -> bool:
    """Tells whether the folder whose files had the stamps `witnesses` has left the path `old`, and is now at
    `new`.
    """
    is_taken = os.path.isdir(old) and real_path(old) == old
    if _is_itself(witnesses, new):
        return not (is_taken and _is_itself(witnesses, old))
    names = witnesses.keys() - {_ITSELF}
    # A move to another file system makes a copy, so it shows only in that nothing is left behind.
    is_left = is_taken and (not names or any(_stamp(old, name) for name in names))
    return not is_left and _is_copy(witnesses, new)


def _is_itself(witnesses: Witnesses, folder: str) -> bool:
    """Tells whether the folder is the very one whose files had the stamps `witnesses`, perhaps renamed.

    Renaming a folder leaves all that is in it untouched. So it needs its old inode and one untouched file,
    or if its inode was not noted, half of the files untouched.
    """
    untouched = 0
    for name, (size, modified, changed, inode) in witnesses.items():
        now = _stamp(folder, name)
        if not now:
            continue
        expected_change = now[_CHANGED] if changed == _UNKNOWN_TIME else changed
        if now == [size, modified, expected_change, inode]:
            untouched += 1
    if _ITSELF in witnesses:
        return untouched > 0 and _stamp(folder, _ITSELF)[_INODE:] == witnesses[_ITSELF][_INODE:]
    return untouched > 0 and 2 * untouched >= len(witnesses)


def _is_copy(witnesses: Witnesses, folder: str) -> bool:
    """Tells whether the folder is a copy of the project whose files last had the stamps `witnesses`.

    Half of the files that were written in the project must have their size and time, and none be older.
    """
    alike = []
    for name, (size, modified, changed, _) in witnesses.items():
        # A time from an archive or a template is a whole second, or lies long before the change time.
        is_written_there = changed == _UNKNOWN_TIME or abs(changed - modified) < _SECOND_NS // 10
        if modified % _SECOND_NS and is_written_there:
            now = _stamp(folder, name)
            # Not every file system keeps nanoseconds, so microseconds are compared.
            if now and now[_MODIFIED] // 1000 < modified // 1000:
                return False
            alike.append(bool(now) and now[_SIZE] == size and now[_MODIFIED] // 1000 == modified // 1000)
    return any(alike) and 2 * sum(alike) >= len(alike)


def _stamp(folder: str, name: str) -> list[int]:
    """Returns the size, modification time, change time and inode of `name` in the folder, or nothing if it is
    gone.
    """
    try:
        status = os.lstat(os.path.join(folder, name))
    except (OSError, ValueError):
        return []
    size = 0 if stat.S_ISDIR(status.st_mode) else status.st_size
    return [size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]
