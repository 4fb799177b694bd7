"""This module has the stretches of time that the screen can show, and knows which of their tasks the user has
seen.
"""

from __future__ import annotations

import time
from collections.abc import Callable

from guard.display import counted
from tracker.review.overview import Overview
from tracker.review.screen.contents import TaskKey, key_of
from tracker.review.summary import period_of
from tracker.review.views import TaskView

# Which tasks count as reviewed when the screen closes.
NONE, SEEN, ALL = "none", "seen", "all"

_DAY_SECONDS = 86_400


class Period:
    """A period is one stretch of time on the screen, with its overview and the tasks that have been drawn."""

    def __init__(self, overview: Overview, name: str) -> None:
        self.overview = overview
        self.name = name
        # Each task that has been on the screen, as it stood then.
        self.seen: dict[TaskKey, TaskView] = {}

    def see(self, task: TaskView) -> None:
        """Notes that the task has been on the screen."""
        self.seen[key_of(task)] = task

    def mark_seen_as_reviewed(self) -> None:
        """Records each task that has been on the screen as reviewed, as it stood when it was drawn."""
        shown = []
        for view in self.overview.projects:
            tasks = [self.seen[key_of(task)] for task in view.tasks if key_of(task) in self.seen]
            shown.append(view._replace(tasks=tuple(tasks)))
        self.overview.mark_reviewed(shown)


def periods_from(overview_since: Callable[[float | None], Overview], since: float | None) -> list[Period]:
    """Returns the period that was asked for, and those that reach further back. None has read anything."""
    first, now = overview_since(since), time.time()
    starts = {"in the last day": now - _DAY_SECONDS, "in the last week": now - 7 * _DAY_SECONDS, "in all": 0}
    periods = [Period(first, period_of(first))]
    for name, start in starts.items():
        if since is None or start < since:
            periods.append(Period(overview_since(start), name))
    return periods


def close_review(periods: list[Period], last: Period, reviewed: str | None) -> str:
    """Records what counts as reviewed, and returns a line that says so. It may be empty."""
    if reviewed not in (SEEN, ALL):
        return ""
    if reviewed == ALL:
        if not last.overview.is_loaded:
            last.overview.load()
        for view in last.overview.projects:
            last.seen |= {key_of(task): task for task in view.tasks}
    seen: set[TaskKey] = set()
    for period in periods:
        period.mark_seen_as_reviewed()
        seen.update(key for key, task in period.seen.items() if not task.is_open)
    news = {key_of(task) for view in periods[0].overview.projects for task in view.tasks}
    if not news & seen:
        return ""
    left = f", and left {len(news - seen):,} for next time" if news - seen else ""
    return f"Reviewed {counted(len(news & seen), 'task')}{left}. In `ringfence review`, e shows earlier work."
