"""Draws the task panel and the badge, as lines for a terminal."""

from __future__ import annotations

from tracker.jobs import core, reports
from tracker.jobs.cells import clipped, width_of, wrapped
from tracker.jobs.core import Job
from tracker.jobs.panel import Panel
from tracker.jobs.tails import tail_of

NO_JOBS = "This session has started no task."
_BOLD, _DIM, _RED, _GREEN, _MAGENTA, _YELLOW, _BLUE = 1, 2, 31, 32, 35, 93, 94
_COLOURS = {
    core.RUNNING: _YELLOW,
    core.OVERDUE: _MAGENTA,
    core.FAILED: _RED,
    core.COMPLETED: _GREEN,
    core.KILLED: _DIM,
}
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_ACTIONS = ("k kill", "o overdue", "t due time")
_MAX_COMMAND_ROWS = 3
_TAIL_BYTES = 16 * 1024


def badge(running: int, *, is_silent: bool, is_animated: bool) -> list[str]:
    """Returns the frames of the badge that says how many jobs are running, or none if no job is.

    A badge that is not animated has one frame of plain text.
    """
    if not running:
        return []
    text = f"{running} tasks running" if running > 1 else f"{running} task running"
    if is_silent:
        text += " · silent"
    if not is_animated:
        return [text]
    return [_styled(f"{dots} {text}", _BLUE if is_silent else _YELLOW) for dots in _SPINNER]


def panel_lines(panel: Panel, width: int, height: int) -> list[str]:
    """Returns the lines that draw the panel of jobs: no more than `height`, and none wider than `width`."""
    job = panel.selected if panel.in_details else None
    order = "status" if panel.by_status else "id"
    place = f"{panel.jobs.index(panel.selected) + 1}/{len(panel.jobs)} " if panel.selected else ""
    heading = f"Task #{job.number} ({job.id})" if job else f"Tasks {place}by {order}"
    top = [_styled("─" * width, _DIM), _styled(clipped(heading, width), _BOLD)]
    bottom = _footer_lines(panel, width)
    room = max(height - len(top) - len(bottom), 1)
    body = _detail_lines(job, panel.now, width, room) if job else _list_lines(panel, width, room)
    return [*top, *body, *bottom][:height]


def _list_lines(panel: Panel, width: int, room: int) -> list[str]:
    """Returns a coloured line for each job around the selected one, at most `room` of them."""
    selected = panel.selected
    if selected is None:
        return wrapped(NO_JOBS, width)
    start = max(min(panel.jobs.index(selected) - room // 2, len(panel.jobs) - room), 0)
    jobs, now = panel.jobs[start : start + room], panel.now
    rows = [(f"#{job.number}", job.state(now), reports.times(job, now)) for job in jobs]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for job, row in zip(jobs, rows, strict=True):
        columns = " ".join(map(str.ljust, row, widths))
        text = clipped(f"{'→' if job is selected else ' '} {columns} {_label(job)}", width)
        colour = _COLOURS[job.state(now)]
        lines.append(_styled(text, colour, _BOLD) if job is selected else _styled(text, colour))
    return lines


def _label(job: Job) -> str:
    """Returns the job's name, or else its command, on one line."""
    return " ".join((job.name or job.command)[:1000].split())


def _detail_lines(job: Job, now: float, width: int, room: int) -> list[str]:
    """Returns at most `room` lines about one job: its state, its command, its log's path and the end of its
    output.
    """
    state = f"{reports.outcome(job, now)}, {reports.times(job, now)}"
    if job.is_live and job.due > now:
        state += f", due in {reports.duration(job.due - now)}"
    if job.is_live and job.pid:
        state += f", pid {job.pid}"
    facts = [_styled(row, _COLOURS[job.state(now)]) for row in wrapped(state, width)]
    if job.name:
        facts.append(clipped(_label(job), width))
    facts += wrapped(f"$ {job.command[:1000]}", width)[:_MAX_COMMAND_ROWS]
    facts += [_styled(row, _DIM) for row in wrapped(f"Log: {job.log}", width)]
    # The output gets at least a third.
    facts = facts[: room * 2 // 3]
    left = room - len(facts)
    lines = tail_of(job, left, _TAIL_BYTES).lines or ["(no output)"]
    return facts + [row for line in lines for row in wrapped(line, width)][-left:]


def _footer_lines(panel: Panel, width: int) -> list[str]:
    """Returns the last lines of the panel: its message, a due time that is being typed, and the keys that
    work.
    """
    lines = wrapped(panel.message, width) if panel.message else []
    if panel.typed is not None:
        lines += wrapped(f"Due in seconds: {panel.typed}_", width)
        hints = ["Enter apply", "Esc cancel"]
    elif panel.in_details:
        hints = [*_ACTIONS, "Esc back"]
    else:
        hints = ["↑↓ select", "Enter details", *_ACTIONS, "s sort", "Esc close"]
    rows = [hints[0]]
    for hint in hints[1:]:
        if width_of(joined := f"{rows[-1]} · {hint}") <= width:
            rows[-1] = joined
        else:
            rows.append(hint)
    return lines + [_styled(clipped(row, width), _DIM) for row in rows]


def _styled(text: str, *codes: int) -> str:
    """Returns the text within the terminal's escape sequences for those colours and styles."""
    return f"\x1b[{';'.join(map(str, codes))}m{text}\x1b[0m"
