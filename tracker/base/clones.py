"""Clones a file: the two share their blocks until one is written to. APFS, Btrfs and XFS can do that."""

from __future__ import annotations

import os
import stat

from tracker.base import system

# FICLONE, from linux/fs.h.
_LINUX_CLONE = 0x40049409
# CLONE_NOOWNERCOPY, from macOS's sys/clonefile.h.
_OWNED_BY_CALLER = 0x0002
# A clone on macOS has its original's flags, and with these it could be neither renamed nor removed.
_LOCKING_FLAGS = stat.UF_IMMUTABLE | stat.UF_APPEND | stat.SF_IMMUTABLE | stat.SF_APPEND


def clone(source: int, path: str) -> bool:
    """Makes a new, private file that is a clone of the open file. If it cannot, it leaves none."""
    if system.NAME == "linux":
        return _clone_on_linux(source, path)
    if system.NAME == "darwin":
        return _clone_on_macos(source, path)
    return False


def _clone_on_linux(source: int, path: str) -> bool:
    """Makes `path` a copy-on-write clone of the open file `source`, and tells whether that worked."""
    import fcntl

    target = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        fcntl.ioctl(target, _LINUX_CLONE, source)
    except OSError:
        os.unlink(path)
        return False
    finally:
        os.close(target)
    return True


def _clone_on_macos(source: int, path: str) -> bool:
    """Makes `path` a copy-on-write clone of the open file `source`, and tells whether that worked."""
    import ctypes

    make_clone = getattr(ctypes.CDLL(None), "fclonefileat", None)
    if make_clone is None or getattr(os.fstat(source), "st_flags", 0) & _LOCKING_FLAGS:
        return False
    folder, name = os.path.split(path)
    handle = os.open(folder, os.O_RDONLY)
    try:
        if make_clone(source, handle, os.fsencode(name), ctypes.c_uint32(_OWNED_BY_CALLER)) != 0:
            return False
    finally:
        os.close(handle)
    os.chmod(path, 0o600)
    return True
