"""What the commands that put files back share: show the plan, ask, and carry it out."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, TypeVar

import click

from guard.cli.console import Failure, is_terminal, say
from guard.display import printable
from tracker.checkpoints import Plan, carry_out, outcome, patches
from tracker.cli.checkpoints.patch_output import print_readable
from tracker.features import describe_plan

Callback = TypeVar("Callback", bound=Callable[..., Any])


def plan_options(command: Callback) -> Callback:
    options = (
        click.option("--partial", is_flag=True, help="Go on without the files that cannot be restored."),
        click.option("--diff", is_flag=True, help="Also show how each file's content would change."),
        click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing."),
        click.option("-y", "--yes", is_flag=True, help="Do not ask."),
    )
    for option in options:
        command = option(command)
    return command


def undo_options(command: Callback) -> Callback:
    merge = click.option("--merge", is_flag=True, help="Keep what has changed in a text file since.")
    git = click.option(
        "--git", is_flag=True, help="Also put back branches, tags, HEAD, the stash, the index and worktrees."
    )
    return git(merge(command))


def confirm_and_carry_out(plan: Plan, *, yes: bool, dry_run: bool, partial: bool, diff: bool) -> int:
    say("\n".join(describe_plan(plan, None if dry_run else 50)))
    if diff:
        print_readable(patches.patch_of(plan.changes, plan.project.folder))
    for advice in plan.hints:
        say(printable(f"Hint: {advice}"))
    if plan.obstacles and not partial:
        hint = "To restore the other files all the same, add --partial." if plan.steps else None
        raise Failure("Not every file can be restored, so nothing was changed.", hint)
    if dry_run or plan.is_empty:
        say("Nothing was changed.")
        return 0
    if not yes and not agrees():
        say("Nothing was changed.")
        return 1
    entry = carry_out(plan, partial)
    assert entry is not None
    say(f"{outcome(plan, 'Done')} To take this back: {entry.undo_command}")
    return 0


def agrees() -> bool:
    try:
        return click.confirm("Go ahead?")
    except click.Abort:
        if is_terminal(sys.stdin):
            raise
        say("")
        raise Failure("Nobody answered, so nothing was changed.", "To go ahead unasked, add --yes.") from None
