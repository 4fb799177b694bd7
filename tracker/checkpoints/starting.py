"""At a session's start: closes the tasks that were left open, and prunes the store."""

from __future__ import annotations

import os

from tracker.base.events import Session
from tracker.base.storage import state_folder
from tracker.checkpoints.retention import prune_if_due


def catch_up(session: Session) -> list[str]:
    notices = []
    folder = state_folder("checkpoints", "tasks")
    if os.path.isdir(folder) and os.listdir(folder):
        from tracker.checkpoints.closing import close_abandoned

        notices = close_abandoned(session)
    prune_if_due()
    return notices
