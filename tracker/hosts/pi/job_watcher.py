"""Shows a session's jobs in pi: a badge, a wake-up when one ends, and a hold on the turn's end."""

from __future__ import annotations

import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from guard.display import printable
from tracker.base.events import NEWS_HEADING, Session
from tracker.base.storage import key_of
from tracker.hosts.pi.calls import SAVE_TOOL
from tracker.hosts.pi.channel import Cancelled, Message
from tracker.hosts.pi.controls import Controls, Note, Watch
from tracker.jobs import display, store
from tracker.jobs.board import Board
from tracker.jobs.outbox import Outbox
from tracker.jobs.ticker import LOOK_SECONDS, Ticker

# Enough for a job that is nearly done. A server that the agent has left running must not hold a script up.
HEADLESS_WAIT_SECONDS = 20
_HEADLINE = re.compile(r"^(?:#\d+ \([0-9a-f]{6}\) |Also .*: #\d).*", re.MULTILINE)


def board_of(session: Session, clock: Callable[[], float] = time.time) -> Board:
    return Board(key_of(session.host, session.id), clock)


class Watcher:
    """The extension owns the only timer, so ticks go on when this process dies, and start the next one."""

    def __init__(
        self,
        session: Session,
        clock: Callable[[], float] = time.time,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self._board = board_of(session, clock)
        self._outbox = Outbox(self._board)
        self._sleep = sleep
        self._ticker: Ticker | None = None
        self._shown: Watch | None = None
        self._spawns = self._commands = 0
        self._waited = 0.0
        # Held until pi has answered, so that it never gets an older state after a newer one.
        self._lock = threading.RLock()

    def follow(self, method: str, fields: Message, pi: Controls) -> Message | None:
        """The reply to one of pi's events, if it has one."""
        if method == "tick":
            self._tick(pi)
        elif method == "input" and fields.get("source") != "extension":
            self._board.note_prompt()
        elif method == "before_agent_start" and "text" in fields:
            return _reply(self._take_news())
        elif method == "before_agent_start" and fields.get("task"):
            self._board.note_prompt()
        elif method == "tool_result" and fields.get("toolName") == SAVE_TOOL and not fields.get("isError"):
            # Parked work has stopped, so no job may start it again.
            self._board.note_interruption()
        elif method == "agent_before_settle" and fields.get("outcome") == "completed":
            return _reply(self._gate(pi))
        elif method == "agent_settled":
            self._settled(pi, was_aborted=fields.get("aborted") is True)
        elif method == "escape":
            self._board.note_interruption()
        return None

    def show(self, pi: Controls) -> None:
        """Brings the badge up to date, and starts or stops the ticks."""
        if not pi.has_ui:
            return
        with self._lock:
            board = self._board
            is_needed = bool(self._spawns) or board.needs_watching() or self._outbox.has_news()
            self._ticker = (self._ticker or Ticker(board.clock())) if is_needed else None
            badge = display.badge(
                len(board.live_jobs()), is_silent=board.is_silent, is_animated=pi.has_editor
            )
            watch = Watch(badge, LOOK_SECONDS * is_needed)
            if watch != self._shown:
                try:
                    pi.watch(watch)
                    self._shown = watch
                except Cancelled:
                    self._shown = None

    @contextmanager
    def spawning(self, pi: Controls) -> Iterator[None]:
        """The ticks start before the job, since a call that has been aborted can no longer ask for them."""
        with self._lock:
            self._spawns += 1
        try:
            self.show(pi)
            yield
        finally:
            with self._lock:
                self._spawns -= 1

    @contextmanager
    def undisturbed(self) -> Iterator[None]:
        """For a command that changes the conversation. Nothing wakes the agent, and an abort is our own."""
        with self._lock:
            self._commands += 1
        try:
            yield
        finally:
            with self._lock:
                self._commands -= 1

    def _tick(self, pi: Controls) -> None:
        with self._lock:
            if not self._is_due(self._ticker) or self._commands or not pi.can_wake():
                return
            if (news := self._outbox.collect()) and pi.wake(_note(news)):
                self._outbox.clear()

    def _is_due(self, ticker: Ticker | None) -> bool:
        return ticker is not None and ticker.is_due(store.open_jobs(self._board.key), self._board.clock())

    def _take_news(self) -> str:
        with self._lock:
            news = self._outbox.collect()
            self._outbox.clear()
            return news

    def _gate(self, pi: Controls) -> str:
        reminder, notice = self._board.gate()
        if notice:
            pi.notify(f"Ringfence: {notice}", "warning")
        return reminder if reminder or notice or pi.has_ui else self._await_news(pi)

    def _await_news(self, pi: Controls) -> str:
        """Print mode exits when the run settles, so the run itself waits for what the agent was promised."""
        ticker, jobs = Ticker(self._board.clock()), self._board.live_jobs()
        if jobs and not self._waited:
            pi.notify(f"Ringfence: waiting up to {HEADLESS_WAIT_SECONDS} seconds for background tasks.")
        while self._board.live_jobs() and self._waited < HEADLESS_WAIT_SECONDS and not pi.is_cancelled():
            self._sleep(LOOK_SECONDS)
            self._waited += LOOK_SECONDS
            if self._is_due(ticker) and (news := self._take_news()):
                return news
        return self._take_news()

    def _settled(self, pi: Controls, *, was_aborted: bool) -> None:
        self._waited = 0
        if was_aborted and not self._commands:
            self._board.note_interruption()
        if not pi.has_ui and (jobs := self._board.live_jobs()):
            numbers = ", ".join(f"#{job.number} ({job.id})" for job in jobs)
            pi.notify(f"Ringfence: still running: {numbers}. See `ringfence jobs`.", "warning")


def _note(text: str) -> Note:
    return Note(text, [NEWS_HEADING, *map(printable, _HEADLINE.findall(text))])


def _reply(text: str) -> Message | None:
    return {"note": _note(text)._asdict()} if text else None
