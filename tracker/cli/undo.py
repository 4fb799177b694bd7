"""`ringfence undo`: reverts one entry of the log."""

from __future__ import annotations

import click

from tracker.checkpoints import plan_undo, project_around
from tracker.cli.confirmation import confirm_and_carry_out, plan_options
from tracker.cli.current_folder import require_current_folder


@click.command()
@click.argument("number", metavar="[ID]", required=False, type=click.IntRange(1, 10**12))
@click.option(
    "--git", is_flag=True, help="Also put back branches, tags, HEAD, the stash, the index and worktrees."
)
@plan_options
def undo(number: int | None, git: bool, yes: bool, dry_run: bool, partial: bool) -> int:
    """Revert one entry of `ringfence log`, by default the latest.

    All other files stay as they are, and without --git so do the index and the branch. An undo can be undone.
    """
    plan = plan_undo(project_around(require_current_folder()), number, git=git)
    return confirm_and_carry_out(plan, yes=yes, dry_run=dry_run, partial=partial)
