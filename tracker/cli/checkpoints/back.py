"""`ringfence back`: undoes the newest task that is not undone yet."""

from __future__ import annotations

import click

from tracker.checkpoints import Choices, plan_back
from tracker.cli.checkpoints.confirmation import confirm_and_carry_out, plan_options, undo_options
from tracker.cli.checkpoints.log_arguments import (
    current_project,
    project_option,
)
from tracker.cli.checkpoints.other_logs import note_other_logs


@click.command(short_help="Undo the newest task that is not undone yet. Repeat it to walk back.")
@undo_options
@plan_options
@project_option
def back(git: bool, merge: bool | None, unknown: bool, **options: bool) -> int:
    """Undo the newest task that is not undone yet. Repeat it to walk back, task by task.

    `ringfence undo` takes the last of these moves back.
    """
    project = current_project()
    note_other_logs(project, None)
    plan = plan_back(project, Choices(git=git, merge=merge, unknown=unknown), partial=options["partial"])
    return confirm_and_carry_out(plan, **options)
