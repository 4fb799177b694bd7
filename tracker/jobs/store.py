"""Jobs on disk: a folder for each, in which every file has one writer."""

from __future__ import annotations

import os
import re
import shutil
import time
from typing import Any

from tracker import owners
from tracker.jobs.core import Job
from tracker.jobs.folders import open_ids, session_folder
from tracker.storage import make_state_folder, read_record, state_folder, write_record

KEPT_DAYS = 7
LOG = "output.log"
_ID = re.compile(r"[0-9a-f]{6}")
_FIELDS = ("number", "started", "name", "command", "shell", "root", "timeout", "may_write")


def new_id(key: str) -> str:
    """Never all digits, which would be a short id."""
    while (job_id := os.urandom(3).hex()).isdecimal() or os.path.exists(session_folder(key, job_id)):
        pass
    return job_id


def new_number(key: str, job_id: str) -> int:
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
    try:
        with open(session_folder(key, "numbers", str(number)), encoding="ascii") as file:
            return file.read()
    except (OSError, ValueError):
        return ""


def path_of(job: Job, name: str = "") -> str:
    return session_folder(job.session, job.id, name)


def read(job: Job, name: str) -> dict[str, Any]:
    return read_record(path_of(job, f"{name}.json")) or {}


def write(job: Job, name: str, record: dict[str, Any]) -> None:
    write_record(path_of(job, f"{name}.json"), record, durable=False)


def add(job: Job, more: dict[str, Any]) -> None:
    """`more` has the identities of its `supervisor` and its `waiter`."""
    window = {"patience": job.patience, "due": job.due}
    write(job, "job", {name: getattr(job, name) for name in _FIELDS} | window | more)
    with open(os.path.join(make_state_folder("jobs", job.session, "open"), job.id), "xb"):
        pass


def close(job: Job) -> None:
    try:
        os.unlink(session_folder(job.session, "open", job.id))
    except FileNotFoundError:
        pass


def load(key: str, job_id: str) -> Job | None:
    path = session_folder(key, job_id, "job.json")
    kinds = {
        "number": int,
        "started": float,
        "due": float,
        "command": str,
        "supervisor": list,
        "waiter": list,
    }
    record = read_record(path, **kinds) if _ID.fullmatch(job_id) else None
    if record is None or not record.keys() >= {*_FIELDS, "patience"}:
        return None
    job = Job(
        job_id,
        session=key,
        patience=record["patience"],
        due=record["due"],
        **{name: record[name] for name in _FIELDS},
    )
    ending = read(job, "exit")
    if not ending and not owners.living(record["supervisor"]):
        # It may have written the file between the two looks.
        ending = read(job, "exit") or {"ended": _last_sign_of(job)}
    window = read(job, "patience")
    return job._replace(
        patience=window.get("patience", job.patience),
        due=window.get("due", job.due),
        log=path_of(job, LOG),
        pid=read(job, "process").get("pid"),
        ended=ending.get("ended"),
        exit_code=ending.get("code"),
        timed_out=ending.get("timed_out", False),
        was_killed=os.path.exists(path_of(job, "killed.json")),
        is_awaited=not os.path.exists(path_of(job, "returned.json"))
        and bool(owners.living(record["waiter"])),
    )


def open_jobs(key: str) -> list[Job]:
    return _loaded(key, open_ids(key))


def jobs_of(key: str) -> list[Job]:
    return _loaded(key, _names(session_folder(key)))


def session_keys() -> list[str]:
    return _names(state_folder("jobs"))


def prune() -> None:
    oldest = time.time() - KEPT_DAYS * 24 * 3600
    for key in session_keys():
        for job_id in filter(_ID.fullmatch, _names(session_folder(key))):
            if _is_older(session_folder(key, job_id), oldest) and _is_older(
                session_folder(key, job_id, LOG), oldest
            ):
                job = load(key, job_id)
                if job is None or job.ended is not None:
                    shutil.rmtree(session_folder(key, job_id), ignore_errors=True)
                    close(job or Job(job_id, 0, key, 0, 0, 0))
        if _is_older(session_folder(key, "numbers"), oldest) and not any(
            map(_ID.fullmatch, _names(session_folder(key)))
        ):
            shutil.rmtree(session_folder(key), ignore_errors=True)


def _loaded(key: str, ids: list[str]) -> list[Job]:
    return sorted(filter(None, (load(key, job_id) for job_id in ids)), key=lambda job: job.number)


def _names(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def _is_older(path: str, moment: float) -> bool:
    try:
        return os.stat(path).st_mtime < moment
    except OSError:
        return True


def _last_sign_of(job: Job) -> float:
    try:
        return os.stat(path_of(job, LOG)).st_mtime
    except OSError:
        return job.started
