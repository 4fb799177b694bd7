"""Decides which of pi's settings files count for Ringfence."""

from __future__ import annotations

import os
from typing import Any

from guard.display import printable
from guard.settings import SettingsError
from guard.settings.files import parse_settings, read_content, user_file
from guard.settings.schema import TRACKING_KEYS, validate
from guard.settings.tightening import needing_trust
from tracker.base.events import Session
from tracker.hosts.payloads import optional, required


def folder() -> str:
    return os.path.expanduser(os.environ.get("PI_CODING_AGENT_DIR") or os.path.join("~", ".pi", "agent"))


def session_of(context: dict[str, Any]) -> tuple[Session, list[str]]:
    """Returns the session for a request's context, and notices for the user.

    The session reads pi's settings files too. The project's file is left out if it would loosen the guard and
    pi has not trusted it. The notices then name each such setting.
    """
    root = required(context, "cwd")
    user_settings = os.path.join(folder(), "settings.json")
    project_settings = os.path.join(root, ".pi", "settings.json")
    values = _values(project_settings)
    loosening = {}
    if values and not _has_trusted(context, values):
        before = dict.fromkeys(TRACKING_KEYS, True) | _values(user_file()) | _values(user_settings)
        loosening = needing_trust(values, before)
    files = [user_settings] if loosening else [user_settings, project_settings]
    notices = [
        printable(
            f"{project_settings}: {key}: {change}, so its taskTracker is ignored until pi loads it as trusted"
        )
        for key, change in loosening.items()
    ]
    return Session("pi", optional(context, "sessionId"), root, host_files=files, tracking=True), notices


def _has_trusted(context: dict[str, Any], values: dict[str, Any]) -> bool:
    """Tells whether pi trusts the project, and has loaded these very `values` from its settings.

    The second test is needed since pi also calls a project trusted that had no settings at the start.
    """
    loaded, _ = validate(context.get("taskTracker") or {})
    return context.get("trusted") is True and all(loaded.get(key) == value for key, value in values.items())


def _values(path: str) -> dict[str, Any]:
    """Returns the Ringfence settings in a file, or {} if it is missing or cannot be read."""
    try:
        return parse_settings(read_content(path) or b"{}", shared=True)[0]
    except SettingsError:
        # Loading the settings reports it.
        return {}
