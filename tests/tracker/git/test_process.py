import os
import signal
import subprocess
import sys
import time

import pytest

from tracker.git.process import GitProcess


def test_a_wait_with_a_timeout_does_not_poll(monkeypatch):
    pauses = []
    monkeypatch.setattr(time, "sleep", pauses.append)
    assert GitProcess(["sh", "-c", "sleep 0.1; exit 3"]).wait(60) == 3
    assert pauses == []


def test_a_process_that_overruns_can_still_be_stopped():
    with GitProcess([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as process:
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.01)
        process.terminate()
        assert process.wait(60) == (1 if os.name == "nt" else -signal.SIGTERM)
