"""`ringfence rollback`: takes the work tree back to a commit or a checkpoint."""

from __future__ import annotations

import sys
from string import ascii_lowercase

import click

from guard.cli.console import Failure, is_terminal, say
from tracker.checkpoints import Point, Project, Target, plan_rollback, targets
from tracker.cli.checkpoints.confirmation import confirm_and_carry_out, plan_options
from tracker.cli.checkpoints.log_arguments import (
    aimed,
    complete_entries,
    own_project,
    project_option,
)
from tracker.cli.checkpoints.other_logs import note_other_logs

_PAGE = 20
_MORE = "more"


@click.command(short_help="Put the whole working tree back as it was at a commit or after a task.")
@click.argument("ref", required=False, shell_complete=complete_entries)
@plan_options
@project_option
def rollback(ref: str | None, **options: bool) -> int:
    """Put the working tree back as it was at a commit or after a task.

    REF is a commit, or the number of an entry in `ringfence log`. With none, you pick one. The index, the
    branch and untracked files stay as they are, and nothing is committed. A rollback can be undone.
    """
    project = own_project()
    if point := Point.parse(ref or ""):
        note_other_logs(project, point)
    plan = plan_rollback(project, _ask_for_target(project) if ref is None else ref)
    return confirm_and_carry_out(plan, **options)


def _ask_for_target(project: Project) -> str:
    """Lists the commits and tasks to go back to, a page at a time, and returns the ref of the one that is
    picked.

    The lines have letters, since `rollback 3` means entry 3.
    """
    shown_count = 0
    while True:
        known = targets(project, shown_count + _PAGE + 1)
        if not known:
            raise Failure(f"There is no commit or task to go back to in {project.root}.")
        page = known[: shown_count + _PAGE]
        say(
            "\n".join(
                f"{_letters(index):>3})  {page[index].label}" for index in range(shown_count, len(page))
            )
        )
        if has_more := len(known) > len(page):
            say(
                aimed(
                    f"There are older ones. Type `{_MORE}` to see them, or name one: ringfence rollback REF"
                )
            )
        if ref := _ask_for_line(page, has_more):
            return ref
        shown_count = len(page)


def _ask_for_line(listed: list[Target], has_more: bool) -> str | None:
    """Asks for the letter of a listed line, and returns its target's ref, or None if the user wants more
    lines.
    """
    refs: dict[str, str | None] = {_letters(index): target.ref for index, target in enumerate(listed)}
    span = "a" if len(listed) == 1 else f"a to {_letters(len(listed) - 1)}"
    if has_more:
        refs[_MORE] = None
    if not is_terminal(sys.stdin):
        # Scripts count the lines. A person who types a number may mean an entry, and so is asked again.
        refs |= {str(number): target.ref for number, target in enumerate(listed, 1)}
    try:
        while (typed := click.prompt(f"Roll back to which line ({span})").strip().lower()) not in refs:
            say("Type the letter in front of a line.")
    except click.Abort:
        if is_terminal(sys.stdin):
            raise
        say("")
        raise Failure(
            "Nobody picked one.", "Name a commit or a task's number: ringfence rollback REF"
        ) from None
    return refs[typed]


def _letters(index: int) -> str:
    """Returns the letters of the line at that index from 0: a to z, then aa, ab and so on."""
    before, last = divmod(index, len(ascii_lowercase))
    return (_letters(before - 1) if before else "") + ascii_lowercase[last]
