"""Describes where a command runs: the root, the home folder, and whether they are on this machine."""

from __future__ import annotations

import os

from guard.analysis.disk import Disk
from guard.analysis.paths import POSIX, PosixPaths, child, is_windows_path
from guard.analysis.state import ShellState
from guard.analysis.values import FRESH, NAME, without_marks
from guard.analysis.variables import EXPORTED, scalar

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import TypeAlias

    from guard.analysis.positions import Passage
    from guard.leaks.pushes import Push
    from guard.processes.table import ProcessTable

    Folder: TypeAlias = str | os.PathLike[str] | None

USUAL_SHELL = "/bin/bash"
_TEMP_FOLDERS = ("/tmp", "/private/tmp", "/var/tmp", "/private/var/tmp")


class Inspector:
    """An inspector finds what only a hook can know of, since the guard runs no git.

    `push` returns the remote's address and what would leak there, or None if it cannot look. `text` takes the
    root and a text, and returns the variables of the project's env files whose secret values are in the text.
    `new_files` returns the files below a folder that the remote's default branch lacks, or None.
    """

    __slots__ = ("push", "text", "new_files")

    def __init__(
        self,
        push: Callable[[Push], tuple[str, list[str]] | None],
        text: Callable[[str, str], list[str]],
        new_files: Callable[[str], list[str] | None] | None = None,
    ) -> None:
        self.push = push
        self.text = text
        self.new_files = new_files


class Site:
    """A site is the surroundings of one check. It has a `disk` only if its root is a folder of this machine.

    `root` is the real path where there is a `disk`. `cwd` and `home` are spelled as the shell has them.
    """

    __slots__ = (
        "paths",
        "root",
        "cwd",
        "home",
        "temp",
        "disk",
        "environment",
        "protected",
        "passage",
        "processes",
        "inspector",
        "server_settings",
    )

    def __init__(
        self, root: Folder, cwd: Folder, home: Folder, environment: Mapping[str, str] = os.environ
    ) -> None:
        # The caller's environment says where the temp folder and the settings are. The command has its own.
        self.environment = environment
        spelled_root = _checked_path("root", "." if root is None else root)
        spelled_home = os.path.expanduser(_checked_path("home", "~" if home is None else home))
        self.paths = _rules_for(spelled_home if spelled_root.startswith("~") else spelled_root)
        self.home = self._absolute(spelled_home)
        self.root = self._folder(spelled_root)
        self.cwd = self.root if cwd is None else self._folder(_checked_path("cwd", cwd))
        self.temp = "/tmp"
        # The places with settings, once `guard.protection` has worked them out.
        self.protected: tuple[list[str], tuple[str, ...]] | None = None
        # This is set only for a command typed into a shell that lives on, and then takes the place of `cwd`.
        self.passage: Passage | None = None
        # It reads the running processes, and is called only for a command that kills.
        self.processes: Callable[[], ProcessTable] | None = None
        # Only a hook has one.
        self.inspector: Inspector | None = None
        self.server_settings: Callable[[str], list[tuple[str, str]]] | None = None
        self.disk: Disk | None = None
        is_native = self.paths.windows == (os.name == "nt")
        if not is_native and environment is os.environ:
            # This system's paths mean nothing under a root of the other kind.
            self.environment = {}
        if self.paths.windows:
            if home is None and not is_native and self.root[1:9].lower() == ":/users/":
                self.home = "/".join(self.root.split("/")[:3])
            self.temp = f"{self.home}/AppData/Local/Temp"
        if is_native and os.path.isdir(self.root):
            self.disk = Disk(self.root)
            self.root = self.disk.root
            self.temp = self._folder(environment.get("TEMP" if self.paths.windows else "TMPDIR") or self.temp)

    def first_state(self) -> ShellState:
        """Returns the state in which a command starts: its working folder and the usual environment
        variables.
        """
        parent, _, user = self.home.rpartition("/")
        user = user if parent.endswith(("/home", "/Users")) else NAME
        known = {"HOME": self.home, "TMPDIR": self.temp, "USER": user, "LOGNAME": user, "SHELL": USUAL_SHELL}
        if self.disk is not None and self.environment.get("TMPDIR", "").endswith("/"):
            # On macOS it ends so, and people rely on that in `${TMPDIR}name`.
            known["TMPDIR"] = child(self.temp, "")
        if self.paths.windows:
            from guard.analysis.windows import environment

            known |= environment(self.home, self.temp) | {"USERNAME": user, "COMPUTERNAME": NAME}
        state = ShellState(
            (self.cwd,), ({name: scalar(value, flags=EXPORTED) for name, value in known.items()},)
        )
        return state if self.passage is None else self.passage.start.applied_to(state)

    def located(self, folder: str) -> str:
        """Returns the real path of a folder from the settings, which may start with `~` or be relative to the
        root.
        """
        return self.real(self._folder(without_marks(folder), self.root))

    def spelled(self, file: str | os.PathLike[str]) -> str:
        """Returns a file that the caller names as a shell would have it: absolute, and with slashes."""
        return self._absolute(without_marks(os.fspath(file)))

    def real(self, path: str) -> str:
        """Returns the path with its links followed, or as it is if there is no disk to ask."""
        return path if self.disk is None else self.disk.real(path)

    def name_of(self, path: str) -> str:
        """Returns a resolved path as a person would name it: relative to the root, if it is in there."""
        is_inside = self.paths.is_within(path, self.root) and path != self.root
        return path[len(self.root.rstrip("/")) + 1 :] if is_inside else self.paths.show(path)

    def temp_folders(self) -> tuple[str, ...]:
        return (self.real(self.temp), *_TEMP_FOLDERS)

    def is_fresh(self, path: str) -> bool:
        """Tells whether `path` is, or is in, something that mktemp has just made in the temp folder."""
        if path.isascii():
            return False
        first = min((path.find(mark) for mark in FRESH if mark in path), default=-1)
        folder = self.paths.fold(path[: path.rfind("/", 0, first)])
        return first > 0 and folder in map(self.paths.fold, self.temp_folders())

    def _folder(self, path: str, base: str = "") -> str:
        """Returns a folder's absolute, normal path, with a leading `~` expanded."""
        is_in_home = path == "~" or self.paths.slashed(path).startswith("~/")
        return self._absolute(self.home + path[1:] if is_in_home else path, base)

    def _absolute(self, path: str, base: str = "") -> str:
        """Returns a path made absolute and normal.

        A relative one starts from `base`, or else this process's folder.
        """
        base = base or (
            "/" if path.startswith("/") or is_windows_path(path) else self.paths.slashed(os.getcwd())
        )
        return self.paths.normalise(self.paths.absolute(path, base))


def _checked_path(role: str, given: str | os.PathLike[str]) -> str:
    """Returns a path from the caller as text. If it is empty or has a NUL, a ValueError names its `role`."""
    path = without_marks(os.fspath(given))
    if not path or "\0" in path:
        raise ValueError(f"{role} is not a usable path: {path!r}")
    return path


def _rules_for(root: str) -> PosixPaths:
    """Returns the rules for paths, those of Windows or of POSIX, that the spelling of the root calls for."""
    if is_windows_path(root) or (os.name == "nt" and not root.startswith("/")):
        from guard.analysis.windows import WINDOWS

        return WINDOWS
    return POSIX
