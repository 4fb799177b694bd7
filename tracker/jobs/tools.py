"""Provides the model's tools for jobs: `it_spawn`, `it_status`, `it_set_patience` and `it_kill`."""

from __future__ import annotations

import threading
import time
from contextlib import suppress

from grammar.errors import RingfenceError
from tracker.base.storage import key_of
from tracker.base.tools import Tool, Use, schema_of
from tracker.jobs import core, reports, store
from tracker.jobs.arguments import order_in, patience_in
from tracker.jobs.board import Board
from tracker.jobs.core import Job
from tracker.jobs.launch import spawn

SPAWN = "it_spawn"
_LOOK_SECONDS = 0.2
_MAX_LISTED = 30
_STILL_RUNNING = "It is still running. You will be told when it ends or is overdue."


def _spawn(use: Use) -> str:
    """Runs the tool `it_spawn`: starts a job, waits until it ends or is overdue, and returns a report on it.

    The report on a job that has failed is raised as an error.
    """
    limit = time.monotonic() + use.seconds
    order, board = order_in(use.arguments), _board(use)
    with suppress(OSError):
        board.note_start()
    job, has_ended = spawn(use, order)
    try:
        job = _wait(use, job, has_ended, limit)
        now = time.time()
        if not use.is_cancelled():
            # At worst, the agent hears once more that it is overdue.
            with suppress(OSError):
                board.note_told([job], now)
    finally:
        store.mark(job, store.RETURNED)
    text = reports.details(job, now) + reports.advice([job], now)
    if job.state(now) == core.FAILED:
        raise RingfenceError(text)
    return f"{text}\n\n{_STILL_RUNNING}" if job.state(now) == core.RUNNING else text


def _wait(use: Use, job: Job, has_ended: threading.Event, limit: float) -> Job:
    """Waits until the job ends or is overdue, the call is cancelled, or the host's `limit` comes.

    Returns the job then.

    It looks at the disk meanwhile, since the user may change the patience.
    """
    while True:
        left = min(_LOOK_SECONDS, job.due - time.time(), limit - time.monotonic())
        is_over = has_ended.wait(max(left, 0.001))
        job = store.window_of(job)
        if is_over or time.time() >= job.due or time.monotonic() >= limit or use.is_cancelled():
            return store.load(job.session, job.id) or job


def _status(use: Use) -> str:
    """Runs the tool `it_status`: returns a report on the job with the given id, or else a list of the
    session's jobs.
    """
    board = _board(use)
    if use.arguments.get("id") not in (None, ""):
        job, now = board.find(use.arguments["id"]), time.time()
        with suppress(OSError):
            board.note_told([job], now)
        return reports.details(job, now) + reports.advice([job], now)
    jobs, now = board.jobs(), time.time()
    listed = [job for job in jobs if job.is_live or job in jobs[-_MAX_LISTED:]]
    lines = [f"{reports.line(job, now)}\n  Log: {job.log}" for job in listed]
    older = f"\n{len(jobs) - len(listed)} older ones have ended." if len(jobs) > len(listed) else ""
    return ("\n".join(lines) or "This session has started no task.") + older + reports.advice(listed, now)


def _set_patience(use: Use) -> str:
    """Runs the tool `it_set_patience`: makes a job due in the given seconds, and returns a confirmation."""
    board, seconds = _board(use), patience_in(use.arguments.get("patience"))
    try:
        job = board.set_patience(board.find(use.arguments.get("id", "")), seconds)
    except OSError as error:
        raise RingfenceError(f"The patience could not be stored: {error}") from error
    return (
        f"{reports.line(job, time.time())}\nYou will be told when it ends, or in {reports.duration(seconds)}."
    )


def _kill(use: Use) -> str:
    """Runs the tool `it_kill`: stops a job with all its processes, and returns a report on it."""
    board = _board(use)
    job = board.find(use.arguments.get("id", ""))
    # Even one that has ended may have left processes behind.
    board.kill([job])
    ended, now = board.find(job.id), time.time()
    board.note_told([ended], now)
    if ended.was_killed:
        return f"{reports.line(ended, now)}\nLog: {job.log}"
    return f"It had ended.\n{reports.details(ended, now)}"


def _board(use: Use) -> Board:
    return Board(key_of(use.session.host, use.session.id))


_ID = {"type": "string", "description": "A short id (#3 or 3), or the durable hex id."}
_PATIENCE = {"type": "number", "description": f"Seconds to wait, from 1 to {core.MAX_PATIENCE}."}

TOOLS = [
    Tool(
        SPAWN,
        "Run a shell command in the project's root, with no input. If it ends within `patience`, returns its"
        " exit code and the last 2000 lines or 50 KB of its output. Otherwise it goes on in the background as"
        " overdue, and you must call it_set_patience or it_kill. You are told when it ends, so do not poll or"
        " sleep.",
        schema_of(
            {"command": {"type": "string"}, "patience": _PATIENCE},
            {
                "name": {"type": "string", "description": "A short label."},
                "shell": {"type": "string", "description": "auto (the default), bash or powershell."},
                "timeoutSecs": {"type": "number", "description": "Kill it after this many seconds."},
            },
        ),
        _spawn,
    ),
    Tool(
        "it_status",
        "List this session's background tasks, or with `id` show one with its log's path and tail.",
        schema_of({}, {"id": _ID}),
        _status,
        read_only=True,
    ),
    Tool(
        "it_set_patience",
        "Keep waiting for a running or overdue task, for `patience` seconds from now. Returns at once.",
        schema_of({"id": _ID, "patience": _PATIENCE}, {}),
        _set_patience,
    ),
    Tool(
        "it_kill",
        "Stop a running or overdue task, with all its processes.",
        schema_of({"id": _ID}, {}),
        _kill,
    ),
]
