"""`ringfence rollback`: takes the work tree back to a commit or a checkpoint."""

from __future__ import annotations

import sys

import click

from guard.cli.console import Failure, is_terminal, say
from tracker.checkpoints import Project, plan_rollback, project_around, targets
from tracker.cli.checkpoints.confirmation import confirm_and_carry_out, plan_options
from tracker.cli.checkpoints.log_arguments import complete_entries
from tracker.cli.current_folder import require_current_folder


@click.command(short_help="Put the whole working tree back as it was at a commit or after a task.")
@click.argument("ref", required=False, shell_complete=complete_entries)
@plan_options
def rollback(ref: str | None, **options: bool) -> int:
    """Put the working tree back as it was at a commit or after a task.

    REF is a commit, or the number of an entry in `ringfence log`. With none, you pick one. The index, the
    branch and untracked files stay as they are, and nothing is committed. A rollback can be undone.
    """
    project = project_around(require_current_folder())
    plan = plan_rollback(project, _picked(project) if ref is None else ref)
    return confirm_and_carry_out(plan, **options)


def _picked(project: Project) -> str:
    found = targets(project)
    if not found:
        raise Failure(f"There is no commit or task to go back to in {project.root}.")
    say("\n".join(f"{number:>3})  {target.label}" for number, target in enumerate(found, 1)))
    try:
        return found[int(click.prompt("Roll back to which line", type=click.IntRange(1, len(found)))) - 1].ref
    except click.Abort:
        if is_terminal(sys.stdin):
            raise
        say("")
        raise Failure(
            "Nobody picked one.", "Name a commit or a task's number: ringfence rollback REF"
        ) from None
