"""Runs Ringfence's programs in the test's own process, which saves a tenth of a second for each start.

A test needs the real program if it is about the process itself: its start, its imports, its exit,
or several of them at once.
"""

import io
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from unittest.mock import patch

import psutil
import pytest

from tracker.base import processes, sessions
from tracker.cli.main import main
from tracker.gate import process_owners  # noqa: F401  (Loaded later, it might keep the stand-in for own_age.)
from tracker.hosts import hook
from tracker.hosts.payloads import PayloadError


class _Answered(BaseException):
    """Takes the place of the exit with which the hook ends."""


class _Hook(hook._Hook):
    """A hook that is handed its event, and has no deadline."""

    def __init__(self, host, payload):
        super().__init__(host)
        self._given = payload

    def _read(self):
        return self._given

    def _say(self, answer):
        raise _Answered(answer)


def hook_answer(host, event, folder, environment):
    """Returns what `ringfence-hook HOST` answers to the JSON text `event`, or None if it says nothing."""
    running, printed = _Hook(host, json.loads(event)), io.StringIO()
    with (
        _as_a_child(folder, environment),
        redirect_stdout(printed),
        redirect_stderr(printed),
        pytest.raises(_Answered) as answered,
    ):
        try:
            running.answer()
        except PayloadError as error:
            running.fail(str(error))
    assert printed.getvalue() == ""
    [answer] = answered.value.args
    return json.loads(json.dumps(answer)) if answer else None


def run_ringfence(arguments, folder, environment, text=""):
    """Runs `ringfence` with `text` as its input, and returns what `subprocess.run` would."""
    with _stream() as given, _stream() as output, _stream() as errors:
        given.write(text)
        given.seek(0)
        with (
            _as_a_child(folder, environment),
            patch.multiple(sys, stdin=given, stdout=output, stderr=errors),
            pytest.raises(SystemExit) as ended,
        ):
            main([str(argument) for argument in arguments])
        output.seek(0)
        errors.seek(0)
        return subprocess.CompletedProcess(arguments, ended.value.code, output.read(), errors.read())


def _stream():
    """Returns a real file, since some commands ask for the descriptor of a standard stream."""
    return tempfile.TemporaryFile("w+", encoding="utf-8")


@contextmanager
def _as_a_child(folder, environment):
    """Gives the code the folder, variables and age of a new process, and the test's process as its host."""
    real_parents, started = psutil.Process.parents, time.time()

    def parents(process):
        return [process, *real_parents(process)] if process.pid == os.getpid() else real_parents(process)

    with (
        chdir(folder or os.getcwd()),
        patch.dict(os.environ, environment, clear=True),
        patch.object(psutil.Process, "parents", parents),
        patch.object(processes, "own_age", lambda: time.time() - started),
        # An MCP server that an earlier test ran in this process has turned this off.
        patch.object(sessions, "_events_are_hosts", True),
    ):
        yield
