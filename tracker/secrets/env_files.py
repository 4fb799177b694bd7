"""Finds a project's env files, and reads them."""

from __future__ import annotations

import os

from guard.analysis.disk import REMADE
from guard.secret_files import ENV_FILE, kind_of_secret
from tracker.base.cloud import check_on_disk
from tracker.base.paths import is_home_or_above
from tracker.git.repositories import top_of
from tracker.secrets.known import decoded

MAX_BYTES = 1 << 20
_MAX_FOLDERS = 2000
# These have other people's env files, or copies of the project's own.
_PASSED_OVER = frozenset(".git vendor site-packages Pods .terraform worktrees .worktrees".split())


def is_env_file(path: str) -> bool:
    """Tells whether the path has the name of an env file that is not a sample."""
    name = path.rpartition(os.sep)[2].lower()
    # Most names are told apart by this first test, which is much the faster.
    return ("env" in name or ".vars" in name) and kind_of_secret(name) == ENV_FILE


def env_files_in(folder: str) -> list[str]:
    """Returns the paths of the env files that are directly in the folder."""
    try:
        return [os.path.join(folder, name) for name in sorted(os.listdir(folder)) if is_env_file(name)]
    except OSError:
        return []


def env_files_of(root: str) -> list[str]:
    """Returns the env files of the git work tree around `root`, or outside any, of the folder and those below
    it.

    In the home folder or above it, only the folder itself is searched.
    """

    top = top_of(root)
    if top is None or is_home_or_above(top):
        top = root
    if is_home_or_above(top):
        return env_files_in(top)
    return list(dict.fromkeys(env_files_in(root) + _env_files_below(top)))


def _env_files_below(top: str) -> list[str]:
    """Returns the env files in the nearest 2,000 folders at and below `top`, nearest first."""

    found, pending = [], [top]
    for folder in pending:
        try:
            check_on_disk(folder)
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    is_passed_over = entry.name in REMADE or entry.name in _PASSED_OVER
                    if len(pending) < _MAX_FOLDERS and not is_passed_over:
                        pending.append(entry.path)
                elif is_env_file(entry.name):
                    found.append(entry.path)
        except OSError:
            continue
    return found


def text_of(path: str) -> str:
    """Returns the text of an env file, up to a limit, or "" if it cannot be read or is no regular file.

    A password manager's `.env` is a pipe, which would block.
    """
    try:
        check_on_disk(path)
        if not os.path.isfile(path):
            return ""
        with open(path, "rb") as file:
            return decoded(file.read(MAX_BYTES))
    except OSError:
        return ""
