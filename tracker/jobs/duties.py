"""Ends or records a job for its supervisor, which runs `python -I -m tracker.jobs.duties SESSION ID DUTY`."""

from __future__ import annotations

import sys

from tracker.base.events import Session
from tracker.jobs import store
from tracker.jobs.termination import end_processes


def main(key: str, job_id: str, duty: str) -> None:
    """Does one duty for a job of the session `key`.

    The duty "end" stops the job's processes. "record" and "record stopped" put its changes into a checkpoint.
    """
    job = store.load(key, job_id)
    if job is None:
        return
    if duty == "end":
        end_processes([job])
        return
    # Checkpoints take long to load, and a job that has to be ended must not wait for that.
    from tracker.checkpoints import finish_job

    known = {"files": [], "tracking": False} | store.read(job, "job")["session"]
    session = Session(
        known["host"], known["id"], job.root, host_files=known["files"], tracking=known["tracking"]
    )
    finish_job(session, job.id, was_stopped=job.was_killed or duty == "record stopped")


if __name__ == "__main__":
    main(*sys.argv[1:])
