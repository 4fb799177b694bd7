"""Keeps the record that the user has accepted one content of one project's file.

Each project has a file of its own, so that writers need no lock and one damaged record costs one project.
"""

from __future__ import annotations

import os

from guard.settings.errors import SettingsError
from guard.settings.files import config_folder, parse_object, read_content
from guard.worktrees import top_of, trees_of

_VERSION = 1


def record_file(root: str) -> str:
    """Returns the path of the file that records the user's trust in the project at `root`."""
    name = _sha256(os.fsencode(_identity(root)))
    return os.path.join(config_folder(), "trusted", f"{name}.json")


def record_for(root: str, content: bytes) -> dict[str, object]:
    """Returns the record which says that the user trusts this content of the project's settings file."""
    return {"version": _VERSION, "root": _identity(root), "sha256": _sha256(content)}


def is_trusted(root: str, content: bytes) -> bool:
    """Tells whether the user has trusted this content of a project's file, here or in another work tree.

    Raises `SettingsError` if the project's record is damaged or of another version.
    """
    return _has_record(root, content) or bool(trusted_elsewhere(root, content))


def trusted_elsewhere(root: str, content: bytes) -> list[str]:
    """Returns the same folder in each other work tree of the repository in which `content` is trusted."""
    root = os.path.realpath(root)
    top = top_of(root)
    trusted = []
    for tree in trees_of(top)[1:] if top else ():
        folder = os.path.normpath(os.path.join(tree, os.path.relpath(root, top)))
        try:
            if _has_record(folder, content):
                trusted.append(folder)
        except SettingsError:
            continue  # A damaged record is reported to whoever works there.
    return trusted


def _has_record(root: str, content: bytes) -> bool:
    """Tells whether the folder's own record trusts this content. Raises `SettingsError` if it is unusable."""
    stored = read_content(record_file(root))
    if stored is None:
        return False
    record = parse_object(stored)
    if record.get("version") != _VERSION:
        raise SettingsError(f"version: expected {_VERSION}; another release of Ringfence may have written it")
    return record_for(root, content).items() <= record.items()


def _identity(root: str) -> str:
    """Returns the one spelling of a project's folder under which its trust is recorded."""
    return os.path.normcase(os.path.realpath(root))


def _sha256(data: bytes) -> str:
    from hashlib import sha256

    return sha256(data).hexdigest()
