"""The file that Gemini CLI's file tools take a path to mean."""

from __future__ import annotations

import os
import re

from guard.analysis.disk import REMADE
from tracker.base.events import Session

# It looks into 50 folders that git does not ignore. We do not ask git, and so look into more.
_MAX_FOLDERS = 2000


def files_meant(path: str, session: Session, *, searches: bool) -> tuple[str, ...]:
    """With `searches`, a relative path that names no file also stands for each that ends with it."""
    path = _without_mention(path.replace("\0", ""), session.root)
    if not searches or os.path.isabs(path) or os.path.lexists(os.path.join(session.root, path)):
        return (path,)
    ending = path.replace("\\", "/")
    folders = (session.root, *(os.path.join(session.root, each) for each in session.free_folders()))
    found = (file for folder in folders for file in _named(os.path.basename(path), folder))
    return (path, *(file for file in found if file.replace("\\", "/").endswith(ending)))


def _without_mention(path: str, root: str) -> str:
    """A leading `@` goes, unless a file or folder really has it."""
    first = re.split(r"[\\/]", path)[0]
    is_mention = path.startswith("@") and not os.path.exists(os.path.join(root, first))
    return (path[1:].lstrip("\\/") or path) if is_mention else path


def _named(name: str, start: str) -> list[str]:
    """Nearest first."""
    found, pending = [], [start]
    for folder in pending:
        try:
            with os.scandir(folder) as listed:
                entries = sorted(listed, key=lambda entry: entry.name)
        except OSError:
            continue
        found += [entry.path for entry in entries if entry.name == name and entry.is_file()]
        inner = (each for each in entries if each.is_dir(follow_symlinks=False))
        pending += [each.path for each in inner if each.name not in REMADE and each.name != ".git"]
        del pending[_MAX_FOLDERS:]
    return found
