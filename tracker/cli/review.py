"""`ringfence review`: shows what the agents have done on a screen, or with no terminal as a summary."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from functools import partial

import click

from grammar.errors import RingfenceError
from guard.cli.console import Failure, complain, is_terminal, say
from guard.display import printable
from tracker.checkpoints import project_named
from tracker.cli.checkpoints.log_arguments import SinceType, aimed, base_folder, named_folder, project_option
from tracker.hosts.endings import catch_up
from tracker.hosts.presence import is_run_by_agent
from tracker.review.overview import Overview
from tracker.review.scope import Scope
from tracker.review.summary import summary_lines


@click.command(short_help="Go through what the agents have done, and take back the bad parts.")
@click.option("--all", "everywhere", is_flag=True, help="Review every project, and not only this repository.")
@click.option(
    "--since",
    type=SinceType(),
    help="Start there, and not at the last review: a date, yesterday, or a span such as 8h.",
)
@project_option
def review(everywhere: bool, since: float | None) -> int:
    """Open a screen on what has happened since the last review, in this repository and its worktrees.

    Outside a project, it is about all projects. What needs attention comes first. Mark tasks, steps, files
    or hunks with the space bar, and press t to take them back. ? lists all keys.

    With no terminal, it prints a summary, which does not count as a review.
    """
    overview_since = partial(Overview, _scope(everywhere), catch_up=catch_up)
    has_screen = is_terminal(sys.stdin) and is_terminal(sys.stdout) and os.environ.get("TERM") != "dumb"
    # The screen shows files as they are, and an agent must not see the secrets in them.
    if has_screen and not is_run_by_agent():
        return _open_screen(overview_since, since)
    say("\n".join(summary_lines(overview_since(since))))
    return 0


def _scope(everywhere: bool) -> Scope:
    """Returns the projects to review: all, the one that `--project` names, or the repository that the user is
    in.
    """
    if named_folder() is None:
        return Scope(None if everywhere else base_folder())
    if everywhere:
        raise Failure("--all is about every project, so it goes with no --project.")
    scope = Scope(None)
    scope.project = project_named(base_folder())
    return scope


def _open_screen(overview_since: Callable[[float | None], Overview], since: float | None) -> int:
    """Runs the review's screen, prints what was taken back, and records what counts as reviewed.

    It returns 0.

    `overview_since` makes an overview that starts at a time, or with None at the last review.
    """
    # Textual is slow to load, and neither the summary nor `ringfence --help` needs it.
    from tracker.review.screen.app import ReviewApp
    from tracker.review.screen.periods import close_review, periods_from

    # The logs are read in a thread, which by default would hold up each step of the drawing for 5 ms.
    sys.setswitchinterval(0.001)
    periods = periods_from(overview_since, since)
    app = ReviewApp(periods, aimed)
    try:
        reviewed = app.run()
    finally:
        for line in app.report:
            say(printable(line))
    if app.failure:
        raise app.failure
    if app.return_code:
        raise Failure("The screen has closed because of an error.")
    try:
        if remark := close_review(periods, app.period, reviewed):
            say(remark)
    except (OSError, RingfenceError) as error:
        complain("Warning", f"The next review will show these tasks again: {error}")
    return 0
