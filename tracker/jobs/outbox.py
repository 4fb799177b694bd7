"""Keeps the news that has been taken from the board, and that the host has yet to accept."""

from __future__ import annotations

from contextlib import suppress

from tracker.base.removals import remove_file
from tracker.base.storage import read_record, write_record
from tracker.jobs.board import Board
from tracker.jobs.folders import session_folder


class Outbox:
    """An outbox holds news of jobs until the host has accepted it.

    It is on disk, since the host may turn busy or end at any moment. One thread uses it at a time.
    """

    def __init__(self, board: Board) -> None:
        self._board = board
        self._path = session_folder(board.key, "outbox.json")

    def has_news(self) -> bool:
        """Tells whether undelivered news is waiting, and is not being held back."""
        return bool(self._kept()) and not self._board.is_silent

    def collect(self) -> str:
        """Returns all news of jobs that the agent should hear now. It comes again until `clear` is called."""
        if self._board.is_silent:
            return ""
        kept, fresh = self._kept(), self._board.take_news()
        text = "\n\n".join(filter(None, [kept, fresh]))
        if fresh:
            # With a full disk it can still go out now.
            with suppress(OSError):
                write_record(self._path, {"text": text}, durable=False)
        return text

    def clear(self) -> None:
        """Forgets the stored news, once the host has accepted it."""
        with suppress(FileNotFoundError):
            remove_file(self._path)

    def _kept(self) -> str:
        """Returns the stored news that the host has yet to accept, or ""."""
        record = read_record(self._path, text=str)
        return record["text"] if record else ""
