"""`ringfence uninstall`: takes Ringfence out of the hosts."""

from __future__ import annotations

import os
from functools import partial

import click

from guard.cli.console import say
from guard.display import printable
from guard.settings.files import user_file
from tracker.checkpoints import used_bytes
from tracker.cli.current_folder import require_current_folder
from tracker.cli.file_changes import HOST_NAMES, attempt, dry_run_option, hosts_argument, show
from tracker.hosts import registry
from tracker.hosts.setup.host import Host
from tracker.install.plans import HostFile, files_of, installed_scopes
from tracker.jobs import store


@click.command(
    help="Take the guard out of your coding agents.\n\n"
    f"HOST is {HOST_NAMES} (default: all). Your own hooks and Ringfence's settings stay."
)
@hosts_argument
@click.option("--project", is_flag=True, help="Undo `install --project` in the current folder.")
@dry_run_option
def uninstall(names: tuple[str, ...], project: bool, dry_run: bool) -> int:
    require_current_folder()
    scope = "project" if project else "user"
    known = registry.hosts()
    hosts = [known[name] for name in dict.fromkeys(names or known)]
    results = [_take_out(host, scope, dry_run) for host in hosts if host.has_project_hooks or not project]
    if dry_run:
        say("This was a dry run: nothing was changed.")
    elif os.path.exists(user_file()):
        say(printable(f"Your settings stay in {user_file()}"))
    if used_bytes():
        say("The log and the copies of your files remain, those of files such as .env included.")
        say("To delete them: ringfence forget --all")
    if any(job.is_live for key in store.session_keys() for job in store.open_jobs(key)):
        say("Some jobs are still running. See `ringfence jobs --all`.")
    return 0 if all(results) else 1


def _take_out(host: Host, scope: str, dry_run: bool) -> bool:
    """Removes Ringfence's entries from each file of one coding agent, and tells whether all could be edited.

    It also says so if the agent still has an install in another scope.
    """
    changed: list[str] = []

    def work(file: HostFile) -> None:
        plan = file.plan_uninstall()
        if not dry_run:
            plan.carry_out()
        if plan.edit.is_change:
            changed.append(file.path)
            show(host.title, plan.edit, dry_run)
            if note := host.note_on_removal(plan.edit.after or b""):
                say(f"  {note}")

    results = [attempt(host.title, file.path, partial(work, file)) for file in files_of(host, scope)]
    if all(results) and not changed:
        say(f"{host.title}: not installed for the {scope}.")
    for other in installed_scopes(host):
        if os.path.realpath(host.path(other)) != os.path.realpath(host.path(scope)):
            option = " --project" if other == "project" else ""
            say(f"  It is still installed for the {other}: ringfence uninstall {host.name}{option}")
    return all(results)
