"""`ringfence install`: sets Ringfence up in the hosts."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Sequence
from functools import partial

import click

from guard.cli.console import Failure, complain, is_terminal, say
from guard.display import printable
from guard.settings import load_settings
from guard.settings.files import user_file
from guard.settings.schema import FEATURES, did_you_mean
from tracker.cli.current_folder import require_current_folder
from tracker.cli.file_changes import HOST_NAMES, attempt, dry_run_option, hosts_argument, show
from tracker.hosts import registry
from tracker.hosts.setup.commands import own_program
from tracker.hosts.setup.host import Host
from tracker.hosts.setup.server_file import needs_server
from tracker.install.edits import Edit
from tracker.install.feature_summary import describe_features, listed
from tracker.install.plans import HostFile, files_of, installed_scopes, is_portable
from tracker.install.preferences import plan_settings, temp_folders


@click.command(
    help="Set up the guard in your coding agents.\n\n"
    f"HOST is {HOST_NAMES}. With none, it sets up each one that is on this machine."
)
@hosts_argument
@click.option("--project", is_flag=True, help="Guard only the project in the current folder.")
@click.option("--portable", is_flag=True, help="With --project: write entries that can be committed.")
@dry_run_option
@click.option("--with", "added", metavar="FEATURES", multiple=True, help="Add to `features`: jobs,roadmap.")
@click.option("--guard-only", is_flag=True, help="Empty `features`, and install only the guard's hooks.")
@click.option(
    "--allow-undoable/--no-allow-undoable",
    default=None,
    help="Ask only about what cannot be undone. With neither, a first install on a terminal offers it.",
)
@click.option("--allow-temp/--no-allow-temp", default=None, help="Free the temp folders, saved or not.")
def install(
    names: tuple[str, ...],
    project: bool,
    portable: bool,
    dry_run: bool,
    added: tuple[str, ...],
    guard_only: bool,
    allow_undoable: bool | None,
    allow_temp: bool | None,
) -> int:
    require_current_folder()
    # The home folder's settings are those of every project.
    is_home = project and os.path.realpath(os.curdir) == os.path.realpath(os.path.expanduser("~"))
    scope = "project" if project and not is_home else "user"
    if portable and scope != "project":
        raise click.UsageError("--portable goes with --project, in a project's folder.")
    features = _features_to_write(added, guard_only)
    hosts = _hosts_to_set_up(names, scope)
    # Either option for the temp folders has always meant that nothing is asked.
    if allow_undoable is None and allow_temp is None and not dry_run and _offer_undoable(features):
        allow_undoable = True
    has_saved_settings = True
    if features is not None or allow_temp or allow_undoable is not None:
        undoable = {True: "allow", False: "ask", None: None}[allow_undoable]
        plan = partial(
            plan_settings, features=features, folders=temp_folders() if allow_temp else [], undoable=undoable
        )
        has_saved_settings = attempt("Settings", user_file(), lambda: _save_settings(plan(), dry_run))
    if features is None or not has_saved_settings:
        features = load_settings(None).features
    host_features = () if guard_only else features
    done = [host for host in hosts if _set_up(host, scope, host_features, portable, dry_run)]
    if "jobs" in features and not guard_only:
        _warn_of_jobs(hosts)
    if dry_run:
        say("This was a dry run: nothing was changed.")
    elif done:
        _sum_up(done, scope)
    has_all_named = len(hosts) >= len(set(names))
    return 0 if has_saved_settings and done == hosts and has_all_named else 1


def _hosts_to_set_up(names: tuple[str, ...], scope: str) -> list[Host]:
    """Returns the named coding agents or, with no name, all that are on this machine.

    For a project's scope, it leaves out each one that has no hooks for one project, and says so.
    """
    known = registry.hosts()
    if names:
        hosts = [known[name] for name in dict.fromkeys(names)]
    else:
        hosts = [host for host in known.values() if host.is_present()]
    if not hosts:
        hint = f"Name the one to set up: ringfence install {'|'.join(known)}"
        raise Failure(f"Found none of {listed(host.title for host in known.values())}.", hint)
    usable = []
    for host in hosts:
        if scope == "project" and not host.has_project_hooks:
            message = f"{host.title} has no hooks for one project. Run: ringfence install {host.name}"
            complain("Error" if names else "Warning", message)
        else:
            usable.append(host)
    return usable


def _features_to_write(added: tuple[str, ...], guard_only: bool) -> tuple[str, ...] | None:
    """Returns the setting `features` as `--with` and `--guard-only` ask for it, or None to leave it alone."""
    names = [name for option in added for name in option.replace(",", " ").split()]
    if guard_only and names:
        raise click.UsageError("--guard-only switches every feature off, so it cannot go with --with.")
    for name in names:
        if name not in FEATURES:
            guess = did_you_mean(name, FEATURES) or "."
            raise Failure(
                f'--with: "{name}" is no feature{guess}', f"The features are {', '.join(FEATURES)}."
            )
    if not names:
        return () if guard_only else None
    return tuple(name for name in FEATURES if name in (*names, *load_settings(None).features))


def _offer_undoable(features: Sequence[str] | None) -> bool:
    """Asks whether the guard should let through what can be undone, and tells whether the user said yes.

    It asks only at a first install on a terminal, with checkpoints on and `undoable` not yet set.
    """
    settings = load_settings(None)
    if features is None:
        features = settings.features
    is_undecided = "undoable" not in settings.sources and "checkpoints" in features
    if not (is_undecided and is_terminal(sys.stdin) and is_terminal(sys.stdout)):
        return False
    # Whoever has installed before has had a question.
    if any(map(installed_scopes, registry.hosts().values())):
        return False
    say("Most of what the guard asks about can be undone: scratch files in the temp folders, a repository's")
    say("other work trees, and local git such as `reset --hard`. Ringfence can save it first, and not ask.")
    return click.confirm("Ask only about what cannot be undone? (recommended)", default=True)


def _save_settings(edit: Edit, dry_run: bool) -> None:
    """Applies the edit to the user's settings, unless this is a dry run, and prints what it does."""
    if not dry_run:
        edit.apply()
    show("Settings", edit, dry_run)


