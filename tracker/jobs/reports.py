"""Writes the messages about jobs that the model and the user get."""

from __future__ import annotations

from collections.abc import Sequence

from guard.display import printable, shortened
from tracker.base.events import NEWS_HEADING
from tracker.jobs import core
from tracker.jobs.core import Job
from tracker.jobs.tails import MAX_BYTES, output_of

_CHOICE = "For each overdue task, call it_set_patience to keep waiting, or it_kill to stop it."
_MIN_SHARE_BYTES = 200
# This is about what `details` adds to the end of a job's output, apart from the log's path.
_FRAME_BYTES = 200
_MAX_NAMED = 20


def duration(seconds: float) -> str:
    """Returns a length of time in a short form, such as `90s`, `2m5s` or `1h`."""
    all_minutes, rest = divmod(int(seconds), 60)
    hours, minutes = divmod(all_minutes, 60)
    if all_minutes < 2:
        return f"{int(seconds)}s"
    if not hours:
        return f"{minutes}m{rest}s" if rest else f"{minutes}m"
    return f"{hours}h{minutes}m" if minutes else f"{hours}h"


def times(job: Job, now: float) -> str:
    """Returns how long a job has run and how long the agent agreed to wait for it, as `5s / 60s`."""
    return f"{duration(job.elapsed(now))} / {duration(job.patience)}"


def title(job: Job, width: int = 60) -> str:
    """Returns the job's name, or else its command, as one short and printable line."""
    text = " ".join((job.name or job.command)[:1000].split())
    return printable(shortened(text, width))


def outcome(job: Job, now: float) -> str:
    """Returns the job's state in words, with its exit code or its timeout if it has ended by itself."""
    state = job.state(now)
    if state not in (core.COMPLETED, core.FAILED):
        return state
    if job.timed_out:
        return f"{state} (timed out after {duration(job.timeout or 0)})"
    code = "unknown: its supervisor died" if job.exit_code is None else job.exit_code
    return f"{state} (exit code {code})"


def line(job: Job, now: float) -> str:
    """Returns one line about a job, with its ids, its state, its times and its title."""
    return f"#{job.number} ({job.id}) {outcome(job, now)}, {times(job, now)}: {title(job)}"


def ids(jobs: Sequence[Job]) -> str:
    """Returns a list, as text, of both ids of the jobs that run and of the latest others."""
    return ", ".join(f"#{job.number} ({job.id})" for job in jobs if job.is_live or job in jobs[-_MAX_NAMED:])


def details(job: Job, now: float, max_bytes: int = MAX_BYTES, *, is_for_model: bool = True) -> str:
    """Returns a report on one job: its state, its log's path, and up to `max_bytes` from the end of its
    output.

    If it `is_for_model`, secrets in the output are masked.
    """
    running = f"pid {job.pid}, due in {duration(max(job.due - now, 0))}. " if job.is_live and job.pid else ""
    lost = " (incomplete: the disk refused some output)" if job.lost_output else ""
    output = output_of(job, max_bytes, is_for_model=is_for_model) or "(no output)"
    return f"{line(job, now)}\n{running}Log: {job.log}{lost}\n{output}"


def advice(jobs: Sequence[Job], now: float) -> str:
    """Returns a paragraph on what the model can do about an overdue job, or "" if none is overdue."""
    is_any_overdue = any(job.state(now) == core.OVERDUE for job in jobs)
    return f"\n\n{_CHOICE}" if is_any_overdue else ""


def news(jobs: Sequence[Job], now: float, max_bytes: int = MAX_BYTES) -> str:
    """Returns one message for the model with the details of all these jobs.

    They share `max_bytes`, and the least urgent are only named if they find no room. A host would cut a
    longer message short, and its last jobs would never be heard of.
    """
    # The text around each job's output has the log's path twice.
    frame = _FRAME_BYTES + 2 * len(jobs[0].log) if len(jobs) > 1 else 0
    by_urgency = sorted(jobs, key=lambda job: core.STATES.index(job.state(now)))
    shown = set(by_urgency[: max(max_bytes // (frame + _MIN_SHARE_BYTES), 1)])
    share = max(max_bytes // len(shown) - frame, _MIN_SHARE_BYTES)
    parts = [details(job, now, share) for job in jobs if job in shown]
    named: dict[str, list[str]] = {}
    for job in by_urgency[len(shown) :]:
        named.setdefault(outcome(job, now), []).append(f"#{job.number}")
    if named:
        lines = [f"Also {what}: {', '.join(numbers)}" for what, numbers in named.items()]
        parts.append("\n".join([*lines, "it_status shows the log of each."]))
    return f"{NEWS_HEADING}\n" + "\n\n".join(parts) + advice(jobs, now)


def reminder(jobs: Sequence[Job], now: float, number: int, max_bytes: int = MAX_BYTES) -> str:
    """Returns the news of the jobs, with the `number`th reminder that the turn cannot end while one is
    overdue.
    """
    count = f"reminder {number} of {core.MAX_REMINDERS}"
    return f"{news(jobs, now, max_bytes)} You cannot end your turn while one is overdue ({count})."


def extension(jobs: Sequence[Job]) -> str:
    """Returns the notice for the user that the jobs which the agent left overdue have been given
    more time.
    """
    numbers = ", ".join(f"#{job.number}" for job in jobs)
    return f"The agent left {numbers} overdue, so the patience is now {core.EXTENSION_SECONDS // 60} minutes."
