"""Follows a path as the thread that names it would, and gives the name that the same file has for us.

The thread may have another root, other mounts and its own `/proc`.
"""

from __future__ import annotations

import errno
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack
from os.path import samestat
from stat import S_ISLNK
from typing import NamedTuple

from tracker.base.modes import despite_modes
from tracker.base.paths import is_within
from tracker.recorder import kernel

UNREADABLE = "the system does not let Ringfence look into it"
# `/proc` puts this after the path of an open file that has lost this name. It may have others.
UNLINKED = " (deleted)"
_TOO_LONG = "a path of its is too long to be restored"
_LONGEST_PATH = 4000
_MAX_LINKS = 40
_MAX_FOLDERS = 4096


class ResolvedPath(NamedTuple):
    """This is a path as we can reach it, with no link in it but for its last name.

    `status` is None if nothing is there.
    """

    path: str
    status: os.stat_result | None


class CannotFollow(Exception):
    """What a system call would do cannot be told. The argument says why."""


class PathResolver:
    """Resolves the paths that other threads name, and remembers the folders that it has met."""

    def __init__(self) -> None:
        # Our name for each folder that was reached through no link, by its spelling and its inode.
        self._folders: dict[tuple[str, int, int], str] = {}

    def forget(self) -> None:
        """Forgets all folders. That is needed when a link may take a folder's place."""
        self._folders.clear()

    def find(
        self, thread: int, start: int, text: str, follows: bool, is_root: bool = False
    ) -> ResolvedPath | None:
        """Returns what the thread's path `text` leads to, under the name that the file has for us.

        A relative path begins at the descriptor `start`, which `is_root` if the path cannot leave it.
        `follows` says whether a link at its end is followed. The result is None if the call must fail, or if
        the file has no name for us, as in a sandbox's private `/tmp`. It raises CannotFollow if we may not
        look, or the path is too long.
        """
        base = link_to(thread, start)
        root = base if is_root else f"/proc/{thread}/root"
        try:
            if not text:
                return named(thread, base)
            base = root if text[0] == "/" else base
            found = self._find_directly(base, text, follows) or _walk(thread, root, base, text, follows)
            # A character has at most four bytes, so a short path need not be encoded.
            if (
                found
                and len(found.path) > _LONGEST_PATH // 4
                and len(os.fsencode(found.path)) > _LONGEST_PATH
            ):
                raise CannotFollow(_TOO_LONG)
            return found
        except PermissionError:
            if os.path.exists(f"/proc/{thread}") and not os.path.exists(f"/proc/{thread}/root"):
                raise CannotFollow(UNREADABLE) from None
        except OSError as error:
            if error.errno == errno.ENAMETOOLONG and error.filename.startswith("/proc/"):
                raise CannotFollow(_TOO_LONG) from None
        return None

    def _find_directly(self, base: str, text: str, follows: bool) -> ResolvedPath | None:
        """Resolves a path below `base` quickly, if it has no link in it and means the same to us, as most do.

        It returns None for any other, which then has to be followed name by name.
        """
        folder, _, name = text.rpartition("/")
        try:
            seen = os.stat(f"{base}/{folder}")
            key = (folder, seen.st_ino, seen.st_dev)
            known = self._folders.get(key)
            # It may have been renamed, or a new folder may have got its inode.
            if not (known and is_at(known, seen)):
                if len(self._folders) > _MAX_FOLDERS:
                    self.forget()
                self._folders[key] = known = _plain_name(base, folder, seen)
            if not known or name in ("", ".", ".."):
                return None
            path = f"{known}/{name}"
        except OSError:
            return None
        try:
            status = os.lstat(f"{base}/{text}")
        except OSError as error:
            return ResolvedPath(path, None) if error.errno == errno.ENOENT else None
        # A single file can be mounted too.
        if (follows and S_ISLNK(status.st_mode)) or not is_at(path, status):
            return None
        return ResolvedPath(path, status)


def link_to(thread: int, start: int, text: str = "") -> str:
    """Returns the link in `/proc` to where the thread's path begins: its root, folder or a descriptor."""
    if text.startswith("/"):
        return f"/proc/{thread}/root"
    return f"/proc/{thread}/cwd" if start == kernel.CURRENT_FOLDER else f"/proc/{thread}/fd/{start}"


