"""Removes, replaces and renames files in the same way on every system.

Windows refuses where POSIX goes ahead: for a file that is read-only, and for one that a program has open, as
a virus scanner or an indexer has each new file for a moment. These functions get past the first, and wait
briefly for the second.
"""

from __future__ import annotations

import os
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    _Result = TypeVar("_Result")

PATIENCE_SECONDS = 2.0
POLL_SECONDS = 0.02
_IS_WINDOWS = os.name == "nt"


def remove_file(path: str) -> None:
    """Removes a file. On Windows it gets past a read-only file, and waits briefly for one that is open."""
    _despite_windows_refusal(path, lambda: os.unlink(path))


def remove_folder(path: str) -> None:
    """Removes a folder that is empty."""
    _despite_windows_refusal(path, lambda: os.rmdir(path))


def remove_tree(folder: str, *, ignore_errors: bool = False) -> None:
    """Removes a folder with all that is in it, on Windows also the files that are read-only."""
    import shutil

    try:
        shutil.rmtree(folder, ignore_errors=ignore_errors)
    except PermissionError:
        if not _IS_WINDOWS:
            raise
    if _IS_WINDOWS and os.path.lexists(folder):
        try:
            _remove_what_is_left(folder)
        except OSError:
            if not ignore_errors:
                raise


def replace(draft: str, path: str) -> None:
    """Puts the draft in the place of what is at the path."""
    _despite_windows_refusal(path, lambda: os.replace(draft, path))


def rename(source: str, target: str) -> None:
    """Renames a file or a folder. On Windows it waits briefly if a program has that open."""
    patiently(lambda: os.rename(source, target))


def patiently(action: Callable[[], _Result]) -> _Result:
    """Returns the result of an action.

    On Windows, it tries again for a short while if the action is refused.
    """
    if _IS_WINDOWS:
        for _ in range(round(PATIENCE_SECONDS / POLL_SECONDS)):
            try:
                return action()
            except PermissionError:
                time.sleep(POLL_SECONDS)
    return action()


def _despite_windows_refusal(path: str, action: Callable[[], None]) -> None:
    """Runs an action that removes or replaces what is at the path.

    If Windows refuses, it tries again for a while without the read-only attribute. If that fails too, a
    read-only file is read-only still.
    """
    try:
        action()
    except PermissionError:
        if not _IS_WINDOWS:
            raise
        from tracker.base import windows_files

        patiently(lambda: windows_files.despite_read_only(path, action))


def _remove_what_is_left(folder: str) -> None:
    """Removes a folder entry by entry, after `shutil.rmtree` has failed on Windows. It follows no link."""
    from tracker.base.system import is_real_folder

    with os.scandir(folder) as listing:
        entries = list(listing)
    for entry in entries:
        if is_real_folder(entry):
            _remove_what_is_left(entry.path)
        else:
            remove_file(entry.path)
    remove_folder(folder)
