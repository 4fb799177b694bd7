"""`ringfence init`: turns task commits on in a project."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import click

from guard.cli.console import Failure, complain, say
from guard.display import printable
from guard.settings import SettingsError, load_settings
from guard.settings.files import project_file
from tracker.cli.current_folder import require_current_folder
from tracker.cli.file_changes import dry_run_option, show
from tracker.hosts import registry
from tracker.install import readiness
from tracker.install.plans import installed_scopes
from tracker.install.project import Tracking, plan_tracking, record_trust

# Each setting has the option that turns it on, and words for what it does.
_SWITCHES = {
    "todo": ("--todo", "each task gets an entry in TODO.md"),
    "readme": ("--readme", "the README's Project Structure section follows the files"),
    "autoCommit": ("--auto-commit", "the files that a task changed become one commit on your branch"),
}


@click.command()
@click.argument("folder", metavar="[DIR]", default=".", type=click.Path(readable=False))
@click.option("--todo/--no-todo", default=None, help="Enter each task in TODO.md.")
@click.option("--readme/--no-readme", default=None, help="Keep a tree of the files in the README.")
@click.option("--auto-commit/--no-auto-commit", default=None, help="Commit the files that each task changed.")
@dry_run_option
def init(
    folder: str, todo: bool | None, readme: bool | None, auto_commit: bool | None, dry_run: bool
) -> None:
    """Turn on task commits, TODO.md and the README's file tree in a project.

    It sets them in .ringfence.json in DIR (default: the current folder), for the agents that do not have
    them on already. One that you have set to false stays off unless you give its option.
    """
    root = _project_root(folder)
    try:
        plan = plan_tracking(root, {"todo": todo, "readme": readme, "autoCommit": auto_commit})
        _refuse_unaccepted(plan, root)
        if not dry_run:
            plan.edit.apply()
    except SettingsError as error:
        raise Failure(f"{project_file(root)}: {error}. The file is left as it is.") from error
    if plan.needs_trust and plan.edit.after and not dry_run:
        record_trust(root, plan.edit.after)
    if plan.edit.after:
        show("Settings", plan.edit, dry_run)
    say("\n".join(map(printable, _summary(plan, root, dry_run))))
    if len(plan.off) < len(_SWITCHES):
        with contextlib.chdir(root):
            for warning in _warnings(plan, root, dry_run):
                complain("Warning", warning)
    if dry_run:
        say("This was a dry run: nothing was changed.")


def _project_root(folder: str) -> str:
    """Returns the named folder's absolute path.

    It raises `Failure` for no folder, and for home or one above it.
    """
    root = os.path.normpath(os.path.join(require_current_folder(), os.path.expanduser(folder)))
    if not os.path.isdir(root):
        raise Failure(f"{root} is not a folder.", "Name the project's root: ringfence init DIR")
    home = Path(os.path.expanduser("~"))
    home_and_above = [home, *home.parents, *home.resolve().parents]
    if any(os.path.exists(place) and os.path.samefile(place, root) for place in home_and_above):
        hint = "Run it in a project's folder, or name one: ringfence init DIR"
        raise Failure(f"{root} is your home folder or lies above it, so it is no project.", hint)
    return root


def _refuse_unaccepted(plan: Tracking, root: str) -> None:
    """Raises `Failure` if the project's settings have entries that the user has not trusted, as `init` would
    trust them.
    """
    if plan.unaccepted:
        named = "; ".join(f"{key}: {change}" for key, change in plan.unaccepted.items())
        where = "" if root == os.getcwd() else f" in {root}"
        raise Failure(
            f"{plan.edit.path} has entries that you have not trusted, so nothing was changed: {named}.",
            f"Remove them, or accept them with `ringfence trust`{where}. Then run this again.",
        )


def _summary(plan: Tracking, root: str, dry_run: bool) -> Iterator[str]:
    """Yields the lines that say whether the file is trusted, and which of the three settings are on."""
    if plan.needs_trust:
        yield f"{'Would trust' if dry_run else 'Trusted'} that file. After an edit, run `ringfence trust`."
    yield f"For agents that you start in {root}, or further down in its work tree:"
    for key, (option, effect) in _SWITCHES.items():
        if key in plan.off:
            yield f"  Off: {key}, by {plan.off[key]}. To turn it on: ringfence init {option}"
        else:
            yield f"  {'Would be on' if dry_run else 'On'}: {key}: {effect}."


def _warnings(plan: Tracking, root: str, dry_run: bool) -> Iterator[str]:
    """Yields each reason why the settings that `init` turns on may have no effect, and what to do."""
    settings = load_settings(root)
    if not dry_run:
        yield from settings.problems
    if "checkpoints" not in settings.features:
        source = settings.sources["features"]
        step = "Add it there." if source == plan.edit.path else "Run: ringfence install --with checkpoints"
        yield f"None of this acts while `features` in {source} leaves out checkpoints. {step}"
    else:
        yield from (
            f"{gap.message} Run: {gap.next_step}"
            for gap in map(readiness.hook_gap, registry.hosts().values())
            if gap
        )
    if not any(map(installed_scopes, registry.hosts().values())):
        yield "Ringfence is not installed in any agent. Run: ringfence install"
    if git := readiness.git_gap(commits="autoCommit" not in plan.off):
        yield " ".join(git)
