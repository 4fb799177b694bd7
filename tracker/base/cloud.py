"""Keeps from downloading the files and folders that are only in the cloud, as iCloud Drive's may be."""

from __future__ import annotations

import errno
import os
from contextlib import suppress

from tracker.base import system

ONLY_IN_CLOUD = "it is only in the cloud, and not on this disk"


class OnlyInCloud(OSError):
    """A read was left undone, since it would have started a download."""

    def __init__(self, path: str) -> None:
        # This is the error that macOS gives a process which has turned downloads off.
        super().__init__(errno.EDEADLK, ONLY_IN_CLOUD, path)


def is_only_in_cloud(path: str) -> bool:
    """Tells whether the path is a placeholder, whose content a service such as iCloud would have to
    download.
    """
    try:
        return system.has_cloud_files() and system.is_in_cloud(os.lstat(path))
    except (OSError, ValueError):
        return False


def check_on_disk(path: str) -> None:
    """Raises OnlyInCloud if reading the path would start a download."""
    if is_only_in_cloud(path):
        raise OnlyInCloud(path)


def download(path: str) -> None:
    """Has the system download a file that is only in the cloud, by reading its first byte.

    This is for a file that cannot be done without, such as one that an undo is about to replace.
    """
    if is_only_in_cloud(path):
        with suppress(OSError), open(path, "rb") as file:
            file.read(1)
