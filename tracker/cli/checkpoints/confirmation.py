"""This module shows a plan, asks about it and carries it out, for each command that puts files back."""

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
_MAX_LISTED = 50

Callback = TypeVar("Callback", bound=Callable[..., Any])


def plan_options(command: Callback) -> Callback:
    """Adds the options of every command that has a plan: `--partial`, `--diff`, `--dry-run` and `--yes`."""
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
    """Adds the options that `undo` and `back` share: `--merge`, `--all` and `--git`."""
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
    """Prints the plan, asks its questions, and carries out what the user agrees to.

    It returns the exit status, which is 1 if nothing was agreed to. With `patch`, the answers on the hunks
    take the place of "Go ahead?".
    """
    has_chosen = patch and bool(plan.steps or plan.moves or plan.respellings)
    if has_chosen:
        plan = _chosen_hunks_of(plan)
    # With no question in between, the result would repeat what stays right below the plan.
    asks_nothing = yes or (has_chosen and not (plan.conflicts or plan.databases))
    is_refused = bool(plan.obstacles) and not partial
    goes_on = asks_nothing and not (dry_run or plan.is_empty or is_refused)
    shown_plan = plan._replace(not_undone=()) if goes_on else plan
    title, *lines = describe_plan(shown_plan, None if dry_run else _MAX_LISTED)
    say("\n".join([title, *map(aimed, lines)]))
    if diff:
        print_readable(patch_for_reader(plan.project, plan.changes))
    for advice in plan.hints:
        say(printable(aimed(f"Hint: {advice}")))
    if is_refused:
        raise Failure(*refusal_of(plan))
    if dry_run or plan.is_empty:
        say("Nothing was changed.")
        return 0
    questions = _YesOrNoQuestions(has_answer=has_chosen)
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
    """Asks about each hunk of the plan, and returns the plan for only those that the user chooses."""
    # Only --patch needs this module, and the other commands should not wait for it.
    from tracker.cli.checkpoints.hunk_questions import HunkQuestions

    questions = HunkQuestions(plan)
    for line in (*plan.preface, plan.title, *(f"Warning: {warning}" for warning in plan.warnings)):
        say(printable(aimed(line)))
    chosen = questions.chosen_plan()
    say("")
    return chosen


class _YesOrNoQuestions:
    """These are the questions of one command.

    The end of input is an error before the first answer, and a no after it.
    """

    def __init__(self, *, has_answer: bool) -> None:
        self._has_answer = has_answer

    def ask(self, question: str) -> bool:
        """Asks the question, and tells whether the answer is yes."""
        try:
            answer = agrees(question)
        except Failure:
            if not self._has_answer:
                raise
            return False
        self._has_answer = True
        return answer


def agrees(question: str = "Go ahead?") -> bool:
    """Asks the question, and tells whether it got a yes. It raises `Failure` if piped input has ended."""
    try:
        return click.confirm(question)
    except click.Abort:
        if is_terminal(sys.stdin):
            raise
        say("")
        raise Failure("Nobody answered, so nothing was changed.", "To go ahead unasked, add --yes.") from None
