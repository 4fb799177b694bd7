"""Tells from the record of a session's calls whether one of them has started a program."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import takewhile

from tracker.base.events import REFUSED, Session
from tracker.checkpoints.capture.tasks import Task
from tracker.checkpoints.store import log
from tracker.checkpoints.store.project import Project
from tracker.checkpoints.store.results import Result

_NANOSECONDS = 10**9
# A daemon may still be forking, or a terminal reading its keys, when the call returns.
_AFTERMATH_SECONDS = 1
# The record has no end for a call that has left something running.
_BACKGROUND_SECONDS = 60
_LAUNCHERS = {"postgres": ("pg_ctl", "pg_ctlcluster"), "mysqld": ("mysqld_safe",)}


def was_started_by_call(session: Session, names: set[str], started: float) -> bool:
    """Tells whether a call of the session whose command has one of a program's `names` was running at
    `started`.

    `started` is when the program's process began, in seconds since the epoch.
    """
    words = [word for name in names if name for word in (name, *_LAUNCHERS.get(name, ()))]
    naming = re.compile(rf"(?i)(?<![\w.-])({'|'.join(map(re.escape, words))})(?![\w/-])")
    for command, first, last in _calls_of(session, started):
        began = first / _NANOSECONDS
        # A step that nobody has waited for is kept as one nanosecond long.
        ended = last / _NANOSECONDS if last > first + 1 else began + _BACKGROUND_SECONDS
        if words and began <= started <= ended + _AFTERMATH_SECONDS and naming.search(command):
            return True
    return False


def _calls_of(session: Session, since: float) -> Iterator[tuple[str, int, int]]:
    """Yields the command, start and end of each call of the session that has run. An open call's end is 0.

    Those times are in nanoseconds. Tasks that ended long before `since`, which is in seconds, are left out.
    """
    steps: list[Result] = []
    for task in Task.all_of(session):
        steps += task.results()
        for call in task.calls():
            # A call that has not been heard of may be waiting for the user's answer, or have had a no.
            if call.is_background:
                yield call.watch.command, max(call.started, call.watch.fate.began), 0
    entries = log.entries(Project.for_root(session.root))
    for entry in takewhile(lambda logged: logged.time + _BACKGROUND_SECONDS >= since, entries):
        if (entry.host, entry.session) == (session.host, session.id):
            steps += entry.steps
    yield from ((step.command, step.started, step.ended) for step in steps if step.outcome != REFUSED)
