"""Plans edits to a project's .ringfence.json, and records the trust that they need."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from guard.settings import SettingsError, load_settings
from guard.settings.files import parse_settings, project_file, read_content, user_file
from guard.settings.schema import SECTION, TRACKING_KEYS
from guard.settings.tightening import needing_trust
from guard.settings.trust import is_trusted, record_file, record_for
from tracker.base.storage import write_atomically
from tracker.hosts import registry
from tracker.install.edits import Edit
from tracker.install.preferences import settings_text


class Tracking(NamedTuple):
    """Tracking is the plan of `ringfence init` for a project's file.

    `off` gives the file that keeps each switch off. `unaccepted` has the file's other settings that would
    loosen the guard, and that trusting the file would let in too.
    """

    edit: Edit
    off: dict[str, str]
    unaccepted: dict[str, str]
    needs_trust: bool


def plan_tracking(root: str, chosen: Mapping[str, bool | None]) -> Tracking:
    """Plans to set the switches `todo`, `readme` and `autoCommit` in the project's file, as `chosen`.

    One that is None goes on, unless a settings file says false. Nothing is written yet.
    """
    path = project_file(root)
    # A clone could aim the link at any JSON file of the user's.
    if os.path.islink(path):
        raise SettingsError("is a symbolic link, and is not written through")
    before = read_content(path)
    document = settings_text(before)
    settings = load_settings(root)
    is_on = {"todo": settings.todo, "readme": settings.readme, "autoCommit": settings.auto_commit}
    off = {}
    for key in TRACKING_KEYS:
        if not isinstance((document.get((SECTION,)) or {}).get(key, False), bool):
            raise SettingsError(f"{key}: expected true or false")
        if chosen[key] is None and key in settings.sources and not is_on[key]:
            off[key] = settings.sources[key]
            continue
        document.set((SECTION, key), chosen[key] is not False)
        if chosen[key] is False:
            off[key] = path
    after = document.content() if document.value else before
    was_trusted = before is not None and _is_trusted(root, before)
    values = parse_settings(document.content())[0]
    others = {key: value for key, value in values.items() if key not in TRACKING_KEYS or key in off}
    is_wanted = was_trusted or len(off) < len(TRACKING_KEYS)
    unaccepted = _loosening(others) if is_wanted and not was_trusted else {}
    needs_trust = is_wanted and not _is_trusted(root, after or b"")
    return Tracking(Edit(path, before, after), off, unaccepted, needs_trust)


def record_trust(root: str, content: bytes) -> None:
    """Records that the user trusts the project's settings file for as long as it has this content."""
    write_atomically(record_file(root), json.dumps(record_for(root, content), indent=2).encode() + b"\n")


def _is_trusted(root: str, content: bytes) -> bool:
    try:
        return is_trusted(root, content)
    except SettingsError:
        return False


def _loosening(values: Mapping[str, Any]) -> dict[str, str]:
    """Returns those of a project's settings that would loosen the user's own, and so need the user's trust.

    The trust holds on every host, and the user's settings may be stricter under one of them.
    """
    users = _values(user_file())
    loosening: dict[str, str] = {}
    for host in registry.hosts().values():
        for path in host.settings_files():
            loosening |= needing_trust(values, users | _values(path))
    return loosening | needing_trust(values, users)


def _values(path: str) -> dict[str, Any]:
    """Returns the Ringfence settings in a file, or {} if it is missing or cannot be read."""
    try:
        return parse_settings(read_content(path) or b"{}", shared=True)[0]
    except SettingsError:
        # Such a file is not in force either.
        return {}
