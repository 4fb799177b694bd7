"""Finds the projects that have a log: all of them, those of one repository, or the one that a user names."""

from __future__ import annotations

import os
from glob import glob
from itertools import islice

from grammar.errors import RingfenceError
from guard.spellings import real_path
from guard.worktrees import linked_trees
from tracker.base.paths import ancestors
from tracker.base.storage import read_record, state_folder
from tracker.checkpoints.capture.task_entries import list_open_tasks, project_with_log
from tracker.checkpoints.capture.tasks import open_tasks
from tracker.checkpoints.store import log
from tracker.checkpoints.store.project import Project
from tracker.git.repositories import git_folder_of, is_linked, is_top, main_folder_at, top_of

# A folder of such a name in a work tree holds its linked ones, as `.claude/worktrees` does.
_WORKTREE_HOLDERS = ("worktrees", ".worktrees")
_ENTRIES_SEARCHED = 20


def all_projects() -> list[Project]:
    """Returns each project with a log or an open task, in the order of their folders. Some may be gone."""
    folders = {task.project.folder for task in open_tasks()}
    for key in glob("*", root_dir=state_folder("checkpoints", "projects")):
        if record := read_record(state_folder("checkpoints", "projects", key, "project.json"), folder=str):
            folders.add(record["folder"])
    return [Project(folder, folder) for folder in sorted(folders)]


def repository_projects(project: Project) -> list[Project]:
    """Returns the project, and then its repository's other work trees with a log, removed ones too."""
    main = main_folder_of(project) or project.folder
    others = [other for other in all_projects() if other.folder != project.folder]
    # git still lists a worktree that was deleted by hand.
    listed = set(linked_trees(main))
    for other in others:
        if other.folder in listed and not is_top(other.folder):
            other.note_git_folder(git_folder_of(main))
    repository = _repository_of(project)
    return [project, *(other for other in others if _repository_of(other) == repository)]


def main_folder_of(project: Project) -> str | None:
    """Returns the main work tree of a project that is a linked worktree, or was one until it was removed."""
    git_folder: str | None
    if is_top(project.folder):
        if not is_linked(project.folder):
            return None
        git_folder = git_folder_of(project.folder)
    else:
        git_folder = project.noted_git_folder()
        if git_folder is None and not os.path.lexists(project.folder):
            git_folder = _inferred_git_folder(project)
    # Release 0.2.0 noted nothing, so a reader does it for as long as it can be known.
    if git_folder is not None and project.roots():
        project.note_git_folder(git_folder)
    return main_folder_at(git_folder) if git_folder else None


def project_named(name: str) -> Project:
    """Returns the project of a folder that a user has named. The folder may be gone."""
    folder = real_path(name)
    if os.path.lexists(folder) and not os.path.isdir(folder):
        raise RingfenceError(f"{name} is not a folder.")
    known = {project.folder for project in all_projects()}
    nearest = next((path for path in (folder, *ancestors(folder)) if path in known or is_top(path)), None)
    # The work tree around a removed worktree is another project.
    if nearest and not is_top(nearest) and (nearest == folder or not os.path.isdir(nearest)):
        project = Project(nearest, nearest)
        main_folder_of(project)
        list_open_tasks_in([project])
        return project
    if not os.path.isdir(folder):
        raise RingfenceError(f"{name} does not exist, and has no log. See `ringfence log --all`.")
    return project_with_log(folder)


def list_open_tasks_in(projects: list[Project]) -> None:
    """Puts what the unfinished tasks of those projects have done so far in their logs."""
    folders = {project.folder for project in projects}
    for project in {task.project for task in open_tasks() if task.project.folder in folders}:
        list_open_tasks(project)


def _repository_of(project: Project) -> str:
    """Returns one name for all work trees of a repository, also if its git folder is kept elsewhere."""
    if main := main_folder_of(project):
        return main
    return main_folder_at(git_folder_of(project.folder)) if is_top(project.folder) else project.folder


def _inferred_git_folder(project: Project) -> str:
    """Returns the git folder that a project which is gone has shared, or "" if nothing speaks of one."""
    for entry in islice(log.entries(project), _ENTRIES_SEARCHED):
        if change := entry.repositories.get(project.folder):
            holder = os.path.dirname(os.path.normpath(change.folder))
            return os.path.dirname(holder) if os.path.basename(holder) == "worktrees" else ""
    holders = (path for path in ancestors(project.folder) if os.path.basename(path) in _WORKTREE_HOLDERS)
    holder = next(holders, "")
    top = top_of(holder) if holder else None
    return git_folder_of(top) if top else ""
