"""Deletes a project's log and copies, or those of all projects."""

from __future__ import annotations

import os
import shutil
from contextlib import suppress
from glob import glob

from tracker.base.locks import locked
from tracker.base.paths import is_within
from tracker.base.storage import key_of, read_record, records_in, state_folder, write_record
from tracker.checkpoints.capture.task_files import session_key_in, task_folder
from tracker.checkpoints.capture.tasks import tasks_in
from tracker.checkpoints.repository.pruning import prune_held
from tracker.checkpoints.store import log, retention
from tracker.checkpoints.store.copies import count_usage
from tracker.checkpoints.store.project import Project
from tracker.checkpoints.store.restore_news import drop_news_of

# A call in another project may have made a copy, and not yet the record that names it.
_GRACE_SECONDS = 3600


def forget_project(project: Project) -> None:
    """A copy that another project's log or baseline needs too stays."""
    if not os.path.isdir(state_folder("checkpoints")):
        return
    with locked(project.path()):
        tasks = [task.key for task in tasks_in(project)]
        sessions = {
            *map(session_key_in, tasks),
            *(key_of(entry.host, entry.session) for entry in log.entries(project)),
        }
        sessions.update(
            os.path.basename(path).removesuffix(".json")
            for path, record in records_in("sessions", root=str)
            if Project.for_root(record["root"]).folder == project.folder
        )
        released = retention.copies_named_in(project.path(), *map(task_folder, tasks))
        _empty(project.path())
        for key in tasks:
            shutil.rmtree(task_folder(key))
        for key in sessions:
            with suppress(FileNotFoundError):
                os.unlink(state_folder("checkpoints", "prompts", f"{key}.json"))
        drop_news_of(project.folder)
        has_others = bool(glob(os.path.join("*", "log"), root_dir=state_folder("checkpoints", "projects")))
        retention.drop_copies(released, grace=_GRACE_SECONDS if has_others else 0)
        count_usage(prune_held(lambda folder: is_within(folder, project.folder)))


def forget_all() -> None:
    store = state_folder("checkpoints")
    for name in glob("*", root_dir=store):
        if name == "projects":
            for key in os.listdir(os.path.join(store, name)):
                _empty(os.path.join(store, name, key))
        elif os.path.isdir(path := os.path.join(store, name)):
            shutil.rmtree(path)
        else:
            os.unlink(path)


def _empty(folder: str) -> None:
    """Only the last entry's number stays. A roadmap names entries by theirs, so none is given twice."""
    last = (read_record(record := os.path.join(folder, "project.json")) or {}).get("last")
    with suppress(FileNotFoundError):
        shutil.rmtree(folder)
    if last:
        write_record(record, {"last": last})
