"""`ringfence forget`: deletes the log and the copies."""

from __future__ import annotations

import click

from guard.cli.console import say
from guard.display import printable
from tracker.checkpoints import forget_all, forget_project, log, project_around, tasks_in, used_bytes
from tracker.cli.checkpoints.confirmation import agrees
from tracker.cli.checkpoints.entry_views import counted, size_in_words
from tracker.cli.current_folder import require_current_folder


@click.command(short_help="Delete this project's log and copies, for good.")
@click.option("--all", "everywhere", is_flag=True, help="Those of every project.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
@click.option("--dry-run", is_flag=True, help="Say what would be deleted, and delete nothing.")
def forget(everywhere: bool, yes: bool, dry_run: bool) -> int:
    """Delete this project's log and Ringfence's copies of its files, such as `.env`.

    Your files and git's history stay as they are. What the agents have done so far can then not be undone.
    """
    project = None if everywhere else project_around(require_current_folder())
    if project is None:
        say(f"This deletes the log and the copies of every project, {size_in_words(used_bytes())} in all.")
    else:
        entries = counted(len(log.entry_ids(project)), "entry", "entries")
        say(
            printable(
                f"This deletes the log of {project.folder}, with {entries}, and the copies of its files."
            )
        )
        if tasks_in(project):
            say("Warning: a task is open. If the agent is still at work, stop it first.")
    say("What the agents have done so far can then not be undone.")
    if dry_run or not (yes or agrees()):
        say("Nothing was changed.")
        return 0 if dry_run else 1
    if project is None:
        forget_all()
    else:
        forget_project(project)
    say(f"Done. The store now takes {size_in_words(used_bytes())}.")
    return 0
