"""Finds a client program where a user has it, and never in the project, whose files an agent writes."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterable, Iterator, Sequence

from tracker.base import system
from tracker.base.paths import is_home_or_above, is_within

# MariaDB 11 has only its own names, or warns of the old ones.
NAMES = {"mysql": ("mariadb", "mysql"), "mysqldump": ("mariadb-dump", "mysqldump")}
# These packages leave their programs off the PATH, which is also short in a host started from the desktop.
_USUAL_FOLDERS = (
    "/usr/lib/postgresql/*/bin",
    "/usr/pgsql-*/bin",
    "/Applications/Postgres.app/Contents/Versions/*/bin",
    *(
        f"{prefix}/opt/{keg}*/bin"
        for prefix in ("/opt/homebrew", "/usr/local", "/home/linuxbrew/.linuxbrew")
        for keg in ("postgresql", "libpq", "mariadb", "mysql")
    ),
    "/Library/PostgreSQL/*/bin",
    "/usr/local/mysql/bin",
    "/opt/homebrew/bin",
    "/usr/local/bin",
    "/usr/bin",
)
_USUAL_FOLDERS_ON_WINDOWS = ("PostgreSQL/*/bin", "MySQL/MySQL Server */bin", "MariaDB */bin")


def find_program(name: str, root: str, server_path: str = "", *, has_usual_places: bool = True) -> str | None:
    """Returns the path of a program. One beside the server's own comes first, as its version fits."""
    names = NAMES.get(name, (name,))
    for path in _programs_in(_folders_beside(server_path), names, root):
        # Any user of the machine may have started the server, from any folder.
        if system.NAME == "win32" or os.stat(path).st_uid in (0, os.geteuid()):
            return path
    on_path = next(_programs_in(os.get_exec_path(), names, root), None)
    if on_path or not has_usual_places:
        return on_path
    return next(_programs_in(_usual_folders(), names, root), None)


def _folders_beside(server_path: str) -> list[str]:
    """Returns the folders in which the clients that were installed with a server's program may be."""
    if not os.path.isabs(server_path):
        return []
    folder = os.path.dirname(server_path)
    # A MySQL server is in `sbin` or `libexec`.
    return [folder, os.path.join(os.path.dirname(folder), "bin")]


def _usual_folders() -> Iterator[str]:
    """Yields the folders in which database packages put their programs, each package's newest
    version first.
    """
    patterns: Sequence[str] = _USUAL_FOLDERS
    if system.NAME == "win32":
        installed = glob.escape(os.environ.get("PROGRAMFILES", "C:/Program Files"))
        patterns = [f"{installed}/{pattern}" for pattern in _USUAL_FOLDERS_ON_WINDOWS]
    for pattern in patterns:
        yield from sorted(glob.glob(pattern), key=_version_in, reverse=True)


def _version_in(folder: str) -> list[int]:
    """Returns the numbers in a folder's path, by which versions are sorted."""
    return [int(number) for number in re.findall(r"\d+", folder)]


def _programs_in(folders: Iterable[str], names: Sequence[str], root: str) -> Iterator[str]:
    """Yields the executable files with one of those names in the folders, but none in the project
    at `root`.
    """
    ending = ".exe" if system.NAME == "win32" else ""
    for folder in filter(os.path.isabs, folders):
        for name in names:
            path = os.path.join(folder, name + ending)
            if os.path.isfile(path) and os.access(path, os.X_OK) and not _is_in_project(path, root):
                yield path


def _is_in_project(path: str, root: str) -> bool:
    """Tells whether a program, or a link to it, lies in the project.

    A project that is the home folder or above does not count.
    """
    root = os.path.realpath(root)
    if is_home_or_above(root):
        return False
    link = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
    return is_within(link, root) or is_within(os.path.realpath(path), root)
