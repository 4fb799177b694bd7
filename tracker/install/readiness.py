"""What checkpoints need, and may lack in the current folder: a host's hooks, git, and an identity."""

from __future__ import annotations

import contextlib
import shutil
import subprocess
from typing import NamedTuple

from guard.settings import SettingsError
from guard.settings.files import read_content
from tracker.install.hookfile import Entry, checkpoint_gaps, entries_in
from tracker.install.hosts import Host
from tracker.install.jsontext import JsonText


class Gap(NamedTuple):
    message: str
    next_step: str


def hook_gap(host: Host, feature: str = "checkpoints") -> Gap | None:
    """None also for a host that is not set up. The user's and the project's hooks both fire."""
    if host.hooks is None:
        return None
    entries: list[Entry] = []
    option = ""
    for scope in reversed(host.scopes()):
        with contextlib.suppress(SettingsError):
            document = JsonText(read_content(host.path(scope)) or b"", comments=host.hooks.comments)
            if found := entries_in(document, host.name):
                entries += found
                option = " --project" * (scope == "project")
    missing = checkpoint_gaps(entries, host.hooks)
    if not (entries and missing):
        return None
    # An install goes by the user's own list, whatever a project's file has switched on.
    step = f"ringfence install {host.name}{option} --with {feature}"
    return Gap(f"{feature.capitalize()} are on, but {host.title} lacks hooks for {', '.join(missing)}.", step)


def git_gap(*, commits: bool) -> Gap | None:
    git = shutil.which("git")
    if git is None:
        return Gap("git is not on PATH, and checkpoints need it.", "Install git.")
    if commits and not all(_is_known(git, role) for role in ("AUTHOR", "COMMITTER")):
        step = "Set user.name and user.email with `git config --global`."
        return Gap("git has no identity here, so tasks cannot be committed.", step)
    return None


def _is_known(git: str, role: str) -> bool:
    command = [git, "var", f"GIT_{role}_IDENT"]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).returncode == 0
