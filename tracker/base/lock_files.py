"""Locks a file between processes. The system releases a lock when its holder dies, so none is ever stale."""

from __future__ import annotations

import sys
import time
from contextlib import contextmanager

from grammar.errors import RingfenceError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_POLL_SECONDS = 0.01


class Busy(RingfenceError):
    """Another process has held a lock for too long."""


def _busy(subject: str, seconds: float) -> Busy:
    """Returns the error for a lock on `subject` that another process has held for that many seconds."""
    return Busy(f"another Ringfence process has been changing {subject} for {seconds:g} seconds")


if sys.platform == "win32":

    @contextmanager
    def holding(path: str, seconds: float, subject: str) -> Iterator[None]:
        """Holds the lock on the file at `path`, which guards the `subject`. It may raise Busy."""
        from filelock import FileLock, Timeout

        try:
            held = FileLock(path).acquire(timeout=seconds, poll_interval=_POLL_SECONDS)
        except Timeout:
            raise _busy(subject, seconds) from None
        with held:
            yield

else:
    import fcntl

    @contextmanager
    def holding(path: str, seconds: float, subject: str) -> Iterator[None]:
        """Holds the lock on the file at `path`, which guards the `subject`. It raises Busy after `seconds`.

        It takes the same lock that filelock would, whose import would double the time of a hook.
        """
        deadline = time.monotonic() + seconds
        with open(path, "ab") as file:
            while True:
                try:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    if time.monotonic() >= deadline:
                        raise _busy(subject, seconds) from None
                    time.sleep(_POLL_SECONDS)
            try:
                yield
            finally:
                # A forked child may still have the file open.
                fcntl.flock(file, fcntl.LOCK_UN)
