"""`/tasks` shows the background jobs."""

from __future__ import annotations

from tracker.hosts.pi.commands import CommandUse
from tracker.hosts.pi.job_watcher import board_of
from tracker.jobs import display, reports
from tracker.jobs.panel import Panel

# pi's footer lies below the panel.
_OTHER_ROWS = 6
_MIN_ROWS, _MAX_ROWS = 6, 28


def run(invocation: CommandUse) -> None:
    """Runs `/tasks`: shows a live panel of the jobs until the user closes it, or with no terminal a list."""
    pi = invocation.pi
    panel = Panel(board_of(invocation.session))
    if not pi.has_editor:
        pi.notify("\n".join(reports.line(job, panel.now) for job in panel.jobs) or display.NO_JOBS)
        return
    lines: list[str] = []
    while window := pi.panel(lines):
        for key in window.keys:
            panel.press(key)
            if not panel.is_open:
                return
        panel.refresh()
        if window.hides_question:
            panel.message = "A question waits for you behind this panel."
        height = min(max(window.rows - _OTHER_ROWS, _MIN_ROWS), _MAX_ROWS)
        lines = display.panel_lines(panel, window.columns, height)
