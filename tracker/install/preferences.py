"""Plans edits to the user's own Ringfence settings."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Sequence

from guard.settings import SettingsError
from guard.settings.files import read_content, user_file
from guard.settings.schema import SECTION, validate
from tracker.hosts.json_text import JsonText
from tracker.install.edits import Edit


def plan_settings(
    *,
    features: Sequence[str] | None = None,
    folders: Sequence[str] = (),
    rule: str | None = None,
    undoable: str | None = None,
) -> Edit:
    """Returns the edit of the user's settings that makes the given changes. Nothing is written yet.

    It sets `features` and `undoable`, adds `folders` to allowWrite, and allows a `rule`.
    """
    before = read_content(user_file())
    document = settings_text(before)
    if undoable is not None:
        document.set((SECTION, "undoable"), undoable)
    if features is not None:
        document.set((SECTION, "features"), list(features))
    _, faults = validate({"allowWrite": folders})
    if faults:
        raise SettingsError(faults[0])
    for folder in folders:
        document.expect((SECTION, "allowWrite"), list)
        if folder not in (document.get((SECTION, "allowWrite")) or ()):
            document.append((SECTION, "allowWrite"), folder)
    if rule is not None:
        document.expect((SECTION, "rules"), dict)
        document.set((SECTION, "rules", rule), "allow")
    return _edit(before, document)


def plan_removal(target: str) -> Edit:
    """Returns the edit of the user's settings that takes back an allowed rule, or a folder in allowWrite.

    `target` is the rule's id, or the folder's absolute path, however that is spelled in the file.
    """
    before = read_content(user_file())
    document = settings_text(before)
    if document.get((SECTION, "rules", target)) in ("allow", "off"):
        document.remove((SECTION, "rules", target))
    document.expect((SECTION, "allowWrite"), list)
    for index, folder in reversed(list(enumerate(document.get((SECTION, "allowWrite")) or ()))):
        # A relative entry starts from each project's root, and the current folder stands for that.
        if os.path.abspath(os.path.expanduser(str(folder))) == target:
            document.remove((SECTION, "allowWrite", index))
    return _edit(before, document)


def settings_text(content: bytes | None) -> JsonText:
    """Returns the content of a Ringfence settings file, the user's or a project's, ready for editing."""
    document = JsonText(content or b"", comments=True, trailing_commas=True)
    document.expect((SECTION,), dict)
    return document


def _edit(before: bytes | None, document: JsonText) -> Edit:
    """Returns the edit that turns the user's settings into `document`. It makes no needless file."""
    is_same = document.content() == settings_text(before).content()
    return Edit(user_file(), before, before if is_same else document.content())


def temp_folders() -> list[str]:
    """Returns the system's temp folders, and the one that the environment names if it lies elsewhere."""
    # On Windows `/tmp` is Git Bash's name for the temp folder.
    folders = ["/tmp"] if os.name == "nt" else ["/tmp", "/var/tmp"]
    chosen = tempfile.gettempdir()
    # With no usable temp folder, Python settles for the current one.
    is_named = any(os.environ.get(name, "").rstrip("/\\") == chosen for name in ("TMPDIR", "TEMP", "TMP"))
    is_covered = any(f"{chosen}/".startswith(f"{folder}/") for folder in folders)
    if is_named and not is_covered:
        folders.append(chosen)
    return folders
