"""Ringfence as a host and a user meet it: events go to the hook, and words to the command line.

Both run in this process, since a new one for each event would take most of the time.
"""

from __future__ import annotations

import io
import json
import os
import traceback
from collections.abc import Iterator
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import psutil

from tracker.base import processes
from tracker.cli.main import main
from tracker.hosts import senders
from tracker.hosts.exchange import reply_to
from tracker.hosts.idle import is_idle

_SIGNS_OF_FAILURE = ("Traceback", "has a bug", "could not check", "could not be recorded", '"deny"')


class Reply(NamedTuple):
    """A Reply is all that a command printed, and whether the user said No to any of its questions."""

    text: str
    was_declined: bool = False


class Product:
    """A Product collects in `failures` each crash of the hook or of a command."""

    def __init__(self) -> None:
        self.failures: list[str] = []
        self._hosts: dict[str, list[float]] = {}

    def hook(self, payload: dict[str, Any]) -> str:
        """Returns what the hook printed."""
        root = payload["cwd"]
        screen = _Screen()
        with (
            patch.dict(os.environ, CLAUDE_PROJECT_DIR=root),
            patch.object(processes, "own_host", return_value=self._host_of(payload["session_id"])),
            _running(Path(root), screen),
        ):
            if answer := _answer(json.loads(json.dumps(payload))):
                print(json.dumps(answer))
        return self._checked(payload["hook_event_name"], screen.text)

    def command(self, folder: Path, *words: str) -> Reply:
        """Runs `ringfence`, for a user who says Yes to `Go ahead?` and No to any other question."""
        screen = _Screen()
        keyboard = _Keyboard(screen)
        with patch("sys.stdin", keyboard), _running(folder, screen):
            main(words)
        return Reply(self._checked(f"ringfence {' '.join(words)}", screen.text), keyboard.has_declined)

    def entries(self, folder: Path) -> list[dict[str, Any]]:
        """The entries of the log, oldest first."""
        text = self.command(folder, "log", "--json").text
        try:
            return sorted(json.loads(text), key=lambda entry: entry["id"])
        except ValueError:
            self.failures.append(f"ringfence log --json printed no JSON: {text}")
            return []

    def _host_of(self, session: str) -> list[float]:
        """Each session of Claude Code has a process of its own. This one and its parent stand in for two."""
        if session not in self._hosts:
            self._hosts[session] = processes.identity_of(
                psutil.Process(os.getppid() if self._hosts else None)
            )
        return self._hosts[session]

    def _checked(self, what: str, printed: str) -> str:
        if any(sign in printed for sign in _SIGNS_OF_FAILURE):
            self.failures.append(f"{what}: {printed.strip()}")
        return printed


def _answer(payload: dict[str, Any]) -> dict[str, Any]:
    """Takes the steps of `ringfence-hook claude`, but for reading the event and ending the process."""
    if is_idle(payload):
        return {}
    adapter = senders.adapter_for(payload, "claude")
    payload = adapter.normalised(payload)
    found = adapter.read(payload)
    return reply_to(adapter, payload, *found) if found else {}


class _Screen(io.TextIOWrapper):
    """A _Screen takes both output streams, in the order in which a terminal would show them."""

    def __init__(self) -> None:
        self._bytes = io.BytesIO()
        super().__init__(self._bytes, encoding="utf-8", write_through=True)

    @property
    def text(self) -> str:
        return self._bytes.getvalue().decode(errors="replace")


class _Keyboard(io.StringIO):
    """A _Keyboard answers the question that is on the screen's last line."""

    def __init__(self, screen: _Screen) -> None:
        super().__init__()
        self._screen = screen
        self.has_declined = False

    def readline(self, size: int | None = -1, /) -> str:  # type: ignore[override]
        question = self._screen.text.rstrip().rpartition("\n")[2]
        is_about_doubt = "only likely" in question or "later changes" in question
        agrees = "Go ahead?" in question and not is_about_doubt
        self.has_declined |= not agrees
        typed = "y\n" if agrees else "n\n"
        self._screen.write(typed)
        return typed


@contextmanager
def _running(folder: Path, screen: _Screen) -> Iterator[None]:
    """Ends as a process would: an exit is no error, and any other exception is printed."""
    with chdir(folder), redirect_stdout(screen), redirect_stderr(screen):
        try:
            yield
        except SystemExit:
            pass
        except Exception:
            traceback.print_exc()
