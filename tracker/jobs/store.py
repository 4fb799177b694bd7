"""Keeps jobs on disk, in a folder for each, in which every file has one writer.

A job is open while it runs, and until the agent has heard of its end.
"""

from __future__ import annotations

import math
import os
import re
import time
from types import UnionType
from typing import Any

from tracker.base import processes
from tracker.base.removals import remove_file, remove_tree
from tracker.base.storage import make_state_folder, read_record, state_folder, write_record
from tracker.jobs.core import Job
from tracker.jobs.family import family_of
from tracker.jobs.folders import open_ids, session_folder

KEPT_DAYS = 7
LOG = "output.log"
# These two are marks: empty files in a job's folder, which even a full disk has room for.
KILLED = "killed"
RETURNED = "returned"
_ID = re.compile(r"[0-9a-f]{6}")
_NUMBER = int | float
_FIELDS: dict[str, type | UnionType] = {
    **dict.fromkeys(("started", "patience", "due"), _NUMBER),
    **dict.fromkeys(("name", "command", "shell", "root"), str),
    "number": int,
    "timeout": _NUMBER | None,
    "may_write": bool,
}
# These are the keys that each record may lack.
_DEFAULTS: dict[str, dict[str, Any]] = {
    "job.json": {"name": "", "shell": "bash", "timeout": None, "may_write": True, "waiter": []},
    "exit.json": {"timed_out": False},
}


def new_id(key: str) -> str:
    """Returns a random id that no job of the session has. It is never all digits, like a short id."""
    while True:
        job_id = os.urandom(3).hex()
        if not job_id.isdecimal() and not os.path.exists(session_folder(key, job_id)):
            return job_id


def new_number(key: str, job_id: str) -> int:
    """Claims the session's next short id for a job, by creating a file of that name, and returns it."""
    folder = make_state_folder("jobs", key, "numbers")
    number = len(os.listdir(folder)) + 1
    while True:
        try:
            with open(os.path.join(folder, str(number)), "x", encoding="ascii") as file:
                file.write(job_id)
            return number
        except FileExistsError:
            number += 1


def id_of(key: str, number: int) -> str:
    """Returns the durable id of the session's job with that short id, or "" if there is none."""
    try:
        with open(session_folder(key, "numbers", str(number)), encoding="ascii") as file:
            return file.read()
    except (OSError, ValueError):
        return ""


def path_of(job: Job, name: str = "") -> str:
    """Returns the path of the file `name` in a job's folder, or with no name, of that folder."""
    return session_folder(job.session, job.id, name)


def read(job: Job, name: str, /, **kinds: type | UnionType) -> dict[str, Any]:
    """Returns the job's record `name`, or {} if it is missing or damaged.

    `kinds` has the type of each key.
    """
    return _read_finite_record(path_of(job, f"{name}.json"), kinds)


def window_of(job: Job) -> Job:
    """Returns the job with the patience and the due time that were last stored for it."""
    window = read(job, "patience", patience=_NUMBER, due=_NUMBER)
    return job._replace(patience=window["patience"], due=window["due"]) if window else job


def mark(job: Job, name: str) -> None:
    """Sets a mark such as KILLED on a job, by creating an empty file in its folder.

    A fault is ignored, so that a kill or a result is never held up by the disk.
    """
    try:
        os.close(os.open(path_of(job, name), os.O_CREAT | os.O_WRONLY, 0o600))
    except OSError:
        pass


def unmark(job: Job, name: str) -> None:
    """Removes a mark such as KILLED from a job, if it has that."""
    try:
        remove_file(path_of(job, name))
    except FileNotFoundError:
        pass


def write(job: Job, name: str, record: dict[str, Any]) -> None:
    """Writes the record `name` in the job's folder."""
    write_record(path_of(job, f"{name}.json"), record, durable=False)


def add(job: Job, more: dict[str, Any]) -> None:
    """Stores a new job, and lists it as open. `more` has its session, its `supervisor` and its `waiter`."""
    write(job, "job", {name: getattr(job, name) for name in _FIELDS} | more)
    with open(os.path.join(make_state_folder("jobs", job.session, "open"), job.id), "xb"):
        pass


def close(job: Job) -> None:
    """Takes a job off the list of open jobs, of which the agent still has to hear. Its folder stays."""
    try:
        remove_file(session_folder(job.session, "open", job.id))
    except FileNotFoundError:
        pass


def discard(key: str, job_id: str) -> None:
    """Removes all that is stored of a job."""
    close(Job(job_id, 0, key, 0, 0, 0))
    remove_tree(session_folder(key, job_id), ignore_errors=True)


