"""Tells where jobs are kept. Its imports cost a hook nothing."""

from __future__ import annotations

import os

from tracker.base.storage import state_folder


def session_folder(key: str, *names: str) -> str:
    """Returns the folder with the jobs of the session `key`, or with `names`, a path in it."""
    return state_folder("jobs", key, *names)


def open_ids(key: str) -> list[str]:
    """Returns the ids of the session's jobs that are running, or of whose end the agent has yet to hear."""
    try:
        return os.listdir(session_folder(key, "open"))
    except OSError:
        return []
