"""This module has the options and the output that `install`, `uninstall` and `init` share."""

from __future__ import annotations

from collections.abc import Callable

import click

from grammar.errors import RingfenceError
from guard.cli.console import complain, say
from guard.display import printable
from guard.settings import SettingsError
from tracker.hosts import registry
from tracker.install.edits import Edit
from tracker.install.feature_summary import listed

HOST_NAMES = listed(registry.HOMES, "or")
hosts_argument = click.argument(
    "names", metavar="[HOST]...", nargs=-1, type=click.Choice(list(registry.HOMES), case_sensitive=False)
)
dry_run_option = click.option("--dry-run", is_flag=True, help="Show the changes as a diff, and make none.")


def attempt(title: str, path: str, work: Callable[[], None]) -> bool:
    """Runs `work`, which edits the settings file at `path`, and tells whether it succeeded.

    A file that cannot be used gets one line of error, and does not hold up the others.
    """
    try:
        work()
    except SettingsError as error:
        complain("Error", f"{title}: {path}: {error}. The file is left as it is.")
        return False
    except RingfenceError as error:
        complain("Error", f"{title}: {error}.")
        return False
    return True


def show(title: str, edit: Edit, dry_run: bool) -> None:
    """Prints what the edit does to its file. For a dry run, it also prints the diff."""
    if not edit.is_change:
        say(printable(f"{title}: {edit.path} is up to date."))
        return
    if edit.before is None:
        verb = "create"
    elif edit.after is None:
        verb = "delete"
    else:
        verb = "change"
    action = f"would {verb}" if dry_run else f"{verb}d"
    say(printable(f"{title}: {action} {edit.path}"))
    if dry_run:
        say("\n".join(edit.diff()))
