"""Edits to the user's own Ringfence settings."""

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
    *, features: Sequence[str] | None = None, folders: Sequence[str] = (), rule: str | None = None
) -> Edit:
    """Sets `features`, adds `folders` to allowWrite, and allows a `rule`."""
    before = read_content(user_file())
    document = JsonText(before or b"", comments=True, trailing_commas=True)
    unedited = document.content()
    document.expect((SECTION,), dict)
    if features is not None:
        document.set((SECTION, "features"), list(features))
    for fault in validate({"allowWrite": folders})[1]:
        raise SettingsError(fault)
    for folder in folders:
        document.expect((SECTION, "allowWrite"), list)
        if folder not in (document.get((SECTION, "allowWrite")) or ()):
            document.append((SECTION, "allowWrite"), folder)
    if rule is not None:
        document.expect((SECTION, "rules"), dict)
        document.set((SECTION, "rules", rule), "allow")
    return Edit(user_file(), before, before if document.content() == unedited else document.content())


def temp_folders() -> list[str]:
    folders = [] if os.name == "nt" else ["/tmp", "/var/tmp"]
    own = tempfile.gettempdir()
    # With no usable temp folder, Python settles for the current one.
    is_named = any(os.environ.get(name, "").rstrip("/\\") == own for name in ("TMPDIR", "TEMP", "TMP"))
    is_covered = any(f"{own}/".startswith(f"{folder}/") for folder in folders)
    return folders + [own] * (is_named and not is_covered)
