"""Provides a child process whose end is noticed at once."""

from __future__ import annotations

import subprocess
from threading import Thread


class GitProcess(subprocess.Popen[bytes]):
    """This is a Popen whose wait with a timeout returns as soon as git has ended."""

    def wait(self, timeout: float | None = None) -> int:
        """Waits for the process and returns its exit status, like `Popen.wait`, but without polling."""
        # Given a timeout, Popen only looks at doubling intervals, which can double the wait for a commit.
        if timeout is not None and self.poll() is None:
            waiter = Thread(target=super().wait, daemon=True)
            waiter.start()
            waiter.join(timeout)
            if waiter.is_alive():
                raise subprocess.TimeoutExpired(self.args, timeout)
        return super().wait()
