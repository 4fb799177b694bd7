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
from tracker.hosts.pi.channel import Message, RequestCancelled
from tracker.hosts.pi.controls import Controls, FooterState, ModelNote
from tracker.jobs import display, store
from tracker.jobs.board import Board
from tracker.jobs.outbox import Outbox
from tracker.jobs.ticker import LOOK_SECONDS, Ticker

# Enough for a job that is nearly done. A server that the agent has left running must not hold a script up.
HEADLESS_WAIT_SECONDS = 20
_HEADLINE = re.compile(r"^(?:#\d+ \([0-9a-f]{6}\) |Also .*: #\d).*", re.MULTILINE)


def board_of(session: Session, clock: Callable[[], float] = time.time) -> Board:
    """Returns the board that has the session's background jobs."""
    return Board(key_of(session.host, session.id), clock)


class JobWatcher:
    """A watcher keeps pi informed of one session's background jobs.

    The extension owns the only timer, so ticks go on when this process dies, and start the next one.
    """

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
        self._shown: FooterState | None = None
        self._starting_jobs = self._quiet_commands = 0
        self._waited = 0.0
        # The lock is held until pi has answered, so that it never gets an older state after a newer one.
        self._lock = threading.RLock()

    def follow(self, method: str, fields: Message, pi: Controls) -> Message | None:
        """Reacts to one of pi's events for the jobs' sake.

        Returns a reply with a note for the model, or None.

        A prompt of the user's lets jobs wake the agent again, and an interruption or a park stops that.
        """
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
            return _reply(self._text_before_turn_ends(pi))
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
            is_needed = bool(self._starting_jobs) or board.needs_watching() or self._outbox.has_news()
            self._ticker = (self._ticker or Ticker(board.clock())) if is_needed else None
            badge = display.badge(
                len(board.live_jobs()), is_silent=board.is_silent, is_animated=pi.has_editor
            )
            watch = FooterState(badge, LOOK_SECONDS if is_needed else 0)
            if watch != self._shown:
                try:
                    pi.watch(watch)
                    self._shown = watch
                except RequestCancelled:
                    self._shown = None

    @contextmanager
    def spawning(self, pi: Controls) -> Iterator[None]:
        """Keeps the ticks going while a job is being started.

        They start before the job, since a call that has been aborted can no longer ask for them.
        """
        with self._lock:
            self._starting_jobs += 1
        try:
            self.show(pi)
            yield
        finally:
            with self._lock:
                self._starting_jobs -= 1

    @contextmanager
    def undisturbed(self) -> Iterator[None]:
        """Keeps jobs from waking the agent while a command changes the conversation.

        An abort during that time is our own, and does not count as the user's interruption.
        """
        with self._lock:
            self._quiet_commands += 1
        try:
            yield
        finally:
            with self._lock:
                self._quiet_commands -= 1

    def _tick(self, pi: Controls) -> None:
        """Wakes the idle agent with the news of its jobs, if it is time to look and there is any."""
        with self._lock:
            if not self._is_due(self._ticker) or self._quiet_commands or not pi.can_wake():
                return
            if (news := self._outbox.collect()) and pi.wake(_note(news)):
                self._outbox.clear()

    def _is_due(self, ticker: Ticker | None) -> bool:
        """Tells whether the ticker says that it is time to look for news of the open jobs."""
        return ticker is not None and ticker.is_due(store.open_jobs(self._board.key), self._board.clock())

    def _take_news(self) -> str:
        """Returns the news of the jobs as text for the model, and marks it as delivered."""
        with self._lock:
            news = self._outbox.collect()
            self._outbox.clear()
            return news

    def _text_before_turn_ends(self, pi: Controls) -> str:
        """Returns the text about its jobs with which the agent has to go on, or "" to let its turn end.

        Where pi has no interface, and would exit, it first waits a while for news.
        """
        reminder, notice = self._board.gate()
        if notice:
            pi.notify(f"Ringfence: {notice}", "warning")
        return reminder if reminder or notice or pi.has_ui else self._await_news(pi)

    def _await_news(self, pi: Controls) -> str:
        """Waits a limited time for news of the running jobs, and returns it, or "".

        Print mode exits when the run settles, so the run itself waits for what the agent was promised.
        """
        ticker = Ticker(self._board.clock())
        jobs = self._board.live_jobs()
        if jobs and not self._waited:
            pi.notify(f"Ringfence: waiting up to {HEADLESS_WAIT_SECONDS} seconds for background tasks.")
        while self._board.live_jobs() and self._waited < HEADLESS_WAIT_SECONDS and not pi.is_cancelled():
            self._sleep(LOOK_SECONDS)
            self._waited += LOOK_SECONDS
            if self._is_due(ticker) and (news := self._take_news()):
                return news
        return self._take_news()

    def _settled(self, pi: Controls, *, was_aborted: bool) -> None:
        """Notes at a run's end whether the user has cut it short. In print mode it names the running jobs."""
        self._waited = 0
        if was_aborted and not self._quiet_commands:
            self._board.note_interruption()
        if not pi.has_ui and (jobs := self._board.live_jobs()):
            numbers = ", ".join(f"#{job.number} ({job.id})" for job in jobs)
            pi.notify(f"Ringfence: still running: {numbers}. See `ringfence jobs`.", "warning")


def _note(text: str) -> ModelNote:
    """Returns the news of jobs as a note for the model, with its headlines as the user's summary."""
    return ModelNote(text, [NEWS_HEADING, *map(printable, _HEADLINE.findall(text))])


def _reply(text: str) -> Message | None:
    """Returns the reply that gives pi the news of jobs as a note, or None if there is no text."""
    return {"note": _note(text)._asdict()} if text else None
