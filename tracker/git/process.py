"""A child process whose end is noticed at once."""

from __future__ import annotations

import subprocess
from threading import Thread


class Process(subprocess.Popen[bytes]):
    def wait(self, timeout: float | None = None) -> int:
        # Given a timeout, Popen only looks at doubling intervals, which can double the wait for a commit.
        if timeout is not None and self.poll() is None:
            waiter = Thread(target=super().wait, daemon=True)
            waiter.start()
            waiter.join(timeout)
            if waiter.is_alive():
                raise subprocess.TimeoutExpired(self.args, timeout)
        return super().wait()
