"""Tells at once that an event after a call has nothing to do, as after each command that only reads.

Such a process is little more than Python's own start, so this imports next to nothing.
"""

from __future__ import annotations

import os

from tracker.base.storage import key_of, state_folder

_AFTER_A_CALL = ("PostToolUse", "PostToolUseFailure", "AfterTool", "postToolUse", "postToolUseFailure")


def is_idle(payload: dict[str, object]) -> bool:
    """Tells whether the event follows a tool call and leaves the hook nothing to do.

    There is work only if the session has a job, a terminal that has moved, or an open call that may write.
    """
    session = payload.get("conversation_id") or payload.get("session_id")
    if payload.get("hook_event_name") not in _AFTER_A_CALL or not isinstance(session, str):
        return False
    # A session's key starts with its host's name, which is not known yet. So only the end is compared.
    key_ending = key_of("", session)
    if any(key.endswith(key_ending) for key in _names_in(state_folder("jobs"))):
        return False
    if any(name.partition(".")[0].endswith(key_ending) for name in _names_in(state_folder("terminals"))):
        return False
    tasks = state_folder("checkpoints", "tasks")
    for task in _names_in(tasks):
        if task.partition(".")[0].endswith(key_ending):
            files = _names_in(os.path.join(tasks, task))
            if any(name.startswith("call-") for name in files):
                return False
    return True


def _names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []
