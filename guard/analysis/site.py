"""Where a command runs: the root, the home folder, and whether they are on this machine."""

from __future__ import annotations

import os

from guard.analysis.paths import POSIX, PosixPaths
from guard.analysis.state import State
from guard.analysis.values import FRESH, NAME, without_marks
from guard.analysis.variables import EXPORTED, scalar

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeAlias

    from guard.analysis.disk import Disk

    Folder: TypeAlias = str | os.PathLike[str] | None

_TEMP_FOLDERS = ("/tmp", "/private/tmp", "/var/tmp", "/private/var/tmp")


class Site:
    """`root` is the real path where there is a `disk`. `cwd` and `home` are spelled as the shell has them."""

    __slots__ = ("paths", "root", "cwd", "home", "temp", "disk")

    def __init__(self, root: Folder, cwd: Folder, home: Folder) -> None:
        self.paths: PosixPaths = POSIX
        self.home = self._folder("home", "~" if home is None else home, None, None)
        self.root = self._folder("root", "." if root is None else root, None, self.home)
        self.cwd = self.root if cwd is None else self._folder("cwd", cwd, None, self.home)
        self.temp = "/tmp"
        self.disk: Disk | None = None
        if os.path.isdir(self.root):
            from guard.analysis.disk import Disk

            self.disk = Disk(self.root)
            self.root = self.disk.root
            self.temp = self._folder("TMPDIR", os.environ.get("TMPDIR") or self.temp, None, self.home)

    def first_state(self) -> State:
        parent, _, user = self.home.rpartition("/")
        user = user if parent.endswith(("/home", "/Users")) else NAME
        known = {"HOME": self.home, "TMPDIR": self.temp, "USER": user, "LOGNAME": user, "SHELL": "/bin/bash"}
        return State((self.cwd,), ({name: scalar(value, flags=EXPORTED) for name, value in known.items()},))

    def located(self, folder: str) -> str:
        """The real path of a folder from the settings, which may start with `~` or be relative to the root."""
        return self.real(self._folder("allowWrite", folder, self.root, self.home))

    def real(self, path: str) -> str:
        return path if self.disk is None else self.disk.real(path)

    def temp_folders(self) -> tuple[str, ...]:
        return (self.real(self.temp), *_TEMP_FOLDERS)

    def is_fresh(self, path: str) -> bool:
        """Whether `path` is, or is in, something that mktemp has just made in the temp folder."""
        first = min((path.find(mark) for mark in FRESH if mark in path), default=-1)
        return first > 0 and path[: path.rfind("/", 0, first)] in self.temp_folders()

    def _folder(self, role: str, given: str | os.PathLike[str], base: str | None, home: str | None) -> str:
        path = without_marks(os.fspath(given))
        if not path or "\0" in path:
            raise ValueError(f"{role} is not a usable path: {path!r}")
        if path == "~" or path.startswith("~/"):
            path = (home or os.path.expanduser("~")) + path[1:]
        if not path.startswith("/"):
            path = self.paths.absolute(path, base or os.getcwd())
        return self.paths.normalise(path)
