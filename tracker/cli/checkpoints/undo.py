"""`ringfence undo`: reverts one entry of the log, one step, or some files."""

from __future__ import annotations

import click

from tracker.checkpoints import Choices, plan_undo, point_and_paths
from tracker.cli.checkpoints.confirmation import (
    confirm_and_carry_out,
    patch_option,
    plan_options,
    undo_options,
)
from tracker.cli.checkpoints.log_arguments import (
    base_folder,
    complete_point_then_paths,
    current_project,
    project_option,
)
from tracker.cli.checkpoints.other_logs import note_other_logs


@click.command(short_help="Take back a task, one of its steps, or some of its files.")
@click.argument("words", metavar="[N | N.M] [PATH]...", nargs=-1, shell_complete=complete_point_then_paths)
@undo_options
@patch_option
@plan_options
@project_option
def undo(words: tuple[str, ...], git: bool, merge: bool | None, unknown: bool, **options: bool) -> int:
    """Revert the entry N of `ringfence log`, or its step N.M. By default, the latest that changed anything.

    What others have changed stays. What is only likely the agent's has a question of its own, and what
    cannot be taken back is listed under "Not undone".

    With a PATH, revert only that file or folder, and with --patch only the hunks that you choose. All else
    stays as it is, and without --git so do the index and the branch. An undo is an entry too, so a second
    `undo` redoes. `back` goes further back.
    """
    if git and options["patch"]:
        raise click.UsageError("--git takes back a whole entry or step, so it does not go with --patch.")
    project = current_project()
    point, paths = point_and_paths(project, words, base_folder())
    note_other_logs(project, point)
    plan = plan_undo(project, point, paths, Choices(git=git, merge=merge, unknown=unknown))
    return confirm_and_carry_out(plan, **options)