def _set_up(host: Host, scope: str, features: Sequence[str], portable: bool, dry_run: bool) -> bool:
    """Writes Ringfence's entries into each file of one coding agent, and tells whether that went without a
    fault.
    """
    faults: list[str] = []
    warnings: list[str] = []

    def work(file: HostFile) -> None:
        plan = file.plan_install(features)
        if not dry_run:
            plan.carry_out()
        if plan.edit.is_change or not (plan.is_removal or plan.faults or plan.warnings):
            show(host.title, plan.edit, dry_run)
        faults.extend(f"{host.title}: {file.path}: {fault}." for fault in plan.faults)
        warnings.extend(f"{host.title}: {warning}." for warning in plan.warnings)

    results = [
        attempt(host.title, file.path, partial(work, file))
        for file in files_of(host, scope, portable=portable)
    ]
    for warning in dict.fromkeys(warnings):
        complain("Warning", warning)
    for fault in faults:
        complain("Error", fault)
    return all(results) and not faults


def _warn_of_jobs(hosts: list[Host]) -> None:
    """Prints what it means for safety that those agents get their jobs through an MCP server."""
    prompts = [f"  {host.title}: {host.servers.prompt}" for host in hosts if host.servers]
    if prompts:
        say("\nJobs come through an MCP server, which this install has not approved for you.")
        say("  A job passes the guard, but runs outside the host's sandbox.")
        say("  Rules that you wrote for the shell tool do not cover it_spawn. The host's MCP prompt does.")
        say("\n".join(prompts))


def _sum_up(hosts: list[Host], scope: str) -> None:
    """Prints the end of an install: what is on now, and what the user still has to do."""
    settings = load_settings(os.getcwd() if scope == "project" else None)
    for problem in settings.problems:
        complain("Warning", problem)
    for host in hosts:
        if len(installed_scopes(host)) > 1:
            complain(
                "Warning",
                f"{host.title} has the guard for both the user and this project, so it may check each call"
                f" twice. To keep one: ringfence uninstall {host.name} --project",
            )
    where = "in this project" if scope == "project" else "in every project"
    if settings.policy.guard:
        say(f"\nOn: the guard, {where}, from each agent's next start.")
    else:
        say(printable(f"\nOff: the guard is installed, but {settings.sources['guard']} switches it off."))
    if settings.features:
        say(f"Features: {', '.join(settings.features)}.")
        for line in describe_features(settings, hosts):
            say(f"  {line}")
    else:
        say("Features: none.")
    if settings.policy.allow_write:
        say(printable(f"Also writable: {', '.join(settings.policy.allow_write)}"))
    is_saving = "checkpoints" in settings.features
    if settings.undoable == "allow" and is_saving:
        say("What can be undone goes through once it is saved: temp files, other work trees, local git.")
    elif settings.undoable == "allow":
        complain("Warning", "`undoable` has no effect while the feature `checkpoints` is off.")
    elif is_saving:
        say("It also asks about much that can be undone. To stop that, run this again with --allow-undoable.")
    elif not set(temp_folders()) <= set(settings.policy.allow_write):
        say("Temp folders are guarded too. To free them, run this again with --allow-temp.")
    if steps := _remaining_steps(hosts, scope, settings.features):
        say("\n".join(["\nStill up to you:", *map(printable, steps)]))
    say("\nTo see that it works: ringfence doctor")


def _remaining_steps(hosts: list[Host], scope: str, features: Sequence[str]) -> list[str]:
    """Returns a line for each thing that the user has to do by hand before the install works."""
    approvals = [(host, host.approval(scope)) for host in hosts]
    steps = [f"  {host.title}: {approval.step}" for host, approval in approvals if approval.step]
    if scope == "project" and needs_server(features):
        steps += [f"  {host.title}: {host.servers.step}" for host in hosts if host.servers]
    steps += [f"  {host.title}: {host.caveat}" for host in hosts if host.caveat]
    if any(is_portable(host, scope) for host in hosts):
        steps.append("  Commit these files. They name no path of this machine.")
        if shutil.which("ringfence-hook") is None:
            folder = os.path.dirname(own_program("ringfence-hook"))
            steps.append(f"  Add {folder} to your PATH. Until then the guard is off.")
    return steps
