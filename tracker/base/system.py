"""Covers how Linux, macOS and Windows differ in their processes and their files."""

from __future__ import annotations

import os
import sys

from guard.analysis.disk import DATALESS_FLAG, JUNCTION_TAG

TYPE_CHECKING = False
if TYPE_CHECKING:
    import subprocess
    from typing import Any

    import psutil

# Tests set this to each of "linux", "darwin" and "win32".
NAME: str = sys.platform
# CREATE_NEW_PROCESS_GROUP keeps Ctrl+C away. With CREATE_NO_WINDOW it has a hidden console of its own, which
# does not close with the host's. DETACHED_PROCESS would have each of its children open a window.
_WINDOWS_APART = 0x00000200 | 0x08000000


def apart() -> dict[str, Any]:
    """Returns Popen's arguments for a child that outlives this process, its terminal and a signal to its
    group.
    """
    return {"creationflags": _WINDOWS_APART} if NAME == "win32" else {"start_new_session": True}


def start_in_background(module: str, *arguments: str) -> subprocess.Popen[bytes]:
    """Runs one of our modules in a new Python that outlives this process, and has no input or output."""
    import subprocess

    return subprocess.Popen(
        [sys.executable, "-I", "-m", module, *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=os.sep,
        **apart(),
    )


def can_fork() -> bool:
    """Tells whether a forked child can go on running Python here.

    On macOS a child may call next to nothing before it runs another program, and may crash if it does.
    """
    return NAME != "darwin" and hasattr(os, "fork")


def is_junction(status: os.stat_result) -> bool:
    """Tells whether an `lstat` is that of a junction, the link to a folder that any user of Windows may make.

    `lstat` calls a junction a folder.
    """
    return getattr(status, "st_reparse_tag", 0) == JUNCTION_TAG


def is_real_folder(entry: os.DirEntry[str]) -> bool:
    """Tells whether an entry is a folder, and neither a symbolic link nor a junction to one."""
    if not entry.is_dir(follow_symlinks=False):
        return False
    return NAME != "win32" or not is_junction(entry.stat(follow_symlinks=False))


def git_bash() -> str | None:
    """Returns the bash of Git for Windows, or None. The one on the PATH may be WSL's, with other paths."""
    import shutil

    if NAME != "win32" or not (git := shutil.which("git")):
        return None
    # git.exe is in `cmd` or `bin`, or within Git Bash in `mingw64/bin`.
    places = (os.path.abspath(os.path.join(git, up, "bin", "bash.exe")) for up in ("../..", "../../.."))
    return next(filter(os.path.isfile, places), None)


def bare_python() -> str:
    """Returns the Python with which to start a script that needs only the standard library.

    On Windows this passes over a virtual environment's launcher, so that the child's id is the interpreter's.
    """
    return getattr(sys, "_base_executable", sys.executable) if NAME == "win32" else sys.executable


def is_own_launcher(process: psutil.Process) -> bool:
    """Tells whether a process is the launcher that has started this Python.

    On Windows, a virtual environment's `python.exe` only starts the real one, and waits for it.
    """
    if bare_python() == sys.executable or process.pid != os.getppid():
        return False
    return process.exe().lower() == sys.executable.lower()


def start_of(process: psutil.Process) -> float:
    """Returns when a process started, as a number of seconds that stays the same for as long as it lives.

    On Linux that is the time since the boot: psutil adds the boot's time, which moves with the clock. macOS
    and Windows keep the time of the start itself, and it is their boot time that wobbles.
    """
    import psutil

    return round(process.create_time() - (psutil.boot_time() if NAME == "linux" else 0), 2)


def is_same_start(process: psutil.Process, stored: float) -> bool:
    """Tells whether a process started at the time that `start_of` once gave and that was `stored`."""
    import psutil

    # Release 0.1 counted from the boot on every system.
    if NAME != "linux" and stored < psutil.boot_time():
        return abs(process.create_time() - psutil.boot_time() - stored) < 2.5
    return abs(start_of(process) - stored) < 0.015


def has_cloud_files() -> bool:
    """Tells whether this system may have files whose content is only in the cloud.

    On macOS, iCloud Drive and its like may keep only the name, size and times of a file or a folder.
    """
    return NAME == "darwin"


def is_in_cloud(status: os.stat_result) -> bool:
    """Tells whether an `lstat` is that of a file or a folder whose content is only in the cloud.

    To read such a file downloads it. So does listing such a folder, or looking a name up in it.
    """
    return NAME == "darwin" and bool(getattr(status, "st_flags", 0) & DATALESS_FLAG)


def git_may_precompose() -> bool:
    """Tells whether git here heeds `core.precomposeUnicode`, with which it has each name in the form NFC.

    Only git for macOS does.
    """
    return NAME == "darwin"
