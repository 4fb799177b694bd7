"""This module decides which projects a review is about."""

from __future__ import annotations

from guard.spellings import real_path
from tracker.base.paths import is_home_or_above, is_within
from tracker.checkpoints import (
    Project,
    all_projects,
    find_log,
    open_tasks,
    repository_projects,
)
from tracker.git.repositories import is_top


class Scope:
    """A scope is the repository around `folder` with its worktrees or, with no folder or outside a project,
    all projects.

    Calling it returns the projects as they are now, so an `Overview` takes it as its `projects`.
    """

    def __init__(self, folder: str | None) -> None:
        # The project that the user stands in, or None if the review is about all.
        self.project = _project_around(real_path(folder)) if folder else None

    def __call__(self) -> list[Project]:
        return repository_projects(self.project) if self.project else all_projects()


def _project_around(folder: str) -> Project | None:
    """Returns the project that the folder is in, or None if it is in no repository and no agent has worked
    there.
    """
    find_log(folder)
    project = Project.around(folder)
    # That an agent was once started in the home folder, or that git tracks it, makes no project of it.
    if is_home_or_above(project.folder):
        return None
    if is_top(project.folder) or project.roots():
        return project
    return next((task.project for task in open_tasks() if is_within(folder, task.project.folder)), None)
