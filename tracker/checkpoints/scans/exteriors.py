"""Tells from the outside whether a folder that no scan reads was moved, changed, or has other packages."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from zlib import crc32

from tracker.base.files import last_change_of
from tracker.base.system import is_real_folder
from tracker.checkpoints.scans import scan
from tracker.checkpoints.scans.baseline import Baseline
from tracker.checkpoints.scans.coverage import Coverage, is_dependency_folder
from tracker.checkpoints.scans.survey import Exterior

# The commonest folder that is left out, and never one of packages.
_BYTECODE = "__pycache__"
_LOOKING_SECONDS = 2.0


def exteriors_in(baselines: list[Baseline]) -> dict[str, Exterior]:
    """Returns what can be seen from outside of each folder that the baselines have left out.

    That is its inode, its time and a checksum of any packages. Folders that there was no time for, and the
    hidden ones of the home folder, are not looked at.
    """
    exteriors = {}
    for baseline in baselines:
        for folder, reason in baseline.left_out.items():
            if reason in (scan.LATE, scan.PROGRAMS):
                continue
            with suppress(OSError):
                status = os.lstat(folder)
                may_have_packages = reason == scan.REMADE and not folder.endswith(_BYTECODE)
                packages = (
                    _checksum_of_packages(folder) if may_have_packages and is_dependency_folder(folder) else 0
                )
                exteriors[folder] = Exterior(status.st_ino, status.st_mtime_ns, packages)
    return exteriors


def changed_below(folders: list[str], since: int, coverage: Coverage) -> Iterator[str]:
    """Yields the files below `folders` that have changed `since` then, and each folder that has only lost
    some.

    It goes by their times alone, the nearest first, for as long as a call can wait.
    """
    deadline, pending = time.monotonic() + _LOOKING_SECONDS, list(folders)
    for folder in pending:
        if time.monotonic() > deadline:
            return
        if coverage.is_remade(folder) or coverage.is_skipped(folder, is_folder=True):
            continue
        with suppress(OSError), os.scandir(folder) as entries:
            has_changed_entry = False
            for entry in entries:
                is_new = last_change_of(entry.stat(follow_symlinks=False)) >= since
                has_changed_entry |= is_new
                if is_real_folder(entry):
                    if entry.name != ".git":
                        pending.append(entry.path)
                elif is_new:
                    yield entry.path
                if time.monotonic() > deadline:
                    return
            if not has_changed_entry and os.lstat(folder).st_mtime_ns >= since:
                yield folder


def _checksum_of_packages(folder: str) -> int:
    """Returns a checksum, never 0, of which packages are installed in the folder.

    Running the packages' code, which writes caches among them, leaves it as it is.
    """
    if sites := _site_packages_in(folder):
        # The name of a Python package's record has its version.
        listed: list[object] = [
            name for site in sites for name in sorted(os.listdir(site)) if name != _BYTECODE
        ]
    else:
        # A package manager for Node puts a new folder or link in the place of the old one.
        with os.scandir(folder) as entries:
            packages = sorted(
                (entry for entry in entries if entry.name[0] != "."), key=lambda entry: entry.name
            )
        listed = [
            (entry.name, entry.inode(), entry.stat(follow_symlinks=False).st_mtime_ns) for entry in packages
        ]
    return crc32(ascii(listed).encode()) or 1


def _site_packages_in(environment: str) -> list[str]:
    """Returns the folders in which a Python or conda environment lists its packages."""
    library = os.path.join(environment, "lib")
    versions = os.listdir(library) if os.path.isdir(library) else []
    candidates = [os.path.join(library, version, "site-packages") for version in sorted(versions)]
    candidates += [os.path.join(environment, "Lib", "site-packages"), os.path.join(environment, "conda-meta")]
    return list(filter(os.path.isdir, candidates))
