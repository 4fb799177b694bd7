"""This module notices that a running agent has done something, with no lock and no scan of a project."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress

from tracker.checkpoints import Project, open_tasks, task_folder

# The name, the size and the time of each record of a project's open tasks.
_Records = set[tuple[str, int, int]]


class OpenTasks:
    """This remembers how the records of running tasks stood, so as to tell in which projects something has
    happened.
    """

    def __init__(self) -> None:
        self._last: dict[str, _Records] = {}

    def changed_among(self, projects: Iterable[Project], *, with_running: bool) -> list[Project]:
        """Returns the projects whose open tasks have other records than when this was last asked.

        A call writes no record while it runs. `with_running` adds the projects that have such a call.
        """
        by_folder = {project.folder: project for project in projects}
        now: dict[str, _Records] = {}
        for task in open_tasks():
            if task.project.folder in by_folder:
                now.setdefault(task.project.folder, set()).update(_records_in(task_folder(task.key)))
                if with_running and task.calls():
                    self.try_again(task.project)
        changed = [by_folder[folder] for folder in now if now[folder] != self._last.get(folder)]
        self._last = now
        return changed

    def try_again(self, project: Project) -> None:
        """Makes the project count as changed the next time, if it then has an open task."""
        self._last.pop(project.folder, None)


def _records_in(folder: str) -> _Records:
    """Returns the path, the size and the time of each file in a task's folder."""
    records = set()
    # A hook may remove a record, or the whole task, at any moment.
    with suppress(OSError), os.scandir(folder) as files:
        for file in files:
            status = file.stat()
            records.add((file.path, status.st_size, status.st_mtime_ns))
    return records
