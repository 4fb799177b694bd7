"""This module finds the other projects whose entries `ringfence log` shows beside those of the user's own."""

from __future__ import annotations

from guard.cli.console import complain
from tracker.base.paths import is_home_or_above, is_within, joined, relative
from tracker.checkpoints import (
    Point,
    Project,
    all_projects,
    log,
    main_folder_of,
    newest_time,
    repository_projects,
)
from tracker.cli.checkpoints.log_arguments import base_folder, named_folder, shell_word, short_name
from tracker.git.repositories import is_top

_MAX_NAMED = 3


def worktrees_of(project: Project) -> list[Project]:
    """Returns the linked worktrees of a main work tree, each with the same subtree as its root."""
    if main_folder_of(project):
        return []
    others = repository_projects(project)[1:]
    return [other._replace(root=same_path_in(other, project, project.root)) for other in others]


def projects_below(project: Project) -> list[Project]:
    """Returns the projects below the user's folder, and their worktrees.

    In a repository with a log, there are none.
    """
    here = base_folder()
    if is_top(project.folder) and log.entry_ids(project) and not is_home_or_above(project.folder):
        return []
    others = [other for other in all_projects() if other.folder != project.folder]
    return [
        other
        for other in others
        if is_within(other.folder, here) or is_within(main_folder_of(other) or other.folder, here)
    ]


def other_projects(project: Project) -> list[Project]:
    """Returns the projects that the log lists beside this one: its worktrees, and those below it."""
    by_folder = {other.folder: other for other in (*projects_below(project), *worktrees_of(project))}
    return list(by_folder.values())


def same_path_in(worktree: Project, main: Project, path: str) -> str:
    """Returns where a path of the main work tree is in the other. Any other path stays as it is."""
    if not is_within(path, main.folder) or is_within(path, worktree.folder):
        return path
    return worktree.folder if path == main.folder else joined(worktree.folder, relative(path, main.folder))


def note_other_logs(project: Project, point: Point | None) -> None:
    """Prints a note if the user may mean another project's entry: one with that number or, with no point, a
    later one.
    """
    if named_folder() is not None:
        return
    others = sorted(other_projects(project), key=newest_time, reverse=True)
    if point:
        others = [other for other in others if point.entry in log.entry_ids(other)]
    else:
        others = [other for other in others if newest_time(other) > newest_time(project)]
    if others:
        options = [f"--project {shell_word(short_name(other.folder))}" for other in others[:_MAX_NAMED]]
        what = f"entry {point.entry}" if point else "later entries"
        complain("Note", f"This is about {project.folder}. For another's {what}, add {' or '.join(options)}")
