"""Which of pi's settings files count."""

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
    """The session, and a line for the user if the project's file had to be left out."""
    root = required(context, "cwd")
    users, projects = os.path.join(folder(), "settings.json"), os.path.join(root, ".pi", "settings.json")
    values = _values(projects)
    loosening = {}
    if values and not _has_trusted(context, values):
        before = dict.fromkeys(TRACKING_KEYS, True) | _values(user_file()) | _values(users)
        loosening = needing_trust(values, before)
    files = [users] if loosening else [users, projects]
    notices = [
        printable(f"{projects}: {key}: {change}, so its taskTracker is ignored until pi loads it as trusted")
        for key, change in loosening.items()
    ]
    return Session("pi", optional(context, "sessionId"), root, host_files=files, tracking=True), notices


def _has_trusted(context: dict[str, Any], values: dict[str, Any]) -> bool:
    """pi also calls a project trusted that had no settings at the start. So it must have loaded these."""
    loaded, _ = validate(context.get("taskTracker") or {})
    return context.get("trusted") is True and all(loaded.get(key) == value for key, value in values.items())


def _values(path: str) -> dict[str, Any]:
    try:
        return parse_settings(read_content(path) or b"{}", shared=True)[0]
    except SettingsError:
        # Loading the settings reports it.
        return {}
