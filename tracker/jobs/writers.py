"""Finds the running jobs that may write where an undo or a rollback is about to."""

from __future__ import annotations

from guard.spellings import real_path
from tracker.base.paths import is_within
from tracker.checkpoints import Plan
from tracker.jobs import reports, store


def warnings_about(plan: Plan) -> list[str]:
    """Returns a warning for each running job, of any session, that may write in the project of an undo's
    plan.
    """
    root = plan.project.root
    return [
        f"The job {job.id} ({reports.title(job)}) is running, and may write here. See `ringfence jobs`."
        for key in store.session_keys()
        for job in store.open_jobs(key)
        if job.ended is None and job.may_write and _overlap(real_path(job.root), root)
    ]


def _overlap(folder: str, other: str) -> bool:
    """Tells whether one of the two folders is, or lies in, the other."""
    return is_within(folder, other) or is_within(other, folder)
