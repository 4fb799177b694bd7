"""Handles the spelling of paths. Inside the analysis, every path is absolute and has forward slashes."""

from __future__ import annotations

from guard.analysis.values import ANYTHING, BELOW, NAME, has_anything, shown

_STREAMS = frozenset(
    f"/dev/{name}"
    for name in ("null", "zero", "full", "random", "urandom", "stdin", "stdout", "stderr", "tty")
)
_ROOTED = ("/", *ANYTHING)
_STREAM_FOLDERS = ("/dev/fd/", "/proc/self/fd/", "/dev/tcp/", "/dev/udp/")


class PosixPaths:
    """These are the rules for the paths of Linux and macOS.

    They go by the text, and never look at the disk.
    """

    __slots__ = ()
    windows = False

    def slashed(self, path: str) -> str:
        """Returns the path with a slash for each separator, which a POSIX path has already."""
        return path

    def absolute(self, path: str, cwd: str) -> str:
        """Returns `path` joined to `cwd`, with its `.` and `..` still in it.

        A path that starts with a slash or with an unknown part stays as it is.
        """
        return path if path.startswith(_ROOTED) else f"{cwd}/{path}"

    def split(self, path: str) -> tuple[str, list[str]]:
        """Returns the anchor of an absolute path, which `..` cannot climb over, and the names after it.

        The anchor is empty here, and is the drive on Windows.
        """
        return "", path.split("/")

    def fold(self, path: str) -> str:
        """Returns the form in which paths are compared.

        Here that is the path itself, since letter case counts.
        """
        return path

    def show(self, path: str) -> str:
        """Returns the path as a message shows it, with wildcards for its unknown parts."""
        return shown(path)

    def is_stream(self, path: str) -> bool:
        """Tells whether this absolute path is a stream such as /dev/null, so that writing to it changes no
        file.
        """
        return path in _STREAMS or (path.startswith(_STREAM_FOLDERS) and ".." not in path and is_leaf(path))

    def normalise(self, path: str) -> str:
        """Returns an absolute path without `.` and `..`, going by its text alone."""
        if path.startswith(ANYTHING) or ("/." not in path and "//" not in path and not path.endswith("/")):
            return path
        anchor, names = self.split(path)
        kept: list[str] = []
        for name in names:
            if name == "..":
                climb(kept)
            elif name and name != ".":
                kept.append(name)
        return f"{anchor}/{'/'.join(kept)}"

    def is_within(self, path: str, folder: str) -> bool:
        """Tells whether `path` is `folder` or lies below it."""
        path, folder = self.fold(path), self.fold(folder).rstrip("/")
        return path.startswith(folder) and path[len(folder) : len(folder) + 1] in ("", "/")


def is_leaf(path: str) -> bool:
    """Tells whether a path in a folder of streams names a stream, as `/dev/fd/3` does.

    `/dev/fd/3/name` does not: it is a file in a folder that was opened as a descriptor.
    """
    return path.startswith(("/dev/tcp/", "/dev/udp/")) or "/" not in path.partition("/fd/")[2]


def climb(names: list[str]) -> None:
    """Applies a `..` to the list of a path's names, in place.

    BELOW stands for any number of folders. It is taken for none, which is the case that leads furthest up.
    """
    del names[-1:]
    if names and names[-1] == BELOW:
        names.pop()


def climbed_folders(path: str) -> list[str]:
    """Returns the folders that a path enters only to leave them by `..`. They have to exist all the same."""
    names = path.split("/")
    return [
        "/".join(names[:index])
        for index, name in enumerate(names)
        if name == ".." and index and names[index - 1] not in ("", ".", "..")
    ]


def child(folder: str, name: str) -> str:
    return f"{folder.rstrip('/')}/{name}" if folder else name


def base_name(path: str) -> str:
    """Returns what `basename` prints. An unknown part may hold slashes, so only what follows it is kept."""
    name = path.rstrip("/").rpartition("/")[2] or path[:1]
    if has_anything(name) or BELOW in name:
        return NAME + name[max(name.rfind(mark) for mark in (*ANYTHING, BELOW)) + 1 :]
    return name


def parent_folders(path: str) -> tuple[str, ...]:
    """Returns all that `dirname` may print for a path, which can have unknown parts."""
    folder, slash, name = path.rstrip("/").rpartition("/")
    parent = (folder.rstrip("/") or "/") if slash or path.startswith("/") else "."
    if name.startswith(ANYTHING) and not slash:
        return (name[0],)
    if has_anything(name) or BELOW in name:
        return parent, child(parent, BELOW)
    if parent.endswith(f"/{BELOW}"):
        return parent[:-2] or "/", parent
    return (parent,)


POSIX = PosixPaths()


def is_windows_path(path: str) -> bool:
    """Tells whether a path from any machine is a full Windows one: `C:`, `C:/a`, with either slash,
    or UNC.
    """
    return (has_drive(path) and path[2:3] in ("", "/", "\\")) or path.startswith("\\\\")


def has_drive(path: str) -> bool:
    """Tells whether a path starts with a drive letter and a colon.

    Use it only for a path that is known to follow Windows's rules. Elsewhere, `a:b` is a name like any other.
    """
    return path[1:2] == ":" and path[0].isascii() and path[0].isalpha()
