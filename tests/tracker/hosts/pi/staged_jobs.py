"""Jobs that exist only on disk, and a clock that the test moves."""

import os

import psutil

from tracker.base import processes
from tracker.base.storage import make_state_folder
from tracker.jobs import store
from tracker.jobs.core import Job


class StagedJobs:
    def __init__(self, key):
        self.key, self.now = key, 1000.0

    def clock(self):
        return self.now

    def start(self, patience=3600, name="", output=""):
        job_id = store.new_id(self.key)
        make_state_folder("jobs", self.key, job_id)
        number = store.new_number(self.key, job_id)
        job = Job(job_id, number, self.key, self.now, patience, self.now + patience, name, "make")
        # This process stands for the supervisor, so no test may have the real `kill` look for its children.
        store.add(job, {"supervisor": processes.identity_of(psutil.Process(os.getpid())), "waiter": []})
        store.mark(job, store.RETURNED)
        self.write(job, output)
        return job

    def write(self, job, output):
        with open(store.path_of(job, store.LOG), "a", encoding="utf-8") as log:
            log.write(output)

    def end(self, job, code=0):
        store.write(job, "exit", {"code": code, "ended": self.now, "timed_out": False})

    def kill(self, jobs):
        for job in jobs:
            store.mark(job, store.KILLED)
            self.end(job, 143)
