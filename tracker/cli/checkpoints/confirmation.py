"""What the commands that put files back share: show the plan, ask, and carry it out."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, TypeVar

import click

from guard.cli.console import Failure, is_terminal, say
from guard.display import printable
from tracker.base.paths import shown
from tracker.checkpoints import Plan, agreed_part, carry_out, changed_since, outcome, refusal_of
from tracker.cli.checkpoints.log_arguments import aimed
from tracker.cli.checkpoints.patch_output import patch_for_reader, print_readable
from tracker.cli.checkpoints.reinstalls import offer_reinstalls
from tracker.features import describe_plan
from tracker.gate.messages import first_few

_MAX_NAMED = 5

Callback = TypeVar("Callback", bound=Callable[..., Any])


def plan_options(command: Callback) -> Callback:
    options = (
        click.option("--partial", is_flag=True, help="Go on without what cannot be restored."),
        click.option("--diff", is_flag=True, help="Also show how each file's content would change."),
        click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing."),
        click.option("-y", "--yes", is_flag=True, help="Do not ask."),
    )
    for option in options:
        command = option(command)
    return command


patch_option = click.option(
    "-p", "--patch", is_flag=True, help="Ask about each hunk, as `git restore -p` does."
)


def undo_options(command: Callback) -> Callback:
    options = (
        click.option(
            "--merge/--no-merge",
            default=None,
            help="Later changes to a text file are kept by a merge. --merge also stops at a conflict, and"
            " --no-merge overwrites them all.",
        ),
        click.option("--all", "unknown", is_flag=True, help="Also take back changes of unknown author."),
        click.option(
            "--git",
            is_flag=True,
            help="Also put back branches, tags, HEAD, the stash, the index and worktrees.",
        ),
    )
    for option in options:
        command = option(command)
    return command


def confirm_and_carry_out(
    plan: Plan, *, yes: bool, dry_run: bool, partial: bool, diff: bool, patch: bool = False
) -> int:
    """With `patch`, the answers on the hunks take the place of "Go ahead?"."""
    has_chosen = patch and bool(plan.steps or plan.moves or plan.respellings)
    if has_chosen:
        plan = _chosen_hunks_of(plan)
    # With no question in between, the result would repeat what stays right below the plan.
    asks_nothing = yes or (has_chosen and not (plan.conflicts or plan.databases))
    goes_on = asks_nothing and not (dry_run or plan.is_empty or (plan.obstacles and not partial))
    title, *lines = describe_plan(plan._replace(not_undone=()) if goes_on else plan, None if dry_run else 50)
    say("\n".join([title, *map(aimed, lines)]))
    if diff:
        print_readable(patch_for_reader(plan.project, plan.changes))
    for advice in plan.hints:
        say(printable(aimed(f"Hint: {advice}")))
    if plan.obstacles and not partial:
        raise Failure(*refusal_of(plan))
    if dry_run or plan.is_empty:
        say("Nothing was changed.")
        return 0
    questions = _Questions(has_answer=has_chosen)
    agreed = (
        plan if yes else agreed_part(plan, lambda: has_chosen or questions.ask("Go ahead?"), questions.ask)
    )
    if agreed is None:
        if changed := changed_since(plan):
            names = first_few([shown(path, plan.project.root) for path in changed], _MAX_NAMED)
            say(printable(f"Changed while the question was open: {names}. Run this again for a new plan."))
        say("Nothing was changed.")
        return 1
    entry = carry_out(agreed, partial)
    assert entry is not None
    if not yes and is_terminal(sys.stdin):
        agreed = offer_reinstalls(agreed, questions.ask)
    say(aimed(outcome(agreed, "Done", f"To take this back: {entry.undo_command}")))
    return 0


def _chosen_hunks_of(plan: Plan) -> Plan:
    # Only --patch needs this module, and the other commands should not wait for it.
    from tracker.cli.checkpoints.hunk_questions import HunkQuestions

    questions = HunkQuestions(plan)
    for line in (*plan.preface, plan.title, *(f"Warning: {warning}" for warning in plan.warnings)):
        say(printable(aimed(line)))
    chosen = questions.chosen_plan()
    say("")
    return chosen


class _Questions:
    """Input that ends before the first answer is an error. After it, the end of input is a no."""

    def __init__(self, *, has_answer: bool) -> None:
        self._has_answer = has_answer

    def ask(self, question: str) -> bool:
        try:
            answer = agrees(question)
        except Failure:
            if not self._has_answer:
                raise
            return False
        self._has_answer = True
        return answer


def agrees(question: str = "Go ahead?") -> bool:
    try:
        return click.confirm(question)
    except click.Abort:
        if is_terminal(sys.stdin):
            raise
        say("")
        raise Failure("Nobody answered, so nothing was changed.", "To go ahead unasked, add --yes.") from None
