"""Tells the recorder of `ringfence run`, if this process is under one, which task and call are running.

A message is an extended attribute for an empty path. The recorder pauses that call and answers it, and with
no recorder it fails. So it needs no variable or socket, which a host might keep from its hooks.
"""

from __future__ import annotations

import os

from tracker.base.storage import state_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tracker.base.events import Session

ATTRIBUTE = "user.ringfence"
TASK_BEGINS = "task begins"
TASK_ENDS = "task ends"
CALL_BEGINS = "call begins"
CALL_ENDS = "call ends"


def is_recorded() -> bool:
    return _send(b"")


def tell_recorder(kind: str, session: Session, **more: object) -> None:
    """It returns once the recorder has acted on it."""
    if is_recorded():
        import json

        named = {name: getattr(session, name) for name in ("host", "id", "root", "host_files", "tracking")}
        _send(json.dumps({"kind": kind, "store": state_folder(), "session": named} | more).encode())


def _send(message: bytes) -> bool:
    try:
        os.setxattr("", ATTRIBUTE, message)
    except (AttributeError, OSError):
        return False
    return True
