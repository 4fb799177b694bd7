"""Finds the files that Gemini CLI's file tools may take a path to mean."""

from __future__ import annotations

import os
import re

from guard.analysis.disk import REMADE
from tracker.base.events import Session

# It looks into 50 folders that git does not ignore. We do not ask git, and so look into more.
_MAX_FOLDERS = 2000


def files_meant(path: str, session: Session, *, searches: bool) -> tuple[str, ...]:
    """Returns the paths that a file tool of Gemini CLI may write when it is given `path`.

    With `searches`, a relative path that names no file also stands for entry file that ends with it, in the
    root and in the session's free folders.
    """
    path = _without_mention(path.replace("\0", ""), session.root)
    if not searches or os.path.isabs(path) or os.path.lexists(os.path.join(session.root, path)):
        return (path,)
    ending = path.replace("\\", "/")
    folders = (session.root, *(os.path.join(session.root, free) for free in session.free_folders()))
    found = (file for folder in folders for file in _files_named(os.path.basename(path), folder))
    return (path, *(file for file in found if file.replace("\\", "/").endswith(ending)))


def _without_mention(path: str, root: str) -> str:
    """Returns the path without the leading `@` of a mention, unless a file or folder really has that."""
    first = re.split(r"[\\/]", path)[0]
    is_mention = path.startswith("@") and not os.path.exists(os.path.join(root, first))
    return (path[1:].lstrip("\\/") or path) if is_mention else path


def _files_named(name: str, start: str) -> list[str]:
    """Returns the files with that name below the folder `start`, nearest first.

    It skips `.git` and folders that tools make again, and looks into a limited number of folders.
    """
    found, pending = [], [start]
    for folder in pending:
        try:
            with os.scandir(folder) as listed:
                entries = sorted(listed, key=lambda entry: entry.name)
        except OSError:
            continue
        found += [entry.path for entry in entries if entry.name == name and entry.is_file()]
        inner = (entry for entry in entries if entry.is_dir(follow_symlinks=False))
        pending += [entry.path for entry in inner if entry.name not in REMADE and entry.name != ".git"]
        del pending[_MAX_FOLDERS:]
    return found
