"""`python -I -m tracker.jobs.duties SESSION ID DUTY`: ends or records a job, for its supervisor."""

from __future__ import annotations

import sys

from tracker.base.events import Session
from tracker.jobs import store


def main(key: str, job_id: str, duty: str) -> None:
    job = store.load(key, job_id)
    if job is None:
        return
    if duty == "end":
        from tracker.jobs.termination import end_processes

        end_processes([job])
        return
    from tracker.checkpoints import finish_job

    known = {"files": [], "tracking": False} | store.read(job, "job")["session"]
    session = Session(
        known["host"], known["id"], job.root, host_files=known["files"], tracking=known["tracking"]
    )
    finish_job(session, job.id, was_stopped=job.was_killed or duty == "record stopped")


if __name__ == "__main__":
    main(*sys.argv[1:])
