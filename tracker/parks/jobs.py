"""Finds the jobs that a park leaves running, and tells what became of them."""

from __future__ import annotations

import os
import time

from tracker.base.paths import is_within
from tracker.jobs import reports, store
from tracker.jobs.core import Job


def running_in(project: str) -> dict[str, str]:
    """Returns the title of each job that may still be running in the project, by its durable id."""
    return {
        job.id: reports.title(job)
        for key in store.session_keys()
        for job in store.open_jobs(key)
        if _is_in(job, project) and (job.is_live or _is_unseen(job))
    }


def result_of(job_id: str, project: str) -> str:
    """Returns words for what has become of a job that was running when a park was saved, with its
    log's path.
    """
    found = filter(None, (store.load(key, job_id) for key in store.session_keys()))
    job = next((job for job in found if _is_in(job, project)), None)
    if job is None:
        return "no record of it is left, so its result is unknown"
    if _is_unseen(job):
        return f"no result yet; it has died, or a sandbox hides its process. Log: {job.log}"
    if job.is_live:
        return f"still running. To stop it: ringfence jobs kill {job.id}. Log: {job.log}"
    return f"{reports.outcome(job, time.time())}. Log: {job.log}"


def _is_in(job: Job, project: str) -> bool:
    return is_within(os.path.realpath(job.root), project)


def _is_unseen(job: Job) -> bool:
    """Tells whether a job has no result and no supervisor that can be seen, so that it may still be running.

    From inside a sandbox, a supervisor that lives looks the same as one that has died.
    """
    return job.ended is not None and job.exit_code is None and not job.was_killed
