"""The key alt+s holds or releases the news of background jobs."""

from __future__ import annotations

from tracker.hosts.pi.commands import CommandUse
from tracker.hosts.pi.job_watcher import board_of


def run(invocation: CommandUse) -> None:
    """Switches the session's silence on or off. While it is on, news of jobs waits for the next prompt."""
    board = board_of(invocation.session)
    is_silent = not board.is_silent
    board.set_silent(is_silent)
    invocation.pi.notify(
        "Silence is on: news of tasks waits for your next prompt." if is_silent else "Silence is off."
    )
