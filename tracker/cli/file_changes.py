"""The options and the output of the commands that edit settings files: `install`, `uninstall` and `init`."""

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
    """A file that cannot be used gets one line, and does not hold up the others."""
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
    if not edit.is_change:
        say(printable(f"{title}: {edit.path} is up to date."))
        return
    verb = "create" if edit.before is None else "delete" if edit.after is None else "change"
    say(printable(f"{title}: {f'would {verb}' if dry_run else f'{verb}d'} {edit.path}"))
    if dry_run:
        say("\n".join(edit.diff()))
