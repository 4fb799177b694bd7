"""Tells whether a database server is using a data folder, be it on this machine or in a container."""

from __future__ import annotations

import errno
import os
import re
import sys
from contextlib import suppress
from glob import glob

import psutil

from tracker.checkpoints.restore.server_table import CONTAINER_MACHINES, Server
from tracker.checkpoints.store.reading import open_file

# A container numbers its processes from 1. On the machine itself, these ids went to the system at its start.
_FIRST_PIDS = 100


def is_running(server: Server, folder: str) -> bool:
    """Tells whether that kind of database server is using the data folder now. In doubt, it is.

    It goes by the locks on the files, by the processes, and by the file that the server keeps while it runs.
    """
    if any(_is_locked(os.path.join(folder, name)) for name in server.locked):
        return True
    if any(_may_use(process, server, folder) for process in _processes_named(server.programs)):
        return True
    if not server.running_mark:
        # Nothing in its folder would show a server that runs out of sight.
        return os.path.isdir(folder) and bool(_processes_named(CONTAINER_MACHINES))
    return _has_content(os.path.join(folder, server.running_mark)) and not _has_crashed(server, folder)


def _is_locked(path: str) -> bool:
    """Tells whether another process has a POSIX lock on the file, without taking the lock.

    A lock is also seen from outside the container in which it was taken.
    """
    if sys.platform == "win32":
        return False
    try:
        file = open_file(path)
    except OSError:
        return False
    with file:
        try:
            os.lockf(file.fileno(), os.F_TEST, 0)
        except OSError as error:
            return error.errno in (errno.EACCES, errno.EAGAIN)
    return False


def _processes_named(programs: tuple[str, ...]) -> list[psutil.Process]:
    """Returns the live processes whose names, in lower case, start with one of `programs`."""
    processes = []
    for process in psutil.process_iter(["name", "status"]):
        name = (process.info["name"] or "").lower()
        if name.startswith(programs) and process.info["status"] != psutil.STATUS_ZOMBIE:
            processes.append(process)
    return processes


def _may_use(process: psutil.Process, server: Server, folder: str) -> bool:
    """Tells whether a server's process uses the data folder. For one that cannot be inspected, it guesses."""
    try:
        return _uses(process, server, folder)
    except psutil.NoSuchProcess:
        return False
    except (psutil.Error, OSError):
        # It is another user's. Most such servers are the system's own, and have nothing to do with a project.
        return _has_mounted(process, folder) or _owns_something_in(process, folder)


def _uses(process: psutil.Process, server: Server, folder: str) -> bool:
    """Tells whether the folder is the data folder of a server's process, which may be in a container.

    It raises an error for a process that cannot be inspected.
    """
    place = _folder_of(process, server)
    if place == folder:
        return True
    # In a container the folder has another name. Linux lets us look at it as the process does.
    seen_there = f"/proc/{process.pid}/root{place}" if server.folder_option else f"/proc/{process.pid}/cwd"
    with suppress(FileNotFoundError, NotADirectoryError):
        if any(os.path.samefile(path, folder) for path in (seen_there, place) if os.path.exists(path)):
            return True
    # A folder that was deleted is only known by the name that it was mounted from.
    return _has_mounted(process, folder)


def _folder_of(process: psutil.Process, server: Server) -> str:
    """Returns the process's data folder as it spells it, or nothing if only its settings would tell."""
    if not server.folder_option:
        return process.cwd()
    words = [part for word in process.cmdline() for part in word.split("=", 1)]
    if server.folder_option not in words[:-1]:
        return ""
    named = words[words.index(server.folder_option) + 1]
    return os.path.normpath(os.path.join(process.cwd(), named))


def _has_mounted(process: psutil.Process, folder: str) -> bool:
    """Tells whether the folder is mounted into the process's container. Linux shows that to every user."""
    try:
        with open(f"/proc/{process.pid}/mountinfo", "rb") as file:
            # This field is the mounted folder's path within its own file system.
            sources = [line.split()[3].removesuffix(b"//deleted") for line in file]
    except OSError:
        return False
    spelled = re.sub(rb"[ \t\n\\]", lambda match: b"\\%03o" % ord(match[0]), os.fsencode(folder))
    return any(spelled.endswith(source) for source in sources if source != b"/")


def _owns_something_in(process: psutil.Process, folder: str) -> bool:
    """Tells whether the process's user owns the folder or an entry of it, as a server's user does its data.

    Windows does not tell whose a file is, so there any folder counts.
    """
    if sys.platform == "win32":
        return os.path.isdir(folder)
    with suppress(psutil.Error, OSError):
        user = process.uids().effective
        if os.stat(folder).st_uid == user:
            return True
        with os.scandir(folder) as entries:
            return any(entry.stat(follow_symlinks=False).st_uid == user for entry in entries)
    return False


def _has_content(path: str) -> bool:
    """Tells whether the file exists and is not empty, or may be so in a folder that only the server may
    enter.
    """
    try:
        return os.path.getsize(path) > 0
    except OSError as error:
        return isinstance(error, PermissionError)


def _has_crashed(server: Server, folder: str) -> bool:
    """Tells whether the pid file proves that the server ran on this machine, and is gone."""
    names = glob(server.pid_file, root_dir=folder)
    return bool(names) and all(_names_a_dead_process(server, folder, name) for name in names)


def _names_a_dead_process(server: Server, folder: str, pid_file: str) -> bool:
    """Tells whether the pid file names a process of this machine, and not of a container, that has ended."""
    try:
        with open_file(os.path.join(folder, pid_file)) as file:
            pid, named_folder = int(file.readline(100)), os.fsdecode(file.readline(4096)).rstrip("\r\n")
        is_from_here = not server.pid_file_names_folder or os.path.samefile(named_folder, folder)
    except (OSError, ValueError):
        return False
    if not is_from_here or pid < _FIRST_PIDS:
        return False
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except (psutil.Error, OverflowError) as error:
        return isinstance(error, psutil.NoSuchProcess)
