"""Reaches the user's own files where a mode is in the way, as after `chmod -R 644`. Each mode is put back."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import TypeVar

from tracker.base.paths import ancestors

_Result = TypeVar("_Result")


def despite_modes(action: Callable[[str], _Result], path: str, rights: int = 0) -> _Result:
    """Returns `action(path)`. If permission is denied, it widens the user's own modes and tries again.

    For that second try, each folder above the path can be entered, and the owner has `rights` to the path
    itself. Each mode is put back afterwards.
    """
    try:
        return action(path)
    except PermissionError:
        pass
    needs = [(folder, stat.S_IXUSR) for folder in reversed([*ancestors(path)])]
    needs.append((path, rights))
    with ExitStack() as undoing:
        for place, needed_rights in needs:
            former_mode = unlock(place, needed_rights)
            if former_mode is not None:
                undoing.callback(put_back, place, former_mode)
        return action(path)


def names_in(folder: str) -> list[str]:
    """Lists a folder, also if it is the user's own and its mode forbids that."""
    return despite_modes(os.listdir, folder, stat.S_IRUSR)


def unlock(path: str, rights: int) -> int | None:
    """Adds `rights` to the mode of a path that the user owns.

    Returns the former mode, or None if it stays.
    """
    with suppress(OSError):
        status = os.lstat(path)
        missing_rights = rights & ~status.st_mode
        if missing_rights and is_users(status) and not stat.S_ISLNK(status.st_mode):
            former_mode = stat.S_IMODE(status.st_mode)
            os.chmod(path, former_mode | rights)
            return former_mode
    return None


def put_back(path: str, mode: int) -> None:
    """Gives a path the mode that it had before it was unlocked, unless the path is gone."""
    with suppress(FileNotFoundError, NotADirectoryError):
        os.chmod(path, mode)


def is_users(status: os.stat_result) -> bool:
    """Tells whether the user owns the file, and so could get past its mode by changing that.

    It is false for root, whom no mode stops. On Windows it is true only of a read-only file, since all that a
    mode can stop there is a write to a file.
    """
    if not hasattr(os, "geteuid"):
        return stat.S_ISREG(status.st_mode) and not status.st_mode & stat.S_IWUSR
    user = os.geteuid()
    return user != 0 and user == status.st_uid
