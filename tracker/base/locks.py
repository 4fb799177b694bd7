"""Locks between processes. The system releases one when its holder dies, so none is ever stale."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256

from filelock import FileLock, Timeout

from grammar.errors import RingfenceError
from tracker.base.storage import make_state_folder


class Busy(RingfenceError):
    """Another process has held a lock for too long."""


@contextmanager
def locked(subject: str, seconds: float = 30) -> Iterator[None]:
    """`subject` is the path of what is being changed. The lock's own file lies in the state folder."""
    name = sha256(os.fsencode(os.path.realpath(subject))).hexdigest()[:32]
    lock = FileLock(os.path.join(make_state_folder("locks"), name))
    try:
        lock.acquire(timeout=seconds, poll_interval=0.01)
    except Timeout:
        raise Busy(f"another Ringfence process has been changing {subject} for {seconds:g} seconds") from None
    try:
        yield
    finally:
        lock.release()
