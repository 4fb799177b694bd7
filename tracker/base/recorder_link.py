"""Tells the recorder of `ringfence run`, if this process is under one, which task and call are running.

A message is an extended attribute for an empty path. The recorder pauses that call and answers it, and with
no recorder it fails. So it needs no variable or socket, which a host might keep from its hooks.
"""

from __future__ import annotations

import json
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
    """Tells whether this process runs under `ringfence run`, whose recorder then answers an empty message."""
    return _send(b"")


def tell_recorder(kind: str, session: Session, **more: object) -> None:
    """Tells the recorder of `ringfence run`, if there is one, that a task or a call begins or ends.

    It returns once the recorder has acted on that.
    """
    if is_recorded():
        named = {name: getattr(session, name) for name in ("host", "id", "root", "host_files", "tracking")}
        _send(json.dumps({"kind": kind, "store": state_folder(), "session": named} | more).encode())


def _send(message: bytes) -> bool:
    """Sends a message to the recorder of `ringfence run`, and tells whether there is one.

    The message is an extended attribute for an empty path. That system call fails unless a recorder answers
    it.
    """
    try:
        os.setxattr("", ATTRIBUTE, message)
    except (AttributeError, OSError):
        return False
    return True
