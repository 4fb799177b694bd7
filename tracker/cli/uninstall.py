"""`ringfence uninstall`."""

from __future__ import annotations

import os
from functools import partial

import click

from guard.cli.console import say
from guard.display import printable
from guard.settings.files import user_file
from tracker.cli.install import attempt, dry_run_option, hosts_argument, require_current_folder, show
from tracker.install.hosts import HOSTS, Host
from tracker.install.plans import HostFile, files_of, installed_scopes
from tracker.jobs import store


@click.command()
@hosts_argument
@click.option("--project", is_flag=True, help="Undo `install --project` in the current folder.")
@dry_run_option
def uninstall(names: tuple[str, ...], project: bool, dry_run: bool) -> int:
    """Take the guard out of your coding agents.

    HOST is pi, claude, codex or gemini (default: all). Your own hooks and Ringfence's settings stay.
    """
    require_current_folder()
    scope = "project" if project else "user"
    results = [_take_out(HOSTS[name], scope, dry_run) for name in dict.fromkeys(names or HOSTS)]
    if dry_run:
        say("This was a dry run: nothing was changed.")
    elif os.path.exists(user_file()):
        say(printable(f"Your settings stay in {user_file()}"))
    if any(job.is_live for key in store.session_keys() for job in store.open_jobs(key)):
        say("Some jobs are still running. See `ringfence jobs --all`.")
    return 0 if all(results) else 1


def _take_out(host: Host, scope: str, dry_run: bool) -> bool:
    changed: list[str] = []

    def work(file: HostFile) -> None:
        plan = file.plan_uninstall()
        if not dry_run:
            plan.carry_out()
        if plan.edit.is_change:
            changed.append(file.path)
            show(host.title, plan.edit, dry_run)
            if host.name == "codex" and b'"command"' in (plan.edit.after or b""):
                say("  Codex approves hooks by position, so it may ask again about your own.")

    results = [attempt(host.title, file.path, partial(work, file)) for file in files_of(host, scope)]
    if all(results) and not changed:
        say(f"{host.title}: not installed for the {scope}.")
    for other in installed_scopes(host):
        if os.path.realpath(host.path(other)) != os.path.realpath(host.path(scope)):
            option = " --project" if other == "project" else ""
            say(f"  It is still installed for the {other}: ringfence uninstall {host.name}{option}")
    return all(results)
