"""`ringfence trust`: accepts a project's own settings."""

from __future__ import annotations

import json
import os
from typing import Any

import click

from guard.cli.console import Failure, complain, say
from guard.display import printable
from guard.settings import SettingsError
from guard.settings.databases import shown
from guard.settings.files import parse_settings, project_file, read_content
from guard.settings.trust import record_file, trusted_elsewhere
from tracker.base.removals import remove_file
from tracker.install.project import record_trust


@click.command()
@click.argument("folder", metavar="[DIR]", default=".", type=click.Path(readable=False))
@click.option("--revoke", is_flag=True, help="Take the trust back.")
def trust(folder: str, revoke: bool) -> None:
    """Let a project's .ringfence.json loosen the guard.

    The trust is for the file as it is now, in DIR (default: the current folder) and in the repository's other
    work trees. Any edit ends it.
    """
    try:
        root = os.path.abspath(os.path.expanduser(folder))
    except FileNotFoundError as error:
        raise Failure("The current folder no longer exists.") from error
    if revoke:
        _revoke(root)
    else:
        _accept(root)


def _accept(root: str) -> None:
    """Records the project's settings file as trusted with its present content, and prints what it sets."""
    path = project_file(root)
    # The file is read once, so that what is recorded is exactly what is shown.
    try:
        content = read_content(path)
        if content is None:
            raise Failure(f"{path} does not exist.", "Name the project's root: ringfence trust DIR")
        values, faults = parse_settings(content)
    except SettingsError as error:
        raise Failure(f"{path}: {error}", "Correct the file, and run `ringfence trust` again.") from error
    for fault in faults:
        complain("Warning", f"{path}: {fault}")
    record_trust(root, content)
    say(printable(f"Trusted {path}, which sets{':' if values else ' nothing.'}"))
    for key, value in values.items():
        say(printable(f"  {_setting_line(key, value)}"))
    say("An edit to the file ends the trust, and so does `ringfence trust --revoke`.")


def _revoke(root: str) -> None:
    """Removes the trust in the project's settings file, also where another work tree's record covers it."""
    try:
        others = trusted_elsewhere(root, read_content(project_file(root)) or b"")
    except SettingsError:
        others = []
    folders = [folder for folder in (root, *others) if os.path.lexists(record_file(folder))]
    for folder in folders:
        remove_file(record_file(folder))
        say(printable(f"{project_file(folder)} is no longer trusted, and can only tighten the guard."))
    if not folders:
        say(printable(f"{project_file(root)} was not trusted."))


def _setting_line(key: str, value: Any) -> str:
    """Returns one setting as `key: value`, with databases in the form that is safe to show."""
    if key.startswith("allowWrite."):
        key, _, value = key.partition(".")
    elif key == "databases" and value:
        value = [shown(entry) for entry in value]
    return f"{key}: {json.dumps(value, ensure_ascii=False)}"
