"""Handles the keys of the task panel. `display` draws it."""

from __future__ import annotations

from grammar.errors import RingfenceError
from tracker.jobs import core
from tracker.jobs.arguments import patience_in
from tracker.jobs.board import Board
from tracker.jobs.core import Job

_STEPS = {"up": -1, "down": 1, "pageUp": -10, "pageDown": 10}
_LEAVING = ("escape", "ctrl+c", "q")
_MAX_DIGITS = 6


class Panel:
    """A panel is the state of the screen on which the user sees and controls a session's jobs.

    `typed` is None unless a due time is being typed. `message` is about the last key.
    """

    def __init__(self, board: Board) -> None:
        self.is_open = True
        self.by_status = True
        self.in_details = False
        self.typed: str | None = None
        self.message = ""
        self.jobs: list[Job] = []
        self.now = 0.0
        self._board = board
        self._selected_id = ""
        self.refresh()

    @property
    def selected(self) -> Job | None:
        return next((job for job in self.jobs if job.id == self._selected_id), None)

    def refresh(self) -> None:
        """Reads the jobs again, and sorts them.

        The selection stays with its job when the order changes, so a key never hits another.
        """
        self.jobs, self.now = self._board.jobs(), self._board.clock()
        if self.by_status:
            self.jobs.sort(key=lambda job: (core.STATES.index(job.state(self.now)), -job.number))
        if self.selected is None:
            self._selected_id = self.jobs[0].id if self.jobs else ""
            self.in_details, self.typed = False, None

    def press(self, key: str) -> None:
        """Acts on one key: it types a due time, goes back, changes the order, or acts on the selected job."""
        self.message = ""
        try:
            if self.typed is not None:
                self._edit_due_time(self.typed, key)
            elif key in _LEAVING:
                # From the details it goes back to the list, and from the list it closes the panel.
                self.is_open = self.in_details
                self.in_details = False
            elif key == "s" and not self.in_details:
                self.by_status = not self.by_status
                self.refresh()
            elif job := self.selected:
                self._act_on(job, key)
        except RingfenceError as error:
            self.message = str(error)

    def _act_on(self, job: Job, key: str) -> None:
        """Acts on a key for the selected job: moves the selection, shows details, kills it, or changes its
        due time.
        """
        if key in _STEPS and not self.in_details:
            index = min(max(self.jobs.index(job) + _STEPS[key], 0), len(self.jobs) - 1)
            self._selected_id = self.jobs[index].id
        elif key == "enter":
            self.in_details = not self.in_details
        elif key == "k":
            self._board.kill([self._selected_live_job()])
            self.message = f"Killed #{job.number}."
        elif key == "o":
            self._board.mark_overdue(self._selected_live_job())
            self.message = f"#{job.number} is overdue."
        elif key == "t":
            self._selected_live_job()
            self.typed = ""

    def _edit_due_time(self, typed: str, key: str) -> None:
        """Acts on a key while the user types the seconds in which a job is due. Enter applies them."""
        if key in _LEAVING:
            self.typed = None
        elif key == "backspace":
            self.typed = typed[:-1]
        elif key == "enter":
            seconds = patience_in(typed or None)
            self.typed = None
            job = self._board.set_patience(self._selected_live_job(), seconds)
            self.message = f"#{job.number} is due in {seconds:.0f}s."
        elif key.isascii() and key.isdecimal():
            self.typed = (typed + key)[:_MAX_DIGITS]

    def _selected_live_job(self) -> Job:
        """Returns the selected job as it is now, which may be later than it was drawn.

        It raises an error if it has ended.
        """
        job = self._board.find(self._selected_id)
        if not job.is_live:
            raise RingfenceError(f"#{job.number} has ended.")
        return job
