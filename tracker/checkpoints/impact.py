"""A plan, in words. Every line is printable."""

from __future__ import annotations

import os
from collections import Counter

from grammar.errors import RingfenceError
from guard.display import printable
from tracker.base.files import FOLDER, FileState
from tracker.base.paths import is_within, shown
from tracker.checkpoints.copies import path_of
from tracker.checkpoints.log import LogEntry
from tracker.checkpoints.plans import Plan
from tracker.jobs import reports, store
from tracker.roadmap.checkpoints import taken_back_lines


def describe(plan: Plan, limit: int | None = 20) -> list[str]:
    root = plan.project.root
    lines = [plan.title, f"In {root}:"]
    steps = plan.steps
    for step in steps[:limit]:
        is_folder = FOLDER in (step.now.kind, step.wanted.kind)
        lines.append(f"  {step.verb:<9}{shown(step.path, root)}{'/' * is_folder}")
    if limit is not None and len(steps) > limit:
        counts = Counter(step.verb for step in steps[limit:])
        lines.append("  and " + ", ".join(f"{count} more to {verb}" for verb, count in counts.items()))
    if not steps:
        lines.append("  no file to change")
    lines += [f"Cannot restore {obstacle}." for obstacle in plan.obstacles[:limit]]
    if limit is not None and len(plan.obstacles) > limit:
        lines.append(f"Cannot restore {len(plan.obstacles) - limit} more.")
    lines += [f"Warning: {warning}" for warning in (*plan.warnings, *_running_jobs(root), *_done_tasks(plan))]
    if steps:
        lines.append("What this overwrites or removes is saved first, so it can be undone.")
    return [printable(line) for line in lines]


def _done_tasks(plan: Plan) -> list[str]:
    """Even while the feature is off, since the command line finishes tasks then too."""
    try:
        return taken_back_lines(plan.project, plan.taken_back) if plan.taken_back and plan.steps else []
    except RingfenceError as error:
        return [str(error)]


def _running_jobs(root: str) -> list[str]:
    return [
        f"The job {job.id} ({reports.title(job)}) is running, and may write here. See `ringfence jobs`."
        for key in store.session_keys()
        for job in store.open_jobs(key)
        if job.ended is None and job.may_write
        if is_within(own := os.path.realpath(job.root), root) or is_within(root, own)
    ]


def overwritten_lines(entry: LogEntry, root: str) -> list[str]:
    """Where the versions are that neither the start of the task nor its end has."""
    return [
        printable(f"{shown(path, root)} was edited during the task. That version is {whereabouts(state)}")
        for path, state in entry.overwritten
    ]


def whereabouts(state: FileState) -> str:
    if state.copy:
        return path_of(state.copy)
    return f"git's blob {state.blob}" if state.blob else f"a link to {state.target}"
