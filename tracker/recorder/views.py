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
# After the path of an open file that has lost this name. It may have others.
UNLINKED = " (deleted)"
_TOO_LONG = "a path of its is too long to be restored"
_LONGEST_PATH = 4000
_MAX_LINKS = 40
_MAX_FOLDERS = 4096


class Found(NamedTuple):
    """`path` has no link in it but for its last name. It has no `status` if nothing is there."""

    path: str
    status: os.stat_result | None


class Hidden(Exception):
    """What a call does cannot be told. The argument says why."""


class Views:
    def __init__(self) -> None:
        # Our name for each folder that was reached through no link, by its spelling and its inode.
        self._folders: dict[tuple[str, int, int], str] = {}

    def forget(self) -> None:
        """For when a link may take a folder's place."""
        self._folders.clear()

    def find(self, thread: int, start: int, text: str, follows: bool, is_root: bool = False) -> Found | None:
        """`text` begins at the descriptor `start`, which `is_root` if the path cannot leave it.

        None if the call must fail, or the file has no name for us, as in a sandbox's private `/tmp`.
        """
        base = link_to(thread, start)
        root = base if is_root else f"/proc/{thread}/root"
        try:
            if not text:
                return named(thread, base)
            base = root if text[0] == "/" else base
            found = self._find_directly(base, text, follows) or _walk(thread, root, base, text, follows)
            if (
                found
                and len(found.path) > _LONGEST_PATH // 4
                and len(os.fsencode(found.path)) > _LONGEST_PATH
            ):
                raise Hidden(_TOO_LONG)
            return found
        except PermissionError:
            if os.path.exists(f"/proc/{thread}") and not os.path.exists(f"/proc/{thread}/root"):
                raise Hidden(UNREADABLE) from None
        except OSError as error:
            if error.errno == errno.ENAMETOOLONG and error.filename.startswith("/proc/"):
                raise Hidden(_TOO_LONG) from None
        return None

    def _find_directly(self, base: str, text: str, follows: bool) -> Found | None:
        """Most paths have no link in them, and mean the same to us."""
        folder, _, name = text.rpartition("/")
        try:
            seen = os.stat(f"{base}/{folder}")
            known = self._folders.get(key := (folder, seen.st_ino, seen.st_dev))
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
            return Found(path, None) if error.errno == errno.ENOENT else None
        # A single file can be mounted too.
        return (
            None if (follows and S_ISLNK(status.st_mode)) or not is_at(path, status) else Found(path, status)
        )


def link_to(thread: int, start: int, text: str = "") -> str:
    """The link in `/proc` to where the thread's path begins."""
    if text.startswith("/"):
        return f"/proc/{thread}/root"
    return f"/proc/{thread}/cwd" if start == kernel.CURRENT_FOLDER else f"/proc/{thread}/fd/{start}"


def _plain_name(base: str, folder: str, seen: os.stat_result) -> str:
    """Empty unless the folder is just where its spelling says."""
    handle = os.open(f"{base}/{folder}", os.O_PATH | os.O_DIRECTORY)
    try:
        path = os.readlink(f"/proc/self/fd/{handle}")
    finally:
        os.close(handle)
    is_plain = path == os.path.normpath(os.path.join(os.readlink(base), folder.lstrip("/")))
    return path.rstrip("/") if is_plain and ".." not in folder and is_at(path, seen) else ""


def _walk(thread: int, root: str, base: str, text: str, follows: bool) -> Found | None:
    with ExitStack() as handles:

        def opened(name: str, folder: int | None = None, flags: int = 0) -> int:
            handles.callback(os.close, handle := os.open(name, os.O_PATH | flags, dir_fd=folder))
            return handle

        top, at, names, links = opened(root), opened(base), _names_in(text), 0
        while names:
            name = names.pop()
            if name == ".." and samestat(os.fstat(at), os.fstat(top)):
                continue
            try:
                inner = opened(name, at, os.O_NOFOLLOW)
            except FileNotFoundError:
                # Another thread may make the missing folders before this call goes on.
                folder = None if ".." in names else named(thread, f"/proc/self/fd/{at}")
                return folder and Found(os.path.join(folder.path, name, *reversed(names)), None)
            if not (S_ISLNK(os.fstat(inner).st_mode) and (names or follows)):
                at = inner
            elif (links := links + 1) > _MAX_LINKS:
                return None
            elif kernel.is_in_proc(at):
                # These lead to the file itself, whatever their text says.
                at = opened(f"/proc/{thread}" if name in ("self", "thread-self") else name, at)
            else:
                names += _names_in(target := os.readlink("", dir_fd=inner))
                at = top if target.startswith("/") else at
        return named(thread, f"/proc/self/fd/{at}")


def named(thread: int, link: str) -> Found | None:
    """What a link in `/proc` leads to, where the thread has opened it."""
    path, status = os.readlink(link), os.stat(link)
    if not (status.st_nlink and path.startswith("/")):
        return None
    if is_at(path, status) or path.endswith(UNLINKED):
        return Found(path, status)
    return next((Found(each, status) for each in _other_spellings(thread, path) if is_at(each, status)), None)


def _other_spellings(thread: int, path: str) -> Iterator[str]:
    """By way of the path within its file system, which both lists of mounts agree on."""
    root, ours = os.readlink(f"/proc/{thread}/root").rstrip("/"), _mounts("self")
    for device, source, place in _mounts(thread):
        if is_within(path, root + place):
            within = source + path[len(root + place) :]
            for own_device, own_source, own_place in ours:
                if own_device == device and is_within(within, own_source):
                    yield own_place + within[len(own_source) :] or "/"


def _mounts(thread: int | str) -> list[tuple[str, str, str]]:
    """Each one's device, the folder of it that is mounted, and where."""

    def plain(word: bytes) -> str:
        return os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), word)).rstrip("/")

    with open(f"/proc/{thread}/mountinfo", "rb") as file:
        return [(plain(row[2]), plain(row[3]), plain(row[4])) for row in (line.split(b" ") for line in file)]


def _names_in(text: str) -> list[str]:
    """The last one first."""
    return [name for name in reversed(text.split("/")) if name not in ("", ".")]


def status_of(path: str) -> os.stat_result | None:
    try:
        return despite_modes(os.lstat, path)
    except (FileNotFoundError, NotADirectoryError):
        return None


def is_at(path: str, status: os.stat_result) -> bool:
    try:
        return (found := status_of(path)) is not None and samestat(found, status)
    except OSError:
        return False