def load(key: str, job_id: str) -> Job | None:
    """Reads a job of the session `key` from disk with its present state, or returns None if it is missing or
    damaged.
    """
    record = _record_of(key, job_id)
    if not record:
        return None
    job = Job(job_id, session=key, **{name: record[name] for name in _FIELDS})
    is_awaited = not os.path.exists(path_of(job, RETURNED)) and bool(processes.living(record["waiter"]))
    ending = _ending_of(job)
    if not ending and not processes.living(record["supervisor"]):
        # It may have written the file between the two looks.
        ending = _ending_of(job) or _unsupervised_ending_of(job)
    return window_of(job)._replace(
        log=path_of(job, LOG),
        pid=read(job, "process", pid=int).get("pid"),
        ended=ending.get("ended"),
        exit_code=ending.get("code"),
        timed_out=ending.get("timed_out", False),
        lost_output=ending.get("lost") is True,
        was_killed=os.path.exists(path_of(job, KILLED)),
        is_awaited=is_awaited,
    )


def open_jobs(key: str) -> list[Job]:
    """Returns the session's jobs that are running, or of whose end the agent has yet to hear,
    oldest first.
    """
    jobs = _loaded(key, open_ids(key))
    # A call that returned meanwhile has closed its job, and is no longer seen to await it.
    still_open = set(open_ids(key)) if jobs else ()
    return [job for job in jobs if job.id in still_open]


def jobs_of(key: str) -> list[Job]:
    """Returns all stored jobs of the session `key`, oldest first."""
    return _loaded(key, _names(session_folder(key)))


def session_keys() -> list[str]:
    """Returns the keys of the sessions that have stored jobs."""
    return _names(state_folder("jobs"))


def damaged_folders(key: str) -> list[str]:
    """Returns the folders of the session's open jobs whose records cannot be read."""
    return [session_folder(key, job_id) for job_id in open_ids(key) if not _record_of(key, job_id)]


def prune() -> None:
    """Removes the jobs that have ended and been quiet for KEPT_DAYS, and then their sessions."""
    oldest = time.time() - KEPT_DAYS * 24 * 3600
    for key in session_keys():
        is_quiet = _is_older(session_folder(key), oldest)
        try:
            for job_id in filter(_ID.fullmatch, _names(session_folder(key))):
                if _has_expired(key, job_id, oldest):
                    discard(key, job_id)
        except OSError:
            continue
        if is_quiet and not any(map(_ID.fullmatch, _names(session_folder(key)))):
            remove_tree(session_folder(key), ignore_errors=True)


def _has_expired(key: str, job_id: str, oldest: float) -> bool:
    """Tells whether a job is over, and neither its folder nor its log has changed since the time `oldest`."""
    if not all(_is_older(session_folder(key, job_id, name), oldest) for name in ("", LOG)):
        return False
    job = load(key, job_id)
    # A supervisor stays for as long as something that the job left behind may print.
    return job is None or not (job.ended is None or processes.living(read(job, "job").get("supervisor", [])))


def _read_finite_record(path: str, kinds: dict[str, type | UnionType]) -> dict[str, Any]:
    """Returns one of a job's records, or {} if it is missing, damaged, or has a number that is not finite."""
    record = read_record(path, _DEFAULTS.get(os.path.basename(path)), **kinds) or {}
    return (
        record if all(math.isfinite(value) for value in record.values() if isinstance(value, float)) else {}
    )


def _record_of(key: str, job_id: str) -> dict[str, Any]:
    """Returns the main record of a job, or {} if the id is not valid or the record cannot be read."""
    kinds = _FIELDS | {"supervisor": list, "waiter": list}
    return (
        _read_finite_record(session_folder(key, job_id, "job.json"), kinds) if _ID.fullmatch(job_id) else {}
    )


def _ending_of(job: Job) -> dict[str, Any]:
    """Returns the supervisor's record of when and how a job ended, or {} if there is none."""
    return read(job, "exit", ended=_NUMBER, code=int, timed_out=bool)


def _unsupervised_ending_of(job: Job) -> dict[str, Any]:
    """Returns a stand-in for the record of a job's end when its supervisor has died, or {} while it still
    runs.

    It counts as running, and so can be seen and killed, until its last process has gone.
    """
    is_open = os.path.exists(session_folder(job.session, "open", job.id))
    return {} if is_open and family_of([job]).members else {"ended": _last_sign_of(job)}


def _loaded(key: str, ids: list[str]) -> list[Job]:
    """Returns those of the session's jobs with these ids that can be read, oldest first."""
    return sorted(filter(None, (load(key, job_id) for job_id in ids)), key=lambda job: job.number)


def _names(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def _is_older(path: str, moment: float) -> bool:
    """Tells whether a path was last modified before `moment`. One that is missing counts as older."""
    try:
        return os.stat(path).st_mtime < moment
    except OSError:
        return True


def _last_sign_of(job: Job) -> float:
    """Returns when a job last printed anything, or when it started if it has no log."""
    try:
        return os.stat(path_of(job, LOG)).st_mtime
    except OSError:
        return job.started
