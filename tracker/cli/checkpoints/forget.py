"""`ringfence forget`: deletes the log and the copies, or every version of some files."""

from __future__ import annotations

import os

import click

from guard.cli.console import Failure, say
from guard.display import counted, printable
from tracker.base.paths import shown
from tracker.checkpoints import (
    Project,
    forget_all,
    forget_files,
    forget_project,
    log,
    paths_in,
    tasks_in,
    used_bytes,
    versions_of,
)
from tracker.cli.checkpoints.confirmation import agrees
from tracker.cli.checkpoints.entry_views import size_in_words
from tracker.cli.checkpoints.log_arguments import (
    base_folder,
    named_folder,
    own_project,
    project_option,
)
from tracker.gate.messages import first_few

_MAX_NAMED = 10


@click.command(short_help="Delete this project's log and copies, or those of a file, for good.")
@click.argument("names", metavar="[PATH]...", nargs=-1, type=click.Path(readable=False))
@click.option("--all", "everywhere", is_flag=True, help="Those of every project.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
@click.option("--dry-run", is_flag=True, help="Say what would be deleted, and delete nothing.")
@project_option
def forget(names: tuple[str, ...], everywhere: bool, yes: bool, dry_run: bool) -> int:
    """Delete this project's log and Ringfence's copies of its files, such as `.env`.

    With a PATH, delete only the versions of that file, or of the files in that folder, and keep the log.
    Your files and git's history stay as they are. What is deleted can no longer be brought back.
    """
    if names and everywhere:
        raise click.UsageError("--all goes with no PATH. A PATH is forgotten in every project anyway.")
    if everywhere and named_folder() is not None:
        raise click.UsageError("--all goes without --project.")
    project = None if everywhere else own_project()
    paths = _with_link_targets(paths_in(project, names, base_folder())) if project else []
    if project is None:
        say(f"This deletes the log and the copies of every project, {size_in_words(used_bytes())} in all.")
    elif paths:
        _describe_files(project, paths)
    else:
        _describe_project(project)
    if not paths:
        say("What the agents have done so far can then not be undone.")
    if dry_run or not (yes or agrees()):
        say("Nothing was changed.")
        return 0 if dry_run else 1
    if project is None:
        forget_all()
    elif paths:
        forget_files(paths)
        _report_what_stays(project, paths)
    else:
        forget_project(project)
    say(f"Done. The store now takes {size_in_words(used_bytes())}.")
    return 0


def _with_link_targets(paths: list[str]) -> list[str]:
    """Returns the paths and what they resolve to. A link has no content, so the copies are of its target."""
    return list(dict.fromkeys([*paths, *map(os.path.realpath, paths)]))


def _describe_project(project: Project) -> None:
    """Prints what forgetting the whole project would delete, and warns if an agent may still be at work."""
    entries = counted(len(log.entry_ids(project)), "entry", "entries")
    say(printable(f"This deletes the log of {project.folder}, with {entries}, and the copies of its files."))
    if tasks_in(project):
        say("Warning: a task is open. If the agent is still at work, stop it first.")


def _describe_files(project: Project, paths: list[str]) -> None:
    """Prints how many versions of those paths would be deleted. It raises `Failure` if the store has none."""
    found = versions_of(paths)
    if not found.copies:
        raise Failure(printable(f"The store has no version of {_short_list(project, paths)}."))
    versions = counted(sum(map(len, found.copies.values())), "version")
    say(printable(f"This deletes {versions} of {_short_list(project, sorted(found.copies))}."))
    say("No undo or restore can then bring those back.")
    if found.twins:
        twins = _short_list(project, found.twins)
        say(printable(f"Warning: Some of the content stays in the store as {twins}. Name that too."))


def _report_what_stays(project: Project, paths: list[str]) -> None:
    """Raises `Failure` if a running agent still holds a forgotten file's version, and hints at files that get
    saved again.
    """
    if left := sorted(versions_of(paths).copies):
        message = f"An agent that is at work has a version of {_short_list(project, left)}."
        raise Failure(printable(message), "Let it finish, and then run this again.")
    if present := [path for path in paths if os.path.lexists(path)]:
        names = _short_list(project, present)
        say(
            printable(f"Hint: An agent's next command saves {names} again, unless the setting `skip` has it.")
        )


def _short_list(project: Project, paths: list[str]) -> str:
    """Returns the first few paths as they are shown in the project, and how many more there are."""
    return first_few([shown(path, project.root) for path in paths], _MAX_NAMED)
