"""Examines one host: is the guard installed in it, allowed to run, running, and giving the right answers?"""

from __future__ import annotations

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from guard import check
from guard.settings import SettingsError, load_settings
from guard.settings.files import read_content
from tracker.base import sessions
from tracker.hosts.payloads import SERVED_FEATURES
from tracker.hosts.setup import samples
from tracker.hosts.setup.host import GuardInspection, Host
from tracker.install import readiness
from tracker.install.command_health import examine_commands
from tracker.install.server_health import Registration, examine_server


@dataclass
class Problem:
    """A problem is something that the doctor tells the user, with the next step to take.

    With `fault`, an installed guard does not work. Any other problem is only worth knowing.
    """

    message: str
    next_step: str
    fault: bool = True


@dataclass
class Install:
    """An install is what the doctor has found of the guard in one of a host's files."""

    scope: str
    file: str
    program: str
    program_exists: bool
    trusted: str
    trust_reason: str
    samples: dict[str, str] = field(default_factory=dict)


@dataclass
class Health:
    """Health is the doctor's report on one host. `last_event` is when the host last ran the hook."""

    host: str
    present: bool
    last_event: str | None
    installs: list[Install] = field(default_factory=list)
    servers: list[Registration] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


def examine(host: Host) -> Health:
    """Returns the doctor's report on a host: its hooks, its MCP server, its commands, and their problems."""
    beat = sessions.last_beat(host.name)
    when = None if beat is None else datetime.fromtimestamp(beat).astimezone().isoformat(timespec="seconds")
    health = Health(host.name, host.is_present(), when)
    for scope in host.scopes():
        _Examination(host, scope, health).run()
    features = load_settings(os.getcwd()).features
    followers = [name for name in ("checkpoints", "jobs") if name in features]
    if followers and (gap := readiness.hook_gap(host, followers[0])):
        health.problems.append(Problem(*gap))
    if served := [name for name in SERVED_FEATURES if name in features]:
        _examine_servers(host, health, served[0])
    if len(health.installs) > 1:
        message = "It is installed for both the user and this project, so it may check each call twice."
        health.problems.append(Problem(message, f"ringfence uninstall {host.name} --project", fault=False))
    if not health.problems:
        _note_idleness(host, health)
    if health.installs:
        _examine_commands(host, health, features)
    return health


def _note_idleness(host: Host, health: Health) -> None:
    """Adds a note if the host has the hook and has never run it, or is on this machine without the hook."""
    if health.installs and health.last_event is None:
        step = f"Start {host.name}, send it a prompt, and run `ringfence doctor` again."
        health.problems.append(Problem(f"{host.title} has never run the hook.", step, fault=False))
    elif health.present and not health.installs:
        step = f"ringfence install {host.name}"
        health.problems.append(Problem(f"{host.title} is not guarded.", step, fault=False))


def _examine_commands(host: Host, health: Health, features: Sequence[str]) -> None:
    """Adds the user commands that work, and the problems of the others, to the report."""
    scopes = [install.scope for install in health.installs]
    health.commands, faults, notes = examine_commands(host, scopes, features)
    health.problems += [Problem(*gap) for gap in faults] + [Problem(*gap, fault=False) for gap in notes]


def _examine_servers(host: Host, health: Health, feature: str) -> None:
    """Adds the registrations of our MCP server, and their problems, to the report of a guarded host.

    `feature` is one that is on and needs the server.
    """
    if host.servers is None or not health.installs:
        return
    gaps = []
    for scope in host.scopes():
        registration, scope_gaps = examine_server(host, scope, feature)
        if registration:
            health.servers.append(registration)
        gaps += scope_gaps
    if not (health.servers or gaps):
        step = readiness.install_line(host, health.installs[0].scope, feature)
        gaps.append(readiness.Gap(f"{host.title} lacks the MCP server, which `{feature}` needs.", step))
    health.problems += [Problem(*gap) for gap in gaps]


class _Examination:
    """An examination checks the guard in one scope's file, and adds the results to `health`."""

    def __init__(self, host: Host, scope: str, health: Health) -> None:
        self.host = host
        self.scope = scope
        self.health = health
        self.path = host.path(scope)
        self.reinstall = readiness.install_line(host, scope)

    def run(self) -> None:
        """Reads and checks the host's file. An unreadable one is a fault only if it names our hook."""
        content = b""
        try:
            content = read_content(self.path) or b""
            if inspection := self.host.inspect(self.scope, content):
                self._examine(inspection)
        except SettingsError as error:
            step = f"Correct the file, and run: {self.reinstall}"
            self._note(f"{self.path}: {error}", step, fault=b"ringfence-hook" in content)
        except samples.SampleError as error:
            self._note(
                f"The hook failed on a sample: {error}", f"Reinstall the package, then: {self.reinstall}"
            )

    def _examine(self, inspection: GuardInspection) -> None:
        """Reports what the inspection has found, and tries the hook on samples if it may be run."""
        for flaw in inspection.flaws:
            self._note(flaw)
        for gap in inspection.gaps:
            self._note(gap, fault=False)
        if inspection.misses_server_tools:
            self._note("The hook does not see MCP tools, so they are not judged or saved.", fault=False)
        if not inspection.program:
            return
        install = self._record(inspection.program, inspection.needed)
        if inspection.samples and install.program_exists and self._may_run(inspection.is_this_install):
            self._judge(install, *inspection.samples())

    def _record(self, program: str, needed: Sequence[str]) -> Install:
        """Adds the install to the report and returns it. It notes missing files and a missing approval."""
        approval = self.host.approval(self.scope)
        missing = [path for path in dict.fromkeys(needed) if not _exists(path)]
        install = Install(self.scope, self.path, program, not missing, approval.state, approval.reason)
        self.health.installs.append(install)
        for path in missing:
            self._note(f"{path} does not exist.")
        if approval.state != "yes":
            outcome = "does not run" if approval.state == "no" else "may not run here"
            self._note(f"The hook {outcome}.", approval.step, fault=approval.state == "no")
        return install

    def _may_run(self, is_this_install: bool) -> bool:
        """Tells whether the doctor may run the hook on samples, and adds a note if not.

        A project's file may have come with a clone, and could name any program.
        """
        if self.scope == "project" and not is_this_install:
            self._note("The project's hook is not this install's, so no sample was run.", fault=False)
            return False
        return True

    def _judge(self, install: Install, write: str, read: str | None) -> None:
        """Records the outcomes of the sample write and read, and notes where they are not what they should
        be.
        """
        install.samples = {"outside_write": write}
        if read is not None:
            install.samples["read"] = read
        policy = self.host.settings(os.getcwd()).policy
        expected = samples.OUTCOMES[check(samples.OUTSIDE_WRITE, root=os.getcwd(), policy=policy).verdict]
        if write != expected:
            self._note(f"The sample outside write was {write}, and should have been {expected}.")
        elif write != "stopped":
            step = "If that is not meant, see guard, externalWrite, rules and allowWrite below."
            self._note("The settings let the sample outside write through.", step, fault=False)
        if read not in (None, "allowed"):
            self._note(f"The sample read was {read}.")

    def _note(self, message: str, step: str | None = None, *, fault: bool = True) -> None:
        """Adds a problem to the report. Unless a `step` is given, the next step is to install again."""
        self.health.problems.append(Problem(message, step or self.reinstall, fault))


def _exists(program: str) -> bool:
    """Tells whether a hook's program exists. An entry written by hand may use `~`, a variable or the PATH."""
    expanded = os.path.expandvars(os.path.expanduser(program))
    return os.path.isfile(program) or shutil.which(expanded) is not None