def _plain_name(base: str, folder: str, seen: os.stat_result) -> str:
    """Returns our path for `folder` below the `/proc` link `base`, or "" unless it is where its spelling
    says.

    `seen` is the folder's status as the thread sees it.
    """
    handle = os.open(f"{base}/{folder}", os.O_PATH | os.O_DIRECTORY)
    try:
        path = os.readlink(f"/proc/self/fd/{handle}")
    finally:
        os.close(handle)
    is_plain = path == os.path.normpath(os.path.join(os.readlink(base), folder.lstrip("/")))
    return path.rstrip("/") if is_plain and ".." not in folder and is_at(path, seen) else ""


def _walk(thread: int, root: str, base: str, text: str, follows: bool) -> ResolvedPath | None:
    """Follows the path `text` name by name from `base`, as the kernel would for a thread with that `root`.

    `follows` says whether a link at its end is followed. The result is None for a loop of links, and for a
    file that has no name for us.
    """
    with ExitStack() as handles:

        def opened(name: str, folder: int | None = None, flags: int = 0) -> int:
            """Returns a descriptor that only stands for the path, and is closed when the walk ends."""
            handle = os.open(name, os.O_PATH | flags, dir_fd=folder)
            handles.callback(os.close, handle)
            return handle

        top = opened(root)
        current = opened(base)
        names = _names_in(text)
        links = 0
        while names:
            name = names.pop()
            if name == ".." and samestat(os.fstat(current), os.fstat(top)):
                continue
            try:
                inner = opened(name, current, os.O_NOFOLLOW)
            except FileNotFoundError:
                # Another thread may make the missing folders before this call goes on.
                folder = None if ".." in names else named(thread, f"/proc/self/fd/{current}")
                if folder is None:
                    return None
                return ResolvedPath(os.path.join(folder.path, name, *reversed(names)), None)
            if not (S_ISLNK(os.fstat(inner).st_mode) and (names or follows)):
                current = inner
                continue
            links += 1
            if links > _MAX_LINKS:
                return None
            if kernel.is_in_proc(current):
                # The links in `/proc` lead to the file itself, whatever their text says.
                current = opened(f"/proc/{thread}" if name in ("self", "thread-self") else name, current)
            else:
                target = os.readlink("", dir_fd=inner)
                names += _names_in(target)
                if target.startswith("/"):
                    current = top
        return named(thread, f"/proc/self/fd/{current}")


def named(thread: int, link: str) -> ResolvedPath | None:
    """Returns our path to the file behind a link in `/proc`, which was opened among the thread's mounts.

    The result is None for a pipe or the like, for a file with no name left, and for one that we cannot reach.
    """
    path, status = os.readlink(link), os.stat(link)
    if not (status.st_nlink and path.startswith("/")):
        return None
    if is_at(path, status) or path.endswith(UNLINKED):
        return ResolvedPath(path, status)
    for spelling in _other_spellings(thread, path):
        if is_at(spelling, status):
            return ResolvedPath(spelling, status)
    return None


def _other_spellings(thread: int, path: str) -> Iterator[str]:
    """Yields the paths at which our own mounts may show the file that the thread's mounts show at `path`.

    It goes by way of the path within its file system, which both lists of mounts agree on.
    """
    root = os.readlink(f"/proc/{thread}/root").rstrip("/")
    ours = _mounts("self")
    for device, source, place in _mounts(thread):
        if is_within(path, root + place):
            within = source + path[len(root + place) :]
            for own_device, own_source, own_place in ours:
                if own_device == device and is_within(within, own_source):
                    yield own_place + within[len(own_source) :] or "/"


def _mounts(thread: int | str) -> list[tuple[str, str, str]]:
    """Returns for each of the thread's mounts its device, the folder of that which is mounted, and where."""

    def plain(word: bytes) -> str:
        """Returns a field of `mountinfo` as text, with its octal escapes undone and no slash at its end."""
        return os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), word)).rstrip("/")

    with open(f"/proc/{thread}/mountinfo", "rb") as file:
        return [(plain(row[2]), plain(row[3]), plain(row[4])) for row in (line.split(b" ") for line in file)]


def _names_in(text: str) -> list[str]:
    """Returns the names in a path, the last one first, without empty ones and `.`."""
    return [name for name in reversed(text.split("/")) if name not in ("", ".")]


def status_of(path: str) -> os.stat_result | None:
    """Returns the path's `lstat`, also where a mode of the user's own is in the way, or None if nothing is
    there.
    """
    try:
        return despite_modes(os.lstat, path)
    except (FileNotFoundError, NotADirectoryError):
        return None


def is_at(path: str, status: os.stat_result) -> bool:
    """Tells whether the file with that status is the one at the path."""
    try:
        return (found := status_of(path)) is not None and samestat(found, status)
    except OSError:
        return False
