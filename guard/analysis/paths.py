"""The spelling of paths. Inside the analysis, every path is absolute and has forward slashes."""

from __future__ import annotations

from guard.analysis.values import ANYTHING, BELOW, NAME, has_anything, shown

_STREAMS = frozenset(
    f"/dev/{name}"
    for name in ("null", "zero", "full", "random", "urandom", "stdin", "stdout", "stderr", "tty")
)
_ROOTED = ("/", *ANYTHING)
_STREAM_FOLDERS = ("/dev/fd/", "/proc/self/fd/", "/dev/tcp/", "/dev/udp/")


class PosixPaths:
    __slots__ = ()
    windows = False

    def slashed(self, path: str) -> str:
        """Any path, with a slash for each separator."""
        return path

    def absolute(self, path: str, cwd: str) -> str:
        """`path` joined to `cwd`, with its `.` and `..` still in it. It may start with an unknown part."""
        return path if path.startswith(_ROOTED) else f"{cwd}/{path}"

    def split(self, path: str) -> tuple[str, list[str]]:
        """The anchor of an absolute path, which `..` cannot climb over, and the names after it."""
        return "", path.split("/")

    def fold(self, path: str) -> str:
        """The same text for all the spellings of a path."""
        return path

    def show(self, path: str) -> str:
        return shown(path)

    def is_stream(self, path: str) -> bool:
        """Whether writing to this absolute path changes no file."""
        return path in _STREAMS or (path.startswith(_STREAM_FOLDERS) and ".." not in path and is_leaf(path))

    def normalise(self, path: str) -> str:
        """An absolute path without `.` and `..`, going by its text alone."""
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
        """Whether `path` is `folder` or lies below it."""
        path, folder = self.fold(path), self.fold(folder).rstrip("/")
        return path.startswith(folder) and path[len(folder) : len(folder) + 1] in ("", "/")


def is_leaf(path: str) -> bool:
    """Whether a path in a folder of streams names a stream, and not something in a folder opened as one."""
    return path.startswith(("/dev/tcp/", "/dev/udp/")) or "/" not in path.partition("/fd/")[2]


def climb(names: list[str]) -> None:
    """Applies `..`. What is below a folder may be directly in it, which is the case that leads furthest."""
    del names[-1:]
    if names and names[-1] == BELOW:
        names.pop()


def climbed_folders(path: str) -> list[str]:
    """The named folders that a path enters only to leave them by `..`. They have to exist all the same."""
    names = path.split("/")
    return [
        "/".join(names[:index])
        for index, name in enumerate(names)
        if name == ".." and index and names[index - 1] not in ("", ".", "..")
    ]


def child(folder: str, name: str) -> str:
    return f"{folder.rstrip('/')}/{name}" if folder else name


def base_name(path: str) -> str:
    name = path.rstrip("/").rpartition("/")[2] or path[:1]
    if has_anything(name) or BELOW in name:
        return NAME + name[max(name.rfind(mark) for mark in (*ANYTHING, BELOW)) + 1 :]
    return name


def parent_folders(path: str) -> tuple[str, ...]:
    """What `dirname` may print."""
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
    """Whether a path from any machine is a full Windows one: `C:`, `C:/a`, with either slash, or UNC."""
    return (has_drive(path) and path[2:3] in ("", "/", "\\")) or path.startswith("\\\\")


def has_drive(path: str) -> bool:
    """For a path that is known to follow Windows's rules. Elsewhere, `a:b` is a name like any other."""
    return path[1:2] == ":" and path[0].isascii() and path[0].isalpha()
