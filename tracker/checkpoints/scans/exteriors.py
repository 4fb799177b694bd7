"""Tells from the outside whether a folder that no scan reads was moved, or has other packages now."""

from __future__ import annotations

import os
from contextlib import suppress
from zlib import crc32

from tracker.checkpoints.scans import scan
from tracker.checkpoints.scans.baseline import Baseline
from tracker.checkpoints.scans.coverage import is_dependency_folder
from tracker.checkpoints.scans.survey import Exterior

# The commonest folder that is left out, and never one of packages.
_BYTECODE = "__pycache__"


def exteriors_in(baselines: list[Baseline]) -> dict[str, Exterior]:
    exteriors = {}
    for baseline in baselines:
        for folder, reason in baseline.left_out.items():
            if reason in (scan.LATE, scan.PROGRAMS):
                continue
            with suppress(OSError):
                status = os.lstat(folder)
                may_have_packages = reason == scan.REMADE and not folder.endswith(_BYTECODE)
                packages = _checksum(folder) if may_have_packages and is_dependency_folder(folder) else 0
                exteriors[folder] = Exterior(status.st_ino, status.st_mtime_ns, packages)
    return exteriors


def _checksum(folder: str) -> int:
    """It is never 0. Running the packages' code, which writes caches among them, leaves it as it is."""
    if sites := _site_packages_in(folder):
        # The name of a Python package's record has its version.
        listed: list[object] = [
            name for site in sites for name in sorted(os.listdir(site)) if name != _BYTECODE
        ]
    else:
        # A package manager for Node puts a new folder or link in the place of the old one.
        with os.scandir(folder) as entries:
            packages = sorted((entry for entry in entries if entry.name[0] != "."), key=lambda at: at.name)
        listed = [(at.name, at.inode(), at.stat(follow_symlinks=False).st_mtime_ns) for at in packages]
    return crc32(ascii(listed).encode()) or 1


def _site_packages_in(environment: str) -> list[str]:
    library = os.path.join(environment, "lib")
    versions = os.listdir(library) if os.path.isdir(library) else []
    candidates = [os.path.join(library, version, "site-packages") for version in sorted(versions)]
    candidates += [os.path.join(environment, "Lib", "site-packages"), os.path.join(environment, "conda-meta")]
    return list(filter(os.path.isdir, candidates))
