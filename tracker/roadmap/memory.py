"""Remembers a session's roadmap briefings and reminders. A failure to store them is ignored."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import Any

from tracker.base.events import Session
from tracker.base.storage import key_of, read_record, state_folder, write_record

BRIEFED = "briefed"
REMINDED = "reminded"
# This topic has the tasks that were done before their turn had changed a file. Each is its roadmap's id, its
# eid and the time.
AWAITING = "awaiting"


def recall(session: Session, topic: str) -> list[Any] | None:
    """Returns the values that are stored for a session under a topic, or None if there are none."""
    record = read_record(_path(session, topic), values=list)
    return list(record["values"]) if record else None


def keep(session: Session, topic: str, values: list[Any]) -> None:
    """Stores values for a session under a topic, in the place of earlier ones."""
    with suppress(OSError):
        write_record(_path(session, topic), {"values": values}, durable=False)


def forget(session: Session, topic: str) -> None:
    """Removes what is stored for a session under a topic."""
    with suppress(OSError):
        os.unlink(_path(session, topic))


def _path(session: Session, topic: str) -> str:
    """Returns the file for a session's topic.

    It lies beside the session's own record, and goes with it when old.
    """
    return state_folder("sessions", f"{key_of(session.host, session.id)}.roadmap-{topic}")
