"""Locks between processes. The system releases one when its holder dies, so none is ever stale."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256

from grammar.errors import RingfenceError
from tracker.base.storage import make_state_folder

_POLL_SECONDS = 0.01


class Busy(RingfenceError):
    """Another process has held a lock for too long."""


@contextmanager
def locked(subject: str, seconds: float = 30) -> Iterator[None]:
    """`subject` is the path of what is being changed. The lock's own file lies in the state folder."""
    name = sha256(os.fsencode(os.path.realpath(subject))).hexdigest()[:32]
    busy = Busy(f"another Ringfence process has been changing {subject} for {seconds:g} seconds")
    with _holding(os.path.join(make_state_folder("locks"), name), seconds, busy):
        yield


if sys.platform == "win32":

    @contextmanager
    def _holding(path: str, seconds: float, busy: Busy) -> Iterator[None]:
        from filelock import FileLock, Timeout

        try:
            held = FileLock(path).acquire(timeout=seconds, poll_interval=_POLL_SECONDS)
        except Timeout:
            raise busy from None
        with held:
            yield

else:
    import fcntl

    @contextmanager
    def _holding(path: str, seconds: float, busy: Busy) -> Iterator[None]:
        """Both hooks of a call take a lock, and to import filelock would double their time."""
        deadline = time.monotonic() + seconds
        with open(path, "ab") as file:
            while True:
                try:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    if time.monotonic() >= deadline:
                        raise busy from None
                    time.sleep(_POLL_SECONDS)
            try:
                yield
            finally:
                # A forked child may still have the file open.
                fcntl.flock(file, fcntl.LOCK_UN)
